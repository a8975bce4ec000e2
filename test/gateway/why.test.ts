import { afterAll, expect, test } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { freePort, save } from "../support/basics.ts";
import { lineAt } from "../support/configs.ts";
import { SANDBOX_PLUGIN, sharedGateway } from "./shared.ts";

const web = await remoteServer({ names: ["echo", "count", "repo.delete", "filtered", "refused", "banned"] });
const locked = await remoteServer({ intercept: (_, response) => response.writeHead(401).end() });
const brief = await remoteServer({ names: ["echo"] });
afterAll(() => Promise.all([web, locked, brief].map((server) => server.close())));

const AGENTS = {
  main: { default: true, tools: { profile: "coding" } },
  minimal: { tools: { profile: "minimal" } },
  denying: {
    sandbox: { mode: "non-main", backend: "local" },
    tools: { deny: ["my-web__repo-*", "exec"], byProvider: { test: { deny: ["my-web__count"] } } },
  },
  allowing: {
    sandbox: { mode: "all", backend: "local" },
    tools: {
      allow: ["read", "my-web__count", "my-web__repo-*"],
      sandbox: { tools: { alsoAllow: ["my-web__*"], deny: ["my-web__repo-delete"] } },
    },
  },
  fresh: { tools: { deny: ["bundle-mcp"] } },
  idle: {},
};

const gateway = await sharedGateway(
  {
    tools: {
      toolSearch: false,
      toolsBySender: { "id:7": { deny: ["theirs__echo"] } },
      deny: ["my-web__banned"],
      subagents: { tools: { deny: ["my-web__count"] } },
    },
    channels: { telegram: { enabled: false, groups: { "*": { tools: { allow: ["my-web__count"] } } } } },
    mcp: { servers: { theirs: { url: web.url, transport: "streamable-http", toolFilter: { exclude: ["count"] } } } },
  },
  async (gateway) => {
    gateway.edit(({ agents, plugins }) => {
      agents.entries = AGENTS;
      plugins.allow.push("box");
      plugins.load = { paths: [SANDBOX_PLUGIN] };
    });
    const servers = {
      "my.web": { url: web.url, toolFilter: { exclude: ["filt*"] }, approval: { refused: "deny" } },
      brief: { url: brief.url },
      locked: { url: locked.url },
      down: { url: `http://127.0.0.1:${await freePort()}/mcp` },
      off: { url: web.url, enabled: false },
      wrong: { url: web.url, sharing: "all" },
    };
    save(gateway.ownFile, { servers });
  },
);

const why = async (...args) => JSON.parse((await gateway.clawspan("why", ...args, "--json")).stdout);

/** By session, the tools that the model was given in a real turn. */
const turns = new Map();
async function toolsOf(session) {
  if (turns.size === 0) await gateway.hasEntries("theirs", "my.web", "brief", "locked", "down");
  if (!turns.has(session)) turns.set(session, (await gateway.turn(session)).tools);
  return turns.get(session);
}

