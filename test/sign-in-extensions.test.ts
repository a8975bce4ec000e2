import { expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { save } from "./support/basics.ts";
import { mockProvider, realProvider } from "./support/providers.ts";
import { signIn } from "./support/sign-in.ts";
import { test } from "./support/test.ts";

const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const WORKS = { code: 0, stdout: "hi\n", stderr: "" };
const call = (home) => home.run("call", "s__echo", "text=hi");
const jwt = (sub) =>
  `${[{ alg: "ES256" }, { sub }].map((part) => btoa(JSON.stringify(part)).replaceAll("=", "")).join(".")}.c2ln`;

/** A provider that gives an access token for any assertion but the refused one, which it quotes. */
async function takingAssertions(home, server) {
  const misbehave = (_path, { grant_type, assertion }) => {
    if (grant_type !== JWT_BEARER) return undefined;
    if (assertion === jwt("refused")) return [400, { error: "invalid_grant", error_description: assertion }];
    return [200, { ...provider.issue()[1], refresh_token: undefined }];
  };
  const provider = home.keep(await mockProvider({ misbehave, server }));
  return provider;
}

test.concurrent("DPoP with oidc-provider: the key outlasts the process and the token", async ({ home }) => {
  const provider = home.keep(await realProvider({ dpop: true }));
  expect(await signIn(home.configure({ s: { url: provider.url } }), "s")).toMatchObject({ code: 0 });
  provider.expire();
  expect(await call(home)).toEqual(WORKS);
  expect([provider.grants, provider.server.users]).toEqual([["authorization_code", "refresh_token"], ["ada"]]);
});

test.concurrent("a provider that demands DPoP unannounced gets a proof", async ({ home }) => {
  const misbehave = (path, _form, { headers }) =>
    path === "/token" && !headers.dpop ? [400, { error: "invalid_dpop_proof" }] : undefined;
  const { url } = home.keep(await mockProvider({ misbehave }));
  const auth = { grant: "client_credentials", clientId: "cron", clientSecret: "the-secret" };
  expect((await call(home.configure({ s: { url, auth: { ...auth, dpop: false } } }))).stderr).toMatch(/invalid_dpop/);
  expect(await call(home.configure({ s: { url, auth } }))).toEqual(WORKS);
});

test.concurrent("a workload's token is read anew for each grant, and stays with its provider", async ({ home }) => {
  let other = null;
  const intercept = ({ url }, response) =>
    other && url !== "/mcp" && json(response, 200, { authorization_servers: [other.origin] });
  const provider = await takingAssertions(home, { intercept });
  const assertion = save(home.file("token"), `${jwt("first")}\n`);
  expect(await call(home.configure({ s: { url: provider.url, auth: { assertion } } }))).toEqual(WORKS);
  provider.expire();
  save(assertion, jwt("refused"));
  expect((await call(home)).stderr).toMatch(/refused: invalid_grant: \[token\]/);
  save(assertion, "a password");
  expect((await call(home)).stderr).toMatch(/"auth.assertion" is neither a JWT nor a file with one/);
  expect(provider.forms("/token").map(({ assertion }) => assertion)).toEqual([jwt("first"), jwt("refused")]);
  other = await takingAssertions(home);
  save(assertion, jwt("second"));
  expect((await call(home)).stderr).toMatch(/has moved its sign-in/);
  expect([provider.forms("/register"), other.forms("/token")]).toEqual([[], []]);
});

test.concurrent("a person signs in at their company, which is asked again at each renewal", async ({ home }) => {
  let [grant, ids] = [jwt("granted"), 0];
  const misbehave = (path, { grant_type }, _request, usual) => {
    const issued_token_type = "urn:ietf:params:oauth:token-type:id-jag";
    const untidy = { token_type: "N_A", scope: null, expires_in: "300" };
    if (grant_type === EXCHANGE) return [200, { access_token: grant, issued_token_type, ...untidy }];
    if (path !== "/token") return undefined;
    const [status, tokens] = usual();
    return [status, { ...tokens, id_token: jwt(++ids) }];
  };
  const company = home.keep(await mockProvider({ misbehave, metadata: { scopes_supported: ["offline_access"] } }));
  const provider = await takingAssertions(home);
  const identityProvider = { url: company.origin, clientId: "at-company" };
  home.configure({ s: { url: provider.url, auth: { clientId: "mine", clientSecret: "sesame", identityProvider } } });
  expect(await signIn(home, "s")).toMatchObject({ code: 0 });
  expect(company.forms("/authorize")).toMatchObject([{ client_id: "at-company", scope: "openid offline_access" }]);

  // The company's refresh tokens work once, so the one that came before this failure must have been kept.
  provider.expire();
  grant = jwt("refused");
  expect((await call(home)).stderr).toContain("invalid_grant");
  grant = jwt("granted");
  expect(await call(home)).toEqual(WORKS);
  const exchanges = company.forms("/token").filter(({ grant_type }) => grant_type === EXCHANGE);
  expect(exchanges.at(-1)).toMatchObject({
    subject_token: jwt(ids),
    audience: provider.origin,
    resource: provider.url,
  });

  expect((await home.run("logout", "s")).stdout).toContain("revoked.");
  expect([company, provider].map(({ forms }) => forms("/revoke").length)).toEqual([1, 1]);
  expect(JSON.stringify(company.requests)).not.toMatch(new RegExp(`sesame|${btoa("mine:sesame")}`));
  expect(provider.refreshes()).toEqual([]);
});
