import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { json, remoteServer } from "../fixtures/http-server.js";
import { MODERN } from "../fixtures/peer.js";
import { everything, filesystem, fixture, processes, save, until } from "../support/basics.ts";
import { calls, sharedGateway, unwrap } from "./shared.ts";

const gateway = await sharedGateway();
const SUM = ["everything__get-sum", { a: 19, b: 23 }];

async function remote(options) {
  const server = await remoteServer(options);
  onTestFinished(server.close);
  return server;
}

test("a turn calls server-everything and reads a file through server-filesystem", async () => {
  const path = save(join(gateway.home, "docs/note.txt"), "Grüße from a file");
  await gateway.configure({ everything: everything(), files: filesystem(join(gateway.home, "docs")) });
  const [sum, note] = await calls(gateway, "turn", SUM, ["files__read_text_file", { path }]);
  expect(sum).toBe("The sum of 19 and 23 is 42.");
  expect(note).toContain("Grüße from a file");
});

test("a subagent and a cron run call server-everything, and their processes end with them", async () => {
  const mark = randomUUID();
  await gateway.configure({ everything: everything(mark) });
  const child = gateway.model.script(SUM);
  await gateway.turn("parent", ["sessions_spawn", { task: child.prompt }]);
  expect((await child.played).results.map(unwrap)).toEqual(["The sum of 19 and 23 is 42."]);

  const job = gateway.model.script(SUM);
  const { id } = await gateway.client.request("cron.add", {
    name: "sum",
    schedule: { kind: "every", everyMs: 86_400_000 },
    sessionTarget: "isolated",
    wakeMode: "now",
    payload: { kind: "agentTurn", message: job.prompt },
    delivery: { mode: "none" },
  });
  await gateway.client.request("cron.run", { id, mode: "force" });
  expect((await job.played).results.map(unwrap)).toEqual(["The sum of 19 and 23 is 42."]);
  await expect.poll(() => processes(mark)).toEqual([]);
});

test("a bare URL and a 2026-only server work, where the built-in client gets no tools from them", async () => {
  const bare = { url: (await remote()).url };
  const modern = { url: (await remote({ version: MODERN })).url, transport: "streamable-http" };
  // The control shows that the built-in client does reach this kind of server when it is told how.
  const builtIn = { bare0: bare, modern0: modern, control: { ...bare, transport: "streamable-http" } };
  gateway.edit((config) => Object.assign(config.mcp.servers, builtIn));
  onTestFinished(() => gateway.edit((config) => Object.keys(builtIn).map((key) => delete config.mcp.servers[key])));
  await gateway.applied();
  save(gateway.ownFile, { servers: { bare, modern } });
  const names = ["bare", "modern", "control", "bare0", "modern0"];
  await gateway.hasEntries(...names);
  const results = await calls(gateway, "eras", ...names.map((name) => [`${name}__echo`, { text: "hi" }]));
  const unknown = expect.stringMatching(/Unknown tool/);
  expect(results).toEqual(["hi", "hi", "hi", unknown, unknown]);
});

test("the block of openclaw-mcp-bridge loads unchanged with no network, and its local server works", async () => {
  const block = {
    servers: {
      tavily: { url: "https://mcp.tavily.com/mcp", apiKey: "tvly-..." },
      github: { url: "https://mcp.github.com/sse", auth: { clientId: "your-client-id" } },
      "local-tools": {
        url: "stdio://local",
        transport: "stdio",
        // The gateway runs in this checkout with npm offline, so npx finds the package in node_modules.
        command: "npx",
        args: ["-y", "@modelcontextprotocol/server-filesystem", "/tmp"],
      },
    },
    debug: false,
  };
  const folder = mkdtempSync("/tmp/clawspan-test-");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await gateway.configure({});
  gateway.edit((config) => (config.plugins.entries.clawspan.config = block));
  onTestFinished(() => gateway.edit((config) => delete config.plugins.entries.clawspan.config));
  await gateway.hasEntries("tavily", "github", "local-tools");
  await until(async () => /local-tools: \w+, \d+ tools/.test(await gateway.say("/mcp servers")));

  const path = save(join(folder, "note.txt"), "kept in /tmp");
  expect(await calls(gateway, "bridge", ["local-tools__read_file", { path }])).toEqual([
    expect.stringContaining("kept in /tmp"),
  ]);
  const status = await gateway.say("/mcp servers");
  expect(status).toMatch(/github: failed.*tavily: failed/s);
  expect(status).not.toMatch(/unknown option/);
  expect(gateway.config.plugins.entries.clawspan.config).toEqual(block);
});

