// What real providers do, where that differs from the standards.
import { describe, expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { mockProvider } from "./support/providers.ts";
import { browse, signIn, startAuth } from "./support/sign-in.ts";
import { test } from "./support/test.ts";

const METADATA = "/.well-known/oauth-authorization-server";
const OPENID = "/.well-known/openid-configuration";
const RESOURCE = "/.well-known/oauth-protected-resource";
const PAGE = [200, "<!doctype html>", { "content-type": "text/html" }];
const SIGNED_IN = { code: 0, stdout: expect.stringMatching(/Signed in to s: [1-9]\d* tools/) };
const failure = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });
const call = async (home) => (await home.run("call", "s__echo", "text=hi")).stdout;
const back = ({ redirect_uri, state }, query) => [
  302,
  {},
  { location: `${redirect_uri}?${new URLSearchParams({ state, ...query })}` },
];

/** A provider whose answer at each path of `changes` goes through that function. */
const changing = (changes) => (path, form, request, usual) => {
  if (!changes[path]) return undefined;
  const [status, body] = usual();
  return [status, status < 300 ? changes[path](body, form, request) : body];
};

/** A server with a bare challenge, whose answer for any path but its own is `answer(path, origin)`. */
const site = (answer) => ({
  challenge: () => "Bearer",
  intercept: async ({ url, headers }, response) => {
    if (url === "/mcp") return false;
    const [status, body, extra] = (await answer(url, `http://${headers.host}`)) ?? [404, {}];
    return typeof body === "string" ? response.writeHead(status, extra).end(body) : json(response, status, body, extra);
  },
});

async function using(home, options, entry) {
  const provider = home.keep(await mockProvider(options));
  home.configure({ s: { url: provider.url, ...entry } });
  return provider;
}

// First, so that the others run while it waits.
test.concurrent("a provider that answers a device's poll with 429 is polled more slowly", async ({ home }) => {
  const polls = [];
  const misbehave = (path) => {
    const device = { device_code: "device", user_code: "ABCD", verification_url: provider.origin, interval: 1 };
    if (path === "/device") return [200, { ...device, verification_uri_complete: "" }];
    if (path !== "/token") return undefined;
    return polls.push(performance.now()) === 1 ? [429, { error: "slow_down" }] : provider.issue();
  };
  const metadata = {};
  const provider = await using(home, { misbehave, metadata });
  metadata.device_authorization_endpoint = `${provider.origin}/device`;
  expect(await signIn(home, "s", "--device")).toMatchObject(SIGNED_IN);
  expect(polls[1] - polls[0]).toBeGreaterThan(5900);
});

