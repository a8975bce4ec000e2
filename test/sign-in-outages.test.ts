import { describe, expect } from "vitest";
import { Reach } from "../src/auth/reach.ts";
import { SignIn } from "../src/auth/sign-in.ts";
import { json } from "./fixtures/http-server.js";
import { mockProvider } from "./support/providers.ts";
import { signIn } from "./support/sign-in.ts";
import { test } from "./support/test.ts";

const AUTH = { grant: "client_credentials", clientId: "cron", clientSecret: "the-client-secret" };
const PATH = "/.well-known/oauth-protected-resource/mcp";
const call = (home) => home.run("call", "s__echo", "text=hi");

describe.concurrent("a failure that may pass", () => {
  test.for([
    [503, "application/json", "{}"],
    [502, "text/html", "<html>"],
    [429, "application/json", "{}"],
    [408, "application/json", "{}"],
    [200, "application/json", '{"resource": "ht'],
    [200, "text/html", "<html>Back soon"],
    [302, "text/html", ""],
    [404, "text/html", "", "named"],
  ])("in resource metadata sends the secret nowhere: %s %s", async ([status, type, body, named], { home }) => {
    let down = true;
    const paths = [];
    const intercept = (request, response) => {
      paths.push(request.url);
      return down && request.url === PATH && response.writeHead(status, { "content-type": type }).end(body);
    };
    const server = { intercept, challenge: named ? undefined : () => "Bearer" };
    const provider = home.keep(await mockProvider({ server }));
    home.configure({ s: { url: provider.url, auth: AUTH } });
    expect(await call(home)).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot be (reached|read)/) });
    expect([paths.includes("/token"), provider.forms("/token")]).toEqual([false, []]);
    down = false;
    expect((await call(home)).stdout).toBe("hi\n");
  });

  test.for([502, 429])("in the provider's metadata leads to no guessed endpoint: %s", async (status, { home }) => {
    const misbehave = (path) => (path.endsWith("oauth-authorization-server") ? [status, {}] : undefined);
    const provider = home.keep(await mockProvider({ misbehave }));
    const { stderr } = await call(home.configure({ s: { url: provider.url, auth: AUTH } }));
    expect([stderr, provider.requests.length]).toEqual([expect.stringContaining(`HTTP ${status}`), 1]);
  });

  test("that lasts is got round by naming the provider, the resource and the scopes", async ({ home }) => {
    const intercept = (request, response) => request.url === PATH && json(response, 500, {});
    const { url, origin } = home.keep(await mockProvider({ server: { intercept } }));
    const auth = { ...AUTH, authorizationServerUrl: origin, resource: url, scopes: [] };
    expect((await call(home.configure({ s: { url, auth } }))).stdout).toBe("hi\n");
  });

  test("in a refresh is not tried with another scope, and asks for no sign-in", async ({ home }) => {
    const busy = [400, { error: "temporarily_unavailable", error_description: "the scope service is down" }];
    const misbehave = (_path, form) => form.refresh_token && busy;
    const provider = home.keep(await mockProvider({ misbehave, published: { scopes_supported: ["notes"] } }));
    await signIn(home.configure({ s: { url: provider.url } }), "s");
    provider.expire();
    expect((await call(home)).stderr).toMatch(/cannot be reached: it answered temporarily_unavailable/);
    expect(provider.refreshes().map(({ scope }) => scope)).toEqual([undefined]);
  });

  test("in the device grant does not start another grant", async ({ home }) => {
    const { url, origin } = home.keep(await mockProvider({ misbehave: () => [503, {}] }));
    const account = {
      options: { clientId: "c" },
      reach: new Reach({ url, signIn: { authorizationServerUrl: origin } }),
      secrets: { add() {} },
      authority: async () => ({ issuer: origin, metadata: { device_authorization_endpoint: `${origin}/device` } }),
      actsAlone: () => false,
      failed: (error) => error,
    };
    const way = { device: "if-offered", redirect: () => Promise.reject(new Error("the code grant began")) };
    await expect(new SignIn(account, way).started).rejects.toThrow("HTTP 503");
  });
});