test("with five servers and four sessions, only what is called runs, and sessions share no state", async () => {
  const mark = randomUUID();
  const names = ["a", "b", "c", "d", "e"];
  await gateway.configure(Object.fromEntries(names.map((name) => [name, fixture({}, `${mark}-${name}`)])));
  await until(async () => (await gateway.say("/mcp servers")).match(/idle, \d+ tools/g)?.length === 5);
  await expect.poll(() => processes(mark)).toEqual([]);

  for (const session of ["one", "two", "three", "four"]) {
    const [found] = await calls(gateway, session, ["tool_search", { query: "counts its calls" }]);
    for (const name of names) expect(found).toContain(`${name}__count`);
  }
  expect(processes(mark)).toEqual([]);

  expect(await calls(gateway, "one", ["a__count"], ["a__count"])).toEqual(["1", "2"]);
  expect(await calls(gateway, "two", ["a__count"])).toEqual(["1"]);
  expect(await calls(gateway, "one", ["a__count"])).toEqual(["3"]);
  expect(processes(`${mark}-a`)).toHaveLength(2);
  expect(processes(mark)).toHaveLength(2);

  await gateway.client.request("sessions.reset", { key: "agent:main:one" });
  await expect.poll(() => processes(mark)).toHaveLength(1);
  expect(await calls(gateway, "two", ["a__count"])).toEqual(["2"]);
});

test("resources and prompts reach the agent", async () => {
  await gateway.configure({ notes: fixture({ label: "notes" }) });
  const [resources, note, prompts, prompt] = await calls(
    gateway,
    "reader",
    ["notes__resources_list"],
    ["notes__resources_read", { uri: "note://common" }],
    ["notes__prompts_list"],
    ["notes__prompts_get", { name: "greet", arguments: { who: "Ada" } }],
  );
  expect(resources).toContain("note://notes");
  expect(note).toContain("note://common of notes");
  expect(prompts).toContain("Greets someone.");
  expect(prompt).toContain("Hello, Ada");
});

/** OpenClaw pauses a server for a minute after three JSON-RPC errors in a row. */
async function survivesThree(server, tool, args, words) {
  const failures = Array(3).fill([`${server}__${tool}`, args]);
  const results = await calls(gateway, randomUUID(), ...failures, [`${server}__echo`, { text: "still here" }]);
  expect(results).toEqual([...Array(3).fill(expect.stringContaining(words)), "still here"]);
}

test("three failed calls in a row do not pause a server", async () => {
  await gateway.configure({ shaky: fixture() });
  await survivesThree("shaky", "reply", { error: { code: -32603, message: "No luck" } }, "No luck");
  await survivesThree("shaky", "crash", {}, "out of cheese");
});

test("nor do three reads or prompts that the server refuses", async () => {
  const intercept = ({ message }, response) =>
    ["resources/read", "prompts/get"].includes(message?.method) &&
    json(response, 200, { jsonrpc: "2.0", id: message.id, error: { code: -32602, message: "No such thing" } });
  await gateway.configure({ picky: { url: (await remote({ intercept })).url } });
  await survivesThree("picky", "resources_read", { uri: "note://missing" }, "No such thing");
  await survivesThree("picky", "prompts_get", { name: "greet" }, "No such thing");
});

test("openclaw clawspan servers shows the gateway's own hub", async () => {
  await gateway.configure({ live: fixture() });
  await calls(gateway, "shell", ["live__count"]);
  const { code, stdout } = await gateway.openclaw("clawspan", "servers", "--json");
  expect(JSON.parse(stdout)).toMatchObject([{ name: "live", state: "connected", connections: 1 }]);
  expect(code).toBe(0);
});