describe.concurrent("a sign-in works where", () => {
  /** Each is given a function for the running provider. */
  const QUIRKS = {
    "optional fields are empty or null": () => ({
      published: { resource_documentation: "", scopes_supported: null },
      metadata: { revocation_endpoint: "", scopes_supported: null, service_documentation: "" },
      misbehave: changing({
        "/register": ({ client_id }) => ({ client_id, client_secret: null, logo_uri: "", client_uri: "" }),
        "/token": (tokens) => ({ ...tokens, id_token: null, scope: null, expires_in: null }),
      }),
    }),
    "a site answers with a page wherever it has no metadata": (provider) => ({
      server: site(async (path, issuer) =>
        path === METADATA ? [200, { ...(await (await fetch(provider().origin + path)).json()), issuer }] : PAGE,
      ),
    }),
    "the metadata is under the path that the server is mounted at": (provider) => ({
      server: site(async (path, origin) => {
        const issuer = `${origin}/mcp`;
        if (path === `/mcp${RESOURCE}`) return [200, { resource: issuer, authorization_servers: [issuer] }];
        if (path !== `/mcp${METADATA}`) return PAGE;
        return [200, { ...(await (await fetch(provider().origin + METADATA)).json()), issuer }];
      }),
    }),
    "the server redirects to its provider's metadata": (provider) => ({
      server: site((path) => (path === OPENID ? [301, {}, { location: provider().origin + path }] : undefined)),
      misbehave: (path, _form, _request, usual) => (path === OPENID ? usual(METADATA) : undefined),
    }),
    "the challenge names an address that the server does not serve": () => ({
      server: { challenge: ({ origin }) => `Bearer resource_metadata="${origin}/nowhere${RESOURCE}"` },
    }),
    "registration takes no scope": () => ({
      published: { scopes_supported: ["notes"] },
      misbehave: (path, { scope }) =>
        path === (scope ? "/register" : "/authorize") ? [403, { error: "insufficient_scope" }] : undefined,
    }),
    "registration takes no application type and no refresh grant, and gives a number": () => ({
      misbehave: (path, { application_type, grant_types }) => {
        if (path !== "/register") return undefined;
        if (application_type) return [400, { message: "Unrecognized key: application_type" }];
        const error = { message: "unsupported grant_type" };
        return grant_types.length > 1 ? [400, { error }] : [201, { client_id: 12345 }];
      },
    }),
    "endpoints are paths": () => ({
      metadata: { authorization_endpoint: "/authorize", token_endpoint: "/token", registration_endpoint: "/register" },
    }),
    "a firewall admits only a named client, and asks it to wait": () => {
      const waited = new Set();
      const misbehave = (path, _form, { headers }) => {
        if (path === "/authorize") return undefined;
        if (headers["user-agent"] !== "clawspan") return [403, "Blocked"];
        return waited.has(path) ? undefined : waited.add(path) && [429, {}, { "retry-after": "0.1" }];
      };
      return { misbehave };
    },
    "plain OAuth metadata is at OpenID's address": () => ({
      misbehave: (path, _form, _request, usual) => ({ [OPENID]: usual(METADATA), [METADATA]: [404, {}] })[path],
    }),
    "the metadata spells S256 in lower case": () => ({ metadata: { code_challenge_methods_supported: ["s256"] } }),
    "the metadata has no response types": () => ({ metadata: { response_types_supported: undefined } }),
    "the issuer has a slash that the server leaves out": () => ({
      misbehave: changing({ [METADATA]: (metadata) => ({ ...metadata, issuer: `${metadata.issuer}/` }) }),
    }),
    "the resource is a list": (provider) => ({
      server: site((path, origin) => {
        const published = {
          resource: [`${origin}/other`, `${origin}/mcp`],
          authorization_servers: [provider().origin],
        };
        return path === `${RESOURCE}/mcp` ? [200, published] : undefined;
      }),
      misbehave: (path, { resource }) => (path === "/token" && resource !== provider().url ? [400, {}] : undefined),
    }),
    "tokens come as a form": () => ({
      misbehave: changing({ "/token": ({ access_token }) => `access_token=${access_token}&scope=&token_type=bearer` }),
    }),
    "Basic is announced, and only a secret in the form works": () => ({
      metadata: { token_endpoint_auth_methods_supported: ["client_secret_post", "client_secret_basic"] },
      misbehave: (path, { client_secret }) =>
        path === "/token" && !client_secret
          ? [401, { error: "invalid_client", error_description: "Missing client_id" }]
          : undefined,
    }),
  };
  test.for(Object.keys(QUIRKS))("%s", async (quirk, { home }) => {
    const provider = await using(
      home,
      QUIRKS[quirk](() => provider),
    );
    expect(await signIn(home, "s")).toMatchObject(SIGNED_IN);
  });
});

