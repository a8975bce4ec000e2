import { generateKeyPairSync } from "node:crypto";
import { chmodSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { httpServer, save, until } from "./support/basics.ts";
import { mockProvider, realProvider } from "./support/providers.ts";
import { browse, signIn, startAuth } from "./support/sign-in.ts";
import { local, remote, test } from "./support/test.ts";

const WORKS = { code: 0, stdout: "hi\n", stderr: "" };
const call = (home, options = {}) => home.run("call", "s__echo", "text=hi", options);
const failure = (pattern, code = 1) => ({ code, stderr: expect.stringMatching(pattern) });
const redirectOf = (link) => new URL(link).searchParams.get("redirect_uri");
const stateFile = (home, name) => join(dirname(home.config), name);

/** Configures the provider's MCP server as `s`. */
async function using(home, starting, entry = {}) {
  const provider = home.keep(await starting);
  home.configure({ s: { url: provider.url, ...entry } });
  return provider;
}

async function signedIn(home, options, entry) {
  const provider = await using(home, mockProvider(options), entry);
  expect(await signIn(home, "s")).toMatchObject({ code: 0 });
  return provider;
}

describe.concurrent("with oidc-provider", () => {
  test("auth opens a browser, the sign-in outlasts its token, and logout revokes it", async ({ home }) => {
    const provider = await using(home, realProvider());
    expect(await call(home)).toMatchObject(failure(/needs sign-in.*clawspan auth s/));
    const browser = save(home.file("browser"), `#!/bin/sh\necho "$1" >> ${home.file("opened")}\n`);
    chmodSync(browser, 0o755);
    const auth = home.spawn(["auth", "s"], { BROWSER: browser });
    const link = await until(() => home.lines("opened")[0]);
    expect(await browse(link)).toMatchObject({ status: 200, text: expect.stringContaining("Signed in to s") });
    expect([await auth.exited, auth.stdout]).toEqual([0, expect.stringMatching(/^http\S+\nSigned in to s: \d+ tools/)]);

    provider.expire();
    expect(await call(home)).toEqual(WORKS);
    expect([provider.grants, provider.server.users]).toEqual([["authorization_code", "refresh_token"], ["ada"]]);

    const token = [...provider.seen].at(-1);
    expect(await provider.accepts(token)).toBe(true);
    expect((await home.run("logout", "s")).stdout).toContain("revoked.");
    expect(await provider.accepts(token)).toBe(false);
    expect(await call(home)).toMatchObject(failure(/needs sign-in/));
  });

  test("a running hub takes a pasted address, once, and its clients get the tools", async ({ home }) => {
    await using(home, realProvider());
    const hub = await home.serve();
    const client = await hub.connect();
    await until(async () => `${await client.names()}` === "s__sign_in");
    expect(await client.text("s__sign_in")).toContain("clawspan auth s");
    const auth = await startAuth(home, "s");
    const { url } = await browse(auth.link, { stopAt: redirectOf(auth.link) });
    client.heard.length = 0;
    auth.child.stdin.write(`nonsense\n${url.replace("state=", "state=x")}\n${url}\n`);
    expect(await auth.outcome()).toMatchObject(failure(/not the address.*\n.*used or has expired/, 0));
    await client.hears("tools/list_changed");
    expect(await client.text("s__echo", { text: "hi" })).toBe("hi");
    expect((await fetch(`${hub.origin}/oauth/callback${new URL(url).search}`)).status).toBe(400);
  });

  test("the device grant", async ({ home }) => {
    const provider = await using(home, realProvider({ device: true }));
    expect(await signIn(home, "s", "--device")).toMatchObject(failure(/with the code \w{4}-\w{4}/, 0));
    provider.expire();
    expect(await call(home)).toEqual(WORKS);
    expect(provider.grants).toEqual(["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"]);
  });

  test("a client that acts as itself needs no person, with a secret or a key", async ({ home }) => {
    const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const common = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
    const jwks = { keys: [publicKey.export({ format: "jwk" })] };
    const clients = [
      { ...common, client_id: "by-secret", client_secret: "p+ss:w%rd/1" },
      { ...common, client_id: "by-key", token_endpoint_auth_method: "private_key_jwt", jwks },
    ];
    const { url, server } = home.keep(await realProvider({ clients }));
    const keyFile = save(home.file("key.pem"), privateKey.export({ type: "sec1", format: "pem" }));
    for (const auth of [
      { clientId: "by-secret", clientSecret: "p+ss:w%rd/1" },
      { clientId: "by-key", privateKey: keyFile },
    ]) {
      expect(await call(home.configure({ s: { url, auth: { ...auth, grant: "client_credentials" } } }))).toEqual(WORKS);
    }
    expect(server.users).toEqual(["by-secret", "by-key"]);
  });
});

describe.concurrent("staying signed in", () => {
  test("eight processes that meet an expired token together refresh it once", async ({ home }) => {
    const refused = new Set();
    const together = Promise.withResolvers();
    let stale = "";
    // Each holds the old token until all eight have sent it.
    const intercept = async ({ headers }) => {
      if (!stale || headers.authorization !== stale) return;
      if (refused.add(headers["x-process"]).size === 8) together.resolve();
      await together.promise;
    };
    const entry = { headers: { "x-process": "${PROCESS:-0}" }, connectTimeoutMs: 100_000 };
    const provider = await signedIn(home, { server: { intercept } }, entry);
    stale = provider.server.requests.at(-1).headers.authorization;
    provider.expire();
    const outcomes = await Promise.all([..."12345678"].map((PROCESS) => call(home, { env: { PROCESS } })));
    expect(outcomes).toEqual(Array(8).fill(WORKS));
    expect([refused.size, provider.refreshes().length]).toEqual([8, 1]);
  });

  test("a token is renewed when its time is up, before the server refuses it", async ({ home }) => {
    const provider = await signedIn(home, { lifeSeconds: 0.001 });
    const before = provider.refreshes().length;
    expect(await call(home)).toEqual(WORKS);
    expect(provider.refreshes().length).toBeGreaterThan(before);
  });

  test("an outage of the provider deletes nothing", async ({ home }) => {
    const outages = [];
    const provider = await signedIn(home, { misbehave: (_path, _form, request) => outages.shift()?.(request) });
    provider.expire();
    const cut = (request) => request.socket.destroy() && [500, {}];
    for (const outage of [() => [503, "<html>"], () => [500, { error: "invalid_grant" }], cut]) {
      outages.push(outage);
      expect(await call(home)).toMatchObject(failure(/its sign-in service/));
    }
    expect(await call(home)).toEqual(WORKS);
  });

  test("a refresh that is refused in an odd way gets plain advice, and costs no token", async ({ home }) => {
    let refusal = null;
    const provider = await signedIn(home, { misbehave: (_, form) => form.refresh_token && refusal });
    provider.expire();
    for (const [status, body, reason] of [
      [200, { error: "bad_refresh_token" }, "bad_refresh_token"],
      [400, { error: "invalid_request" }, "invalid_request"],
      [401, { message: "no" }, "HTTP 401: no"],
      [200, {}, "its answer is not in OAuth's form"],
    ]) {
      refusal = [status, body];
      expect(await call(home)).toMatchObject(failure(`renew the token \\(${reason}\\).*clawspan auth s`));
    }
    refusal = null;
    expect(await call(home)).toEqual(WORKS);
  });

  test("a new provider's secret never goes to the old one", async ({ home }) => {
    const oauth = { redirectUrl: "http://127.0.0.1:0/" };
    const old = await signedIn(home, {}, { oauth, auth: { clientId: "mine", clientSecret: "old-secret" } });
    const next = home.keep(await mockProvider());
    const auth = { clientId: "mine", clientSecret: "new-secret" };
    old.expire();
    old.requests.length = 0;
    home.configure({ s: { url: old.url, oauth, auth: { ...auth, authorizationServerUrl: next.origin } } });
    expect(await call(home)).toMatchObject(failure(/needs sign-in/));
    await signIn(home, "s");
    await call(home.configure({ s: { url: old.url, oauth, auth } }));
    await home.run("logout", "s");
    expect(old.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test("a server cannot move a client's secret to another provider, even after logout", async ({ home }) => {
    const other = home.keep(await mockProvider());
    let moved = false;
    const intercept = ({ url }, response) =>
      moved &&
      url.includes("oauth-protected-resource") &&
      json(response, 200, { resource: provider.url, authorization_servers: [other.origin] });
    const auth = { grant: "client_credentials", clientId: "mine", clientSecret: "sesame" };
    const provider = await using(home, mockProvider({ server: { intercept } }), { auth });
    expect(await call(home)).toEqual(WORKS);
    moved = true;
    await home.run("logout", "s");
    expect(await call(home)).toMatchObject(failure(/has moved its sign-in/));
    expect(other.forms("/token")).toEqual([]);
  });

  test("a wrong client secret costs no token, and a rotated one is used", async ({ home }) => {
    let secret = "first-secret";
    const misbehave = (path, _, { headers }) =>
      path === "/token" && headers.authorization !== `Basic ${btoa(`mine:${secret}`)}`
        ? [401, { error: "invalid_client" }]
        : undefined;
    const entry = {
      auth: { clientId: "mine", clientSecret: "${SECRET:-first-secret}" },
      oauth: { redirectUrl: "http://127.0.0.1:0/" },
    };
    (await signedIn(home, { misbehave }, entry)).expire();
    secret = "second-secret";
    expect(await call(home)).toMatchObject(failure(/invalid_client/));
    expect(await call(home, { env: { SECRET: secret } })).toEqual(WORKS);
  });

  test("a refresh names its scope for a provider that insists", async ({ home }) => {
    const misbehave = (_, form) =>
      form.refresh_token && !form.scope
        ? [400, { error: "invalid_request", error_description: "scope is required" }]
        : undefined;
    const provider = await signedIn(home, { misbehave }, { oauth: { scope: "read" } });
    provider.expire();
    expect(await call(home)).toEqual(WORKS);
    expect(provider.refreshes().map(({ scope }) => scope)).toEqual([undefined, "read"]);
  });

  test("a provider that has forgotten the client is not asked again, and gets a new one", async ({ home }) => {
    const misbehave = (_, form) => (form.refresh_token ? [400, { error: "invalid_grant" }] : undefined);
    const provider = await signedIn(home, { misbehave });
    provider.expire();
    expect(await call(home)).toMatchObject(failure(/needs sign-in/));
    expect((await signIn(home, "s")).code).toBe(0);
    expect([provider.refreshes().length, provider.forms("/register").length]).toEqual([1, 2]);
  });

  test("a session that is tied to its first token is replaced", async ({ home }) => {
    const firstTokens = new Map();
    const intercept = ({ headers: { authorization, "mcp-session-id": session } }, response) =>
      session &&
      firstTokens.set(session, firstTokens.get(session) ?? authorization).get(session) !== authorization &&
      json(response, 401, {});
    const provider = await signedIn(home, { server: { intercept } });
    const client = await (await home.serve()).connect();
    expect(await client.text("s__count")).toBe("1");
    provider.expire();
    expect(await client.text("s__count")).toBe("1");
    expect(provider.refreshes()).toHaveLength(1);
  });

  test("a token never follows a server to a new URL", async ({ home }) => {
    const { url } = await signedIn(home);
    const other = await remote(home);
    expect(await call(home.configure({ s: { url: other.url } }))).toEqual(WORKS);
    expect(other.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
    expect(await call(home.configure({ s: { url } }))).toEqual(WORKS);
  });

  test("a lost key or a damaged store is named, and nothing is deleted", async ({ home }) => {
    await signedIn(home);
    const [key, store] = ["key", "clawspan.db"].map((name) => stateFile(home, name));
    expect([key, store].map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
    renameSync(key, `${key}.away`);
    expect(await call(home)).toMatchObject(failure(/cannot be read.*Restore the key, or sign in again/));
    expect(await home.run("logout", "s")).toMatchObject(failure(/cannot be read.*Restore the key/));
    renameSync(`${key}.away`, key);

    const whole = readFileSync(store);
    const damaged = Buffer.from(whole).fill(7, 0, 200);
    writeFileSync(store, damaged);
    expect(await call(home)).toMatchObject(failure(/clawspan\.db cannot be used.*Nothing was deleted/));
    expect(readFileSync(store).equals(damaged)).toBe(true);
    writeFileSync(store, whole);
    expect(await call(home)).toEqual(WORKS);
  });

  test("the key can be CLAWSPAN_KEY, from the environment or from .env", async ({ home }) => {
    await signedIn(home);
    const moved = { CLAWSPAN_KEY: readFileSync(stateFile(home, "key"), "utf8").trim() };
    expect(await call(home, { env: moved })).toEqual(WORKS);
    const env = { CLAWSPAN_KEY: "another key" };
    expect(await call(home, { env })).toMatchObject(failure(/cannot be read/));
    expect((await signIn(home, "s", env)).code).toBe(0);
    save(home.dotenv, 'CLAWSPAN_KEY="another key"');
    expect(await call(home)).toEqual(WORKS);
  });
});

describe.concurrent("signing in", () => {
  test("two sign-ins overlap: a hub shows one link, and two processes each finish their own", async ({ home }) => {
    await using(home, mockProvider());
    const apart = [await startAuth(home, "s"), await startAuth(home, "s")];
    for (const auth of apart) await browse(auth.link);
    await home.serve();
    const joint = [await startAuth(home, "s"), await startAuth(home, "s")];
    expect(joint[1].link).toBe(joint[0].link);
    await browse(joint[0].link);
    for (const auth of [...apart, ...joint]) expect(await auth.outcome()).toMatchObject({ code: 0 });
  });

  test("a link that has expired signs nobody in", async ({ home }) => {
    const provider = await using(home, mockProvider());
    const hub = await home.preload("hurry").serve();
    const auth = await startAuth(home, "s");
    expect(await auth.outcome()).toMatchObject(failure(/link expired/));
    const { url } = await browse(auth.link, { stopAt: redirectOf(auth.link) });
    const late = await fetch(`${hub.origin}/oauth/callback${new URL(url).search}`);
    expect([late.status, provider.forms("/token")]).toEqual([400, []]);
  });

  test("a running hub opens no browser, even when a command signs in through it", async ({ home }) => {
    await using(home, mockProvider());
    const browser = (name) => {
      chmodSync(save(home.file(name), `#!/bin/sh\necho "${name} $1" >> ${home.file("opened")}\n`), 0o755);
      return { BROWSER: home.file(name) };
    };
    const client = await (await home.serve({ env: browser("hub") })).connect();
    expect(await client.text("s__echo")).toContain("needs sign-in");
    const auth = home.spawn(["auth", "s"], browser("shell"));
    await browse((await until(() => home.lines("opened")[0])).split(" ")[1]);
    expect([await auth.exited, home.lines("opened")]).toEqual([0, [expect.stringMatching(/^shell http/)]]);
  });

  test("metadata for another resource is refused, until auth.resource says that it is right", async ({ home }) => {
    const resource = "https://other.test/api";
    const provider = await using(home, mockProvider({ published: { resource } }));
    expect(await signIn(home, "s")).toMatchObject(failure(/another resource.*set s auth.resource=http/));
    expect((await signIn(home.configure({ s: { url: provider.url, auth: { resource } } }), "s")).code).toBe(0);
    expect(provider.forms("/token")).toMatchObject([{ resource }]);
  });

  test("a running hub notices a sign-in that another process made", async ({ home }) => {
    const { url } = await using(home, mockProvider());
    const client = await (await home.serve()).connect();
    await until(async () => `${await client.names()}` === "s__sign_in");
    await signIn(home, "s", "--config", save(home.file("other.json"), { servers: { s: { url } } }));
    await until(async () => (await client.names()).includes("s__echo"));
    expect(await client.text("s__echo", { text: "hi" })).toBe("hi");
  });

  test("with no registration, it says what to create; a taken port falls back to pasting", async ({ home }) => {
    const provider = await using(home, mockProvider({ metadata: { registration_endpoint: undefined } }));
    expect(await signIn(home, "s")).toMatchObject(
      failure(/redirect address http:\/\/127.0.0.1:7412\/oauth\/callback.*auth\.clientId/, 2),
    );
    const redirectUrl = `${home.keep(await httpServer()).origin}/back`;
    home.configure({
      s: { url: provider.url, auth: { clientId: "mine", clientSecret: "sesame" }, oauth: { redirectUrl } },
    });
    const auth = await startAuth(home, "s");
    auth.child.stdin.end((await browse(auth.link, { stopAt: redirectUrl })).url);
    expect(await auth.outcome()).toMatchObject(failure(`registered with the redirect address ${redirectUrl}`, 0));
    expect(provider.requests.at(-1).headers.authorization).toBe(`Basic ${btoa("mine:sesame")}`);
  });

  test("the resource is the challenge's, exactly as published, and no scope is invented", async ({ home }) => {
    const intercept = ({ url, headers }, response) =>
      url === "/described" &&
      json(response, 200, {
        resource: `http://${headers.host}`,
        authorization_servers: [provider.origin],
        scopes_supported: [],
      });
    const challenge = ({ origin }) => `Basic realm="x", Bearer resource_metadata="${origin}/described"`;
    const provider = await using(home, mockProvider({ server: { intercept, challenge } }));
    await signIn(home, "s");
    provider.expire();
    expect(await call(home)).toEqual(WORKS);
    const sent = [...provider.forms("/authorize"), ...provider.forms("/token")];
    expect(sent.map(({ resource }) => resource)).toEqual(Array(3).fill(provider.server.origin));
    expect(provider.requests.filter(({ form }) => "scope" in form)).toEqual([]);
  });

  test("a server that lists without a token can still be signed in to", async ({ home }) => {
    await signedIn(home, { server: { open: ({ message }) => message?.method !== "tools/call" } });
    expect(await call(home)).toEqual(WORKS);
  });

  test("two entries with one URL have an account each", async ({ home }) => {
    const { url, server } = home.keep(await realProvider());
    const logins = { work: "ada", personal: "bob" };
    home.configure({ work: { url }, personal: { url } });
    for (const [name, login] of Object.entries(logins)) {
      const auth = await startAuth(home, name);
      await browse(auth.link, { login });
      await auth.outcome();
    }
    for (const name of Object.keys(logins)) await home.run("call", `${name}__echo`, "text=hi");
    expect(server.users).toEqual(["ada", "bob"]);
  });

  test.for(["logout", "invalid_scope"])(
    "a scope that the provider refuses is forgotten on %s",
    async (way, { home }) => {
      const challenge = { "www-authenticate": 'Bearer error="insufficient_scope", scope="admin"' };
      const intercept = ({ message }, response) =>
        message?.params?.name === "count" && json(response, 403, {}, challenge);
      const misbehave = (path, { scope, redirect_uri, state }) =>
        path === "/authorize" && scope === "admin"
          ? [302, {}, { location: `${redirect_uri}?error=invalid_scope&state=${state}` }]
          : undefined;
      await signedIn(home, { misbehave, server: { intercept } });
      expect(await home.run("call", "s__count")).toMatchObject(failure(/more permissions/));
      if (way === "logout") await home.run("logout", "s");
      else expect(await signIn(home, "s")).toMatchObject(failure(/invalid_scope.*next sign-in/));
      expect((await signIn(home, "s")).code).toBe(0);
      expect(await call(home)).toEqual(WORKS);
    },
  );

  test("each sender has their own account, and nobody falls back to another's", async ({ home }) => {
    const provider = await signedIn(home, {}, { auth: "oauth", oauth: { identity: "per-requester" } });
    const client = await (await home.serve()).connect();
    expect(await call(home)).toEqual(WORKS);
    expect(await client.text("s__echo", { text: "hi" })).toContain("needs sign-in");
    expect((await signIn(home, "s", "--as", "serve")).stdout).toContain("Signed in to s as serve");
    await home.run("logout", "s");
    expect(await client.text("s__echo", { text: "hi" })).toBe("hi");
    expect(await call(home)).toMatchObject(failure(/needs sign-in/));
    expect(provider.server.users).toHaveLength(2);
  });

  test("what cannot be signed in to says why", async ({ home }) => {
    const { url } = home.keep(await mockProvider());
    const gone = await httpServer();
    await gone.close();
    home.configure({
      s: { url },
      local: local(home),
      open: { url: (await remote(home)).url },
      down: { url: gone.origin },
      profile: { url, auth: "oauth", oauth: { authProfileId: "docs:mcp" } },
    });
    expect(await signIn(home, "local")).toMatchObject(failure(/takes no sign-in/, 2));
    expect(await signIn(home, "open")).toMatchObject(failure(/has not asked for sign-in/, 2));
    expect(await signIn(home, "down")).toMatchObject(failure(/"down": http\S+ cannot be reached/));
    expect(await signIn(home, "profile")).toMatchObject(failure(/oauth\.authProfileId/, 2));
    expect(await signIn(home, "s", "--device")).toMatchObject(failure(/does not offer the device grant/, 2));
    expect(await signIn(home, "s", "--as", "x")).toMatchObject(failure(/per-requester/, 2));
  });

  test("a refusal, Ctrl-C and a hub that stops each end the command", async ({ home }) => {
    await using(home, mockProvider());
    const denied = await startAuth(home, "s");
    await fetch(
      `${redirectOf(denied.link)}?error=access_denied&state=${new URL(denied.link).searchParams.get("state")}`,
    );
    expect(await denied.outcome()).toMatchObject(failure(/access_denied/));
    const interrupted = await startAuth(home, "s");
    interrupted.child.kill("SIGINT");
    expect(await interrupted.outcome()).toMatchObject(failure(/given up/));
    const hub = await home.serve();
    const left = await startAuth(home, "s");
    await hub.close();
    expect([await hub.exited, (await left.outcome()).code]).toEqual([0, 1]);
  });
});
