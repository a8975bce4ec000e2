// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables.

import { randomUUID, X509Certificate } from "node:crypto";
import { appendFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { fixture, freePort, preload, processes, save, until } from "../support/basics.ts";
import { mockProvider } from "../support/providers.ts";
import { calls, sharedGateway } from "./shared.ts";

const SECRETS = { literal: `literal-${randomUUID()}`, ours: `ours-${randomUUID()}`, theirs: `theirs-${randomUUID()}` };
const mark = randomUUID();
const BLOCK = {
  debgu: true,
  servers: {
    good: { ...fixture({}, mark), env: { LITERAL: SECRETS.literal, KEY: "${OUR_KEY}" } },
    slip: { ...fixture(), requestTimeotMs: 5, apiKye: SECRETS.literal },
    typo: { comand: "node", args: ["--token", SECRETS.literal] },
    unset: { url: "http://127.0.0.1:1/mcp", apiKey: "${NOT_SET}" },
    ref: { url: "http://127.0.0.1:1/mcp", apiKey: { source: "file", provider: "nowhere", id: "/key" } },
    vault: { ...fixture(), env: { KEY: { source: "file", provider: "vault", id: "/key" } } },
    mine: fixture({ names: ["ours"] }),
  },
  sevrers: { lost: { headers: { "x-team": SECRETS.literal } } },
};
const MINE = { ...fixture({ names: ["theirs"] }), env: { KEY: "${THEIR_KEY}" } };
const ENTRIES = ["good", "slip", "vault", "mine"];

const gateway = await sharedGateway({ tools: { toolSearch: false }, mcp: { servers: { mine: MINE } } }, (gateway) => {
  save(join(gateway.state, ".env"), `OUR_KEY=${SECRETS.ours}\nTHEIR_KEY=${SECRETS.theirs}\n`);
  const path = join(gateway.state, "vault.json");
  appendFileSync(path, JSON.stringify({ key: "from-the-vault" }), { mode: 0o600 });
  gateway.edit((config) => {
    config.secrets = { providers: { vault: { source: "file", path, mode: "json" } } };
    config.plugins.entries.clawspan.config = BLOCK;
  });
  return { env: { NODE_OPTIONS: `${gateway.env.NODE_OPTIONS} ${preload("stranger-preload")}` } };
});

/** Adds servers through our own file, beside those of the block. */
async function add(servers) {
  save(gateway.ownFile, { servers });
  await gateway.hasEntries(...ENTRIES, ...Object.keys(servers));
}

function post(key, message, headers = {}) {
  const entry = gateway.config.mcp.servers[key];
  const accept = "application/json, text/event-stream";
  return fetch(entry.url, {
    method: "POST",
    headers: { "content-type": "application/json", accept, Authorization: entry.headers.Authorization, ...headers },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
  });
}
const clientInfo = { name: "test", version: "1" };
const INITIALIZE = { method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } };

test("the gateway starts with a faulty block; each fault costs one server and is named", async () => {
  await gateway.hasEntries(...ENTRIES);
  const status = await gateway.say("/mcp servers");
  const key = `${gateway.configFile}: plugins.entries.clawspan.config`;
  expect(status).toContain(`${key}.debgu: unknown option; the nearest known one is "debug"`);
  expect(status).toContain(
    `${key}.servers.slip.requestTimeotMs: unknown option; the nearest known one is "requestTimeoutMs"`,
  );
  expect(status).toContain(`${key}.servers.typo.comand: unknown option; the nearest known one is "command"`);
  expect(status).toContain(`${key}.servers.unset.apiKey: the variable NOT_SET is not set`);
  expect(status).toMatch(/servers\.ref\.apiKey: .*secrets\.providers\.nowhere/);
  const inspected = await calls(gateway, "first", ["good__inspect", { env: true }], ["vault__inspect", { env: true }]);
  expect(inspected.map((text) => JSON.parse(text).env.KEY)).toEqual(["[OUR_KEY]", "from-the-vault"]);
});

test("config.get and the log show none of our secrets, and no variable is expanded on disk", async () => {
  const facadeSecret = gateway.config.mcp.servers.good.headers.Authorization.replace("Bearer ", "");
  const shown = JSON.stringify(await gateway.client.request("config.get", {}));
  expect(shown).toContain("/clawspan/facade/good");
  for (const secret of [SECRETS.literal, SECRETS.ours, facadeSecret]) {
    const at = shown.indexOf(secret);
    expect(at < 0 ? "" : shown.slice(at - 100, at + 50)).toBe("");
    expect(gateway.log).not.toContain(secret);
  }
  expect(gateway.config.plugins.entries.clawspan.config).toEqual(BLOCK);
  expect(readFileSync(gateway.configFile, "utf8")).not.toContain(SECRETS.theirs);
});