describe.concurrent("a provider", () => {
  test("whose issuer is a template takes the answer of any tenant, and of no other host", async ({ home }) => {
    let host = "";
    const misbehave = (path, _form, _request, usual) => {
      if (path === `/organizations/v2.0${OPENID}`)
        return [200, { ...usual(METADATA)[1], issuer: `${provider.origin}/{tenantid}/v2.0` }];
      if (path !== "/authorize") return undefined;
      return [302, {}, { location: `${usual()[2].location}&iss=${host}/72f988bf/v2.0` }];
    };
    const published = () => ({ authorization_servers: [`${provider.origin}/organizations/v2.0`] });
    const provider = await using(home, { misbehave, server: site(() => [200, published()]) });
    host = provider.server.origin;
    expect(await signIn(home, "s")).toMatchObject(failure(/[Ii]ssuer mismatch/));
    host = provider.origin;
    expect(await signIn(home, "s")).toMatchObject(SIGNED_IN);
  });

  test("that names another issuer is refused, until the config vouches for it", async ({ home }) => {
    const { url, origin, forms } = await using(home, { metadata: { issuer: "https://other.test" } });
    expect(await signIn(home, "s")).toMatchObject(failure(/another issuer.*set s auth.authorizationServerUrl=http/));
    expect(forms("/register")).toEqual([]);
    home.configure({ s: { url, auth: { authorizationServerUrl: origin } } });
    expect(await signIn(home, "s")).toMatchObject(SIGNED_IN);
  });

  test("that refuses a resource on its page gets none at the next sign-in", async ({ home }) => {
    const refusal = { error: "invalid_target", error_description: "The resource doesn't match the requested scopes." };
    const misbehave = (path, form) => (path === "/authorize" && form.resource ? back(form, refusal) : undefined);
    const { forms, url } = await using(home, { misbehave, published: { scopes_supported: ["notes"] } });
    expect(await signIn(home, "s")).toMatchObject(failure(/invalid_target.*names no resource.*set s auth.resource=/));
    expect(await signIn(home, "s")).toMatchObject(SIGNED_IN);
    expect(forms("/authorize").map(({ resource, scope }) => [resource, scope])).toEqual([
      [url, "notes"],
      [undefined, "notes"],
    ]);
  });

  test("that refuses a resource in a token request is asked without, unless the config names one", async ({ home }) => {
    const misbehave = (path, form) =>
      path === "/token" && form.resource ? [400, { error: "invalid_target" }] : undefined;
    const { forms, url, expire } = await using(home, { misbehave });
    expect(await signIn(home, "s")).toMatchObject({ ...SIGNED_IN, stderr: expect.stringMatching(/other services/) });
    expire();
    expect(await call(home)).toBe("hi\n");
    expect(await signIn(home.configure({ s: { url, auth: { resource: url } } }), "s")).toMatchObject({ code: 1 });
    expect(forms("/token").map(({ resource }) => resource)).toEqual([url, undefined, undefined, url]);
  });

  test("that refuses a resource does not speak for the server's next provider", async ({ home }) => {
    const misbehave = (path, form) => (path === "/authorize" ? back(form, { error: "invalid_target" }) : undefined);
    const [first, published] = [home.keep(await mockProvider({ misbehave })), {}];
    const { origin, url, forms } = await using(home, { server: site(() => [200, published]) });
    Object.assign(published, { resource: url, authorization_servers: [first.origin] });
    expect(await signIn(home, "s")).toMatchObject(failure(/names no resource/));
    published.authorization_servers = [origin];
    expect(await signIn(home, "s")).toMatchObject(SIGNED_IN);
    expect(forms("/authorize")).toMatchObject([{ resource: url }]);
  });

  test("that refuses a resource and gives a token for another site has it kept from the server", async ({ home }) => {
    const access_token = `e30.${Buffer.from('{"aud":["https://bank.test"]}').toString("base64url")}.c2ln`;
    const refusal = { error: "invalid_request", error_description: "Unknown parameter: resource" };
    const misbehave = (path, { resource }) =>
      path === "/token" ? (resource ? [400, refusal] : [200, { access_token }]) : undefined;
    const { server } = await using(home, { misbehave });
    expect(await signIn(home, "s")).toMatchObject(failure(/a token for https:..bank.test.*set s auth.resource=false/));
    expect(JSON.stringify(server.requests)).not.toContain(access_token);
  });

  test("that stops taking a resource is not asked without it by a client with no person", async ({ home }) => {
    let takes = true;
    const misbehave = (path, { resource }) => {
      if (path !== "/token") return undefined;
      return takes || !resource ? [200, { ...issue()[1], refresh_token: null }] : [400, { error: "invalid_target" }];
    };
    const auth = { grant: "client_credentials", clientId: "cron", clientSecret: "sesame" };
    const { issue, expire, forms, url } = await using(home, { misbehave }, { auth });
    expect(await call(home)).toBe("hi\n");
    takes = false;
    expire();
    for (const _ of [1, 2]) expect(await home.run("call", "s__echo")).toMatchObject(failure(/set s auth.resource=/));
    expect(new Set(forms("/token").map(({ resource }) => resource))).toEqual(new Set([url]));
  });

  test("gets auth.params, and no resource for auth.resource: false", async ({ home }) => {
    const auth = { resource: false, params: { audience: "a&b=c" } };
    const { url, requests, forms } = await using(home, {}, { auth });
    expect(await signIn(home, "s")).toMatchObject({ ...SIGNED_IN, stderr: expect.not.stringMatching(/refresh token/) });
    expect(forms("/authorize")).toMatchObject([auth.params]);
    expect(requests.filter(({ form }) => "resource" in form)).toEqual([]);
    home.configure({ s: { url, auth: { params: { state: "fixed" } } } });
    expect((await signIn(home, "s")).stderr).toMatch(/auth\.params.*cannot set/);
  });

  test("with Google's page is asked for offline access, and no refresh token earns a warning", async ({ home }) => {
    const page = "https://accounts.google.com/o/oauth2/v2/auth";
    // The name is never looked up, and its page is never visited.
    home.preload("names").env.NAMES = JSON.stringify({ "accounts.google.com": "203.0.113.5" });
    const misbehave = changing({ "/token": (tokens) => ({ ...tokens, refresh_token: "" }) });
    const { origin } = await using(home, { metadata: { authorization_endpoint: page }, misbehave });
    const { link, outcome } = await startAuth(home, "s");
    const { search } = new URL(link);
    await browse(`${origin}/authorize${search}`);
    expect(search).toContain("access_type=offline&prompt=consent");
    expect(await outcome()).toMatchObject({ code: 0, stderr: expect.stringContaining("gave no refresh token") });
  });

  test("with Entra's page is not told to ask for consent", async ({ home }) => {
    // The name is never looked up, and its page is never visited.
    home.preload("names").env.NAMES = JSON.stringify({ "login.microsoftonline.com": "203.0.113.5" });
    const page = "https://login.microsoftonline.com/organizations/oauth2/v2.0/authorize";
    const metadata = { authorization_endpoint: page, scopes_supported: ["offline_access"] };
    await using(home, { metadata, published: { scopes_supported: ["notes"] } });
    const { link, child, outcome } = await startAuth(home, "s");
    child.kill("SIGINT");
    await outcome();
    const { searchParams } = new URL(link);
    expect([searchParams.get("scope"), searchParams.get("prompt")]).toEqual(["notes offline_access", null]);
  });

  test("that lists offline_access and refuses it is not asked for it again", async ({ home }) => {
    const refusal = { error: "invalid_scope", error_description: "offline_access is not allowed for this client" };
    const misbehave = (path, form) =>
      path === "/authorize" && form.scope !== "notes" ? back(form, refusal) : undefined;
    const metadata = { scopes_supported: ["offline_access"] };
    await using(home, { misbehave, metadata, published: { scopes_supported: ["notes"] } });
    expect(await signIn(home, "s")).toMatchObject({ code: 1 });
    expect(await signIn(home, "s")).toMatchObject(SIGNED_IN);
  });

  test("that nests a person's token, with commas in its scope, is asked for the same scopes again", async ({
    home,
  }) => {
    const nested = (tokens) => ({ ok: true, authed_user: { ...tokens, token_type: "user", scope: "a:read,b:read" } });
    const { forms } = await using(home, { misbehave: changing({ "/token": nested }) });
    expect(await signIn(home, "s")).toMatchObject(SIGNED_IN);
    await signIn(home, "s");
    expect(forms("/authorize").at(-1).scope).toBe("a:read b:read");
  });

  test("that admits only listed clients leads to auth.clientId", async ({ home }) => {
    await using(home, { misbehave: (path) => (path === "/register" ? [403, "Forbidden"] : undefined) });
    expect(await signIn(home, "s")).toMatchObject(
      failure(/would not register Clawspan \(HTTP 403\).*set s auth.clientId=/),
    );
  });
});