test.for([
  ["main", "my-web__echo"],
  ["main", "theirs__echo"],
  ["main", "read"],
  ["allowing", "my-web__count"],
  ["denying", "my-web__echo"],
  ["main", "down__echo", "server down", '"down": {'],
  ["main", "locked__echo", "sign-in"],
  ["main", "off__echo", "disabled", '"enabled": false'],
  ["main", "wrong__echo", "config", '"wrong": {'],
  ["main", "my-web__ecoh", "no such tool"],
  ["main", "my-web__filtered", "toolFilter", '"exclude": ['],
  ["main", "theirs__count", "toolFilter", '"exclude": ['],
  ["main", "my-web__refused", "approval", '"approval": {'],
  ["main", "my-web__banned", "deny list", '"deny": ['],
  ["main/subagent:one", "my-web__count", "deny list", '"deny": ['],
  ["main/telegram:group:-100", "my-web__echo", "allow list", '"allow": ['],
  ["minimal", "my-web__echo", "profile", '"profile": "minimal"'],
  ["denying", "my-web__repo-delete", "deny list", '"deny": ['],
  ["denying", "exec", "deny list", '"deny": ['],
  ["denying", "my-web__count", "deny list", '"deny": ['],
  ["denying/side", "my-web__echo", "sandbox", '"tools": {'],
  ["allowing", "my-web__repo-delete", "sandbox", '"deny": ['],
  ["allowing", "my-web__echo", "allow list", '"allow": ['],
])("for %s, %s meets the obstacle %s", async ([who, tool, layer, line]) => {
  const [agent, session] = who.split("/");
  const given = await toolsOf(`agent:${agent}:${session ?? "main"}`);
  const answer = await why(tool, "--agent", agent, ...(session ? ["--session", session] : []));
  // OpenClaw's verdict leaves the sandbox out, so it confirms nothing that gets as far as one.
  const confirmed = layer ? layer !== "sandbox" : agent !== "allowing";
  expect([given.includes(tool), answer.visible ?? true, answer.confirmed]).toEqual([!layer, !layer, confirmed]);
  expect(answer.reasons.map(({ layer, place }) => [layer, place && lineAt(place)])).toEqual(
    layer ? [[layer, line]] : [],
  );
});

test("it names the setting and the rule, under the server's own name for the tool too", async () => {
  await toolsOf("agent:denying:main");
  const { code, stdout } = await gateway.clawspan("why", "my.web__repo.delete", "--session", "agent:denying:main");
  expect([code, stdout.replace(/:\d+\n$/, "")]).toEqual([
    1,
    "✗ Agent denying, in agent:denying:main, cannot see my-web__repo-delete.\n" +
      '    deny list: agents.entries.denying.tools.deny has "my-web__repo-*". Take it out.\n' +
      `      ${gateway.configFile}`,
  ]);
});

test("it finds a session's own switches, and in chat it answers for that conversation", async () => {
  const key = "agent:main:picky";
  await gateway.client.request("sessions.patch", { key, toolOverrides: { mcpToolsDeny: { "my.web": ["echo"] } } });
  expect(await toolsOf(key)).not.toContain("my-web__echo");
  expect(await why("my-web__echo", "--session", "picky")).toMatchObject({ layer: "session", confirmed: true });
  expect(await gateway.say("/clawspan why my-web__echo", key)).toContain("switched off for this session");
});

test("it says when OpenClaw has no verdict yet, and when the question is wrong", async () => {
  const unsure = { confirmed: false, notes: [expect.stringContaining("no verdict yet")] };
  expect(await why("my-web__count", "--agent", "idle")).toMatchObject({ ...unsure, visible: null });
  expect(await why("my-web__echo", "--agent", "fresh")).toMatchObject({ ...unsure, layer: "deny list" });
  for (const option of ["--agent", "--session"]) {
    const refusal = { code: 2, stderr: expect.stringMatching(/OpenClaw has no \w+ ".*nobody"/) };
    expect(await gateway.clawspan("why", "my-web__echo", option, "nobody")).toMatchObject(refusal);
  }
});

test("a server that has gone down is still listed, and doctor finds the wiring sound", async () => {
  expect(await toolsOf("agent:main:main")).toContain("brief__echo");
  await brief.close();
  expect(await why("brief__echo")).toMatchObject({ visible: true, layer: "server down" });
  const { stdout } = await gateway.clawspan("doctor", "my.web", "--json");
  expect(JSON.parse(stdout)).toMatchObject({
    ok: true,
    problems: [],
    warnings: [expect.stringContaining("No chat channel reaches the owner")],
  });
});

test("it names a rule that hides a tool from one sender", async () => {
  await toolsOf("agent:main:main");
  const notes = async (tool) => (await why(tool, "--agent", "main")).notes.join();
  expect(await notes("theirs__echo")).toMatch(/Some senders may not have it: tools.toolsBySender.id:7.deny has/);
  expect(await notes("my-web__count")).not.toContain("senders");
});