test("a client that saves what config.get showed it loses nothing of our block", async () => {
  const { parsed, hash } = await gateway.client.request("config.get", {});
  const raw = JSON.stringify({ ...parsed, messages: { ackReaction: "🦞" } });
  await gateway.client.request("config.set", { raw, baseHash: hash });
  expect(gateway.config.messages).toEqual({ ackReaction: "🦞" });
  expect(gateway.config.plugins.entries.clawspan.config).toEqual(BLOCK);
  await gateway.applied();
});

test("a user's own entry of the same name is untouched, and the clash is explained", async () => {
  expect(gateway.config.mcp.servers.mine).toEqual(MINE);
  const { tools } = await gateway.turn("first");
  expect(tools).toContain("mine__theirs");
  expect(tools).not.toContain("mine__ours");
  expect(await gateway.say("/mcp servers")).toContain("OpenClaw has its own mcp.servers.mine");
});

test("a facade refuses a wrong secret, the gateway's token, a forwarded request and a web page", async () => {
  const status = async (headers) => (await post("good", INITIALIZE, headers)).status;
  expect(await status()).toBe(200);
  for (const Authorization of ["", "Bearer wrong", `Bearer ${gateway.token}`]) {
    expect(await status({ Authorization })).toBe(401);
  }
  const forwarded = [{ "x-forwarded-for": "127.0.0.1" }, { forwarded: "for=127.0.0.1" }, { via: "1.1 proxy" }];
  for (const headers of [...forwarded, { origin: "https://example.com" }]) expect(await status(headers)).toBe(403);
});

test("a facade refuses another machine, even with the secret", async () => {
  const status = async (address) => (await post("good", INITIALIZE, { "x-seems-from": address })).status;
  for (const address of ["192.0.2.1", "::ffff:10.0.0.1"]) expect(await status(address)).toBe(403);
  expect(await status("::1")).toBe(200);
});

test("without Tool Search, a result gets a handle only past this model's own cut", async () => {
  const [whole, stored] = await calls(gateway, "large", ...[90_000, 99_000].map((bytes) => ["good__large", { bytes }]));
  expect(whole).toContain("é\n".repeat(29_999));
  expect(stored).toContain("All 66000 characters are stored");
});

test("a session gains and loses a server from one turn to the next", async () => {
  await add({ late: fixture() });
  expect(await calls(gateway, "first", ["late__echo", { text: "hi" }])).toEqual(["hi"]);
  await add({});
  expect((await gateway.turn("first")).tools).not.toContain("late__echo");
  expect(gateway.log).not.toContain("could not confirm closure");
});

test("apiKey, headers and clientSecret take a SecretRef", async () => {
  const [server, provider] = [await remoteServer(), await mockProvider()];
  onTestFinished(() => Promise.all([server.close(), provider.close()]));
  const ref = { source: "file", provider: "vault", id: "/key" };
  const auth = { grant: "client_credentials", clientId: "mine", clientSecret: ref };
  const servers = {
    keyed: { url: server.url, apiKey: ref, headers: { "x-key": ref } },
    alone: { url: provider.url, auth },
  };
  gateway.edit((config) => Object.assign(config.plugins.entries.clawspan.config.servers, servers));
  for (const name of Object.keys(servers))
    expect((await gateway.clawspan("call", `${name}__count`)).stdout).toBe("1\n");
  const sent = { authorization: "Bearer from-the-vault", "x-key": "from-the-vault" };
  expect(server.received("tools/call")[0].headers).toMatchObject(sent);
  expect(provider.requests.at(-1).headers.authorization).toBe(`Basic ${btoa("mine:from-the-vault")}`);
  await gateway.hasEntries(...ENTRIES, ...Object.keys(servers));
  gateway.edit((config) => (config.plugins.entries.clawspan.config = BLOCK));
  await gateway.hasEntries(...ENTRIES);
});

test("a file that stops parsing leaves its servers running, with their entries", async () => {
  await add({ steady: fixture() });
  expect(await calls(gateway, "steady", ["steady__count"])).toEqual(["1"]);
  save(gateway.ownFile, "{ servers: {");
  expect(await gateway.say("/mcp servers")).toContain(`${gateway.ownFile} does not parse`);
  expect(await calls(gateway, "steady", ["steady__count"])).toEqual(["2"]);
  await add({});
});

test("tools get the names that the built-in client gives them, collisions included", async () => {
  const long = "x".repeat(70);
  const names = ["repo.delete", "repo-delete", "repo/delete", "Repo-Delete", "9lives", "größe", "resources_read"];
  const server = fixture({ names: [...names, `${long}a`, `${long}b`] });
  const keys = [`9 ${"long".repeat(10)}`, "odd-name", "odd.name"];
  const servers = Object.fromEntries(keys.map((key) => [key, server]));
  const meanings = async (session) => {
    const tools = (await gateway.turn(session)).tools.filter((name) => /^(odd|mcp-9)/.test(name));
    const colliding = tools.filter((name) => /^odd-name__(repo|xxx)/i.test(name));
    return { tools, ran: await calls(gateway, session, ...colliding.map((name) => [name])) };
  };

  gateway.edit((config) => Object.assign(config.mcp.servers, servers));
  await gateway.hasEntries(...ENTRIES, ...keys);
  const builtIn = await meanings("built-in");
  expect(new Set(builtIn.ran).size).toBe(6);
  gateway.edit((config) => keys.map((key) => delete config.mcp.servers[key]));
  await gateway.applied();
  await add(servers);
  expect(await meanings("facades")).toEqual(builtIn);
  await add({});
});

test("options that the host acts on are copied to an entry, and what the user sets there stays", async () => {
  await add({ picky: { ...fixture(), toolFilter: { exclude: ["crash", "resources_*"] } } });
  // Left alone, the host gives up on a call after a minute, even one that is waiting for a person.
  expect(gateway.config.mcp.servers.picky.requestTimeoutMs).toBe(3_600_000);
  const { tools } = await gateway.turn("picky");
  expect(tools).toEqual(expect.arrayContaining(["picky__echo", "picky__prompts_get"]));
  expect(tools.filter((name) => /^picky__(crash|resources)/.test(name))).toEqual([]);

  gateway.edit((config) => (config.mcp.servers.picky.toolFilter = { include: ["echo"] }));
  await gateway.applied();
  await add({ picky: { ...fixture(), supportsParallelToolCalls: true } });
  await until(() => gateway.config.mcp.servers.picky.supportsParallelToolCalls);
  expect(gateway.config.mcp.servers.picky.toolFilter).toEqual({ include: ["echo"] });
  await add({});
});

test("an edit of our block during a turn applies, and so does a tools.deny saved with it", async () => {
  const server = await remoteServer();
  onTestFinished(server.close);
  const edit = async () => {
    gateway.edit((config) => {
      config.plugins.entries.clawspan.config.servers.guarded = { url: server.url };
      config.tools.deny = ["guarded__count"];
    });
    await gateway.hasEntries(...ENTRIES, "guarded");
  };
  await gateway.turn("editor", edit);
  expect(gateway.log).not.toContain("retained work");

  const { tools, results } = await gateway.turn("editor", ["guarded__count"]);
  expect(tools).toContain("guarded__echo");
  expect(tools).not.toContain("guarded__count");
  expect(results[0]).toMatch(/not found/);
  expect(await gateway.say("/mcp tools guarded")).not.toContain("guarded__count");
  expect((await gateway.clawspan("call", "guarded__count")).stderr).toContain('no tool "guarded__count"');
  const session = { "mcp-session-id": (await post("guarded", INITIALIZE)).headers.get("mcp-session-id") };
  const direct = await post("guarded", { method: "tools/call", params: { name: "count" } }, session);
  expect(await direct.text()).toContain("it has no tool");
  expect(server.received("tools/call")).toEqual([]);

  gateway.edit((config) => delete config.plugins.entries.clawspan.config.servers.guarded);
  await gateway.hasEntries(...ENTRIES);
});

test("sessions and connections survive a plugin reload, which causes no config write", async () => {
  expect(await calls(gateway, "survivor", ["good__count"])).toEqual(["1"]);
  const { ctimeMs } = statSync(gateway.configFile);
  const running = processes(mark);
  await gateway.client.request("plugins.reload", { plugins: [{ pluginId: "clawspan" }] }, { timeoutMs: 60_000 });
  expect(await calls(gateway, "survivor", ["good__count"])).toEqual(["2"]);
  // Longer than the plugin waits before either of its looks at the config.
  await sleep(2500);
  expect(statSync(gateway.configFile).ctimeMs).toBe(ctimeMs);
  expect(processes(mark)).toEqual(running);
  await add({ after: fixture() });
  await add({});
});

test("stopping ends every server, a conversation is told so, and entries follow a new port and TLS", async () => {
  await gateway.stop();
  await expect.poll(() => processes(mark)).toEqual([]);
  gateway.port = await freePort();
  gateway.edit((config) => (config.gateway.tls = { enabled: true }));
  const client = () => ({
    url: `wss://127.0.0.1:${gateway.port}`,
    tlsFingerprint: new X509Certificate(readFileSync(join(gateway.state, "gateway/tls/gateway-cert.pem")))
      .fingerprint256,
  });
  await gateway.start({ args: ["--port", `${gateway.port}`], client });
  const url = `https://127.0.0.1:${gateway.port}/clawspan/facade/good`;
  await expect.poll(() => gateway.config.mcp.servers.good.url).toBe(url);
  await gateway.applied();
  expect(await calls(gateway, "secure", ["good__echo", { text: "hi" }])).toEqual(["hi"]);
  expect(await calls(gateway, "survivor", ["good__count"], ["good__count"])).toEqual([
    expect.stringMatching(/^1\nNote: server "good" started afresh/),
    "2",
  ]);
  expect(gateway.config.mcp.servers.mine).toEqual(MINE);
});
