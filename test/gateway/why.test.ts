import { afterAll, expect, test } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { freePort, save } from "../support/basics.ts";
import { lineAt } from "../support/configs.ts";
import { startTelegram } from "../support/telegram.ts";
import { SANDBOX_PLUGIN, sharedGateway } from "./shared.ts";

const web = await remoteServer({ names: ["echo", "count", "repo.delete", "filtered", "refused", "banned"] });
const locked = await remoteServer({ intercept: (_, response) => response.writeHead(401).end() });
const brief = await remoteServer({ names: ["echo"] });
const ledger = await remoteServer({ names: ["echo", "count"] });
const telegram = await startTelegram();
const [OWNER, GUEST] = [101, 7];
afterAll(() => Promise.all([web, locked, brief, ledger, telegram].map((server) => server.close())));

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
  work: {},
  choosy: { tools: { toolsBySender: { "*": { deny: ["my-web__echo"] }, "id:7": {} } } },
};

const gateway = await sharedGateway(
  {
    tools: {
      toolSearch: false,
      toolsBySender: { "id:7": { deny: ["theirs__echo", "my-web__repo-*", "brief__*"] } },
      deny: ["my-web__banned"],
      subagents: { tools: { deny: ["my-web__count"] } },
    },
    channels: {
      telegram: { ...telegram.channel(OWNER, GUEST), groups: { "*": { tools: { allow: ["my-web__count"] } } } },
    },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`], allowFrom: { telegram: [`${OWNER}`, `${GUEST}`] } },
    session: { dmScope: "per-channel-peer" },
    bindings: [{ agentId: "main", match: { channel: "telegram" } }],
    mcp: { servers: { theirs: { url: web.url, transport: "streamable-http", toolFilter: { exclude: ["count"] } } } },
  },
  async (gateway) => {
    gateway.edit(({ agents, plugins }) => {
      agents.entries = AGENTS;
      plugins.allow.push("box", "telegram");
      plugins.load = { paths: [SANDBOX_PLUGIN] };
    });
    const servers = {
      "my.web": { url: web.url, toolFilter: { exclude: ["filt*"] }, approval: { refused: "deny" } },
      ledger: { url: ledger.url, agents: ["work", "wrok"] },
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
  if (turns.size === 0) await gateway.hasEntries("theirs", "my.web", "brief", "locked", "down", "ledger");
  if (!turns.has(session)) turns.set(session, (await gateway.turn(session)).tools);
  return turns.get(session);
}

test.for([
  ["main", "my-web__echo"],
  ["main", "theirs__echo"],
  ["main", "read"],
  ["allowing", "my-web__count"],
  ["denying", "my-web__echo"],
  ["work", "ledger__echo"],
  ["main", "ledger__echo", "agents", '"agents": ['],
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

/** The reply to a command in a direct chat on Telegram. */
async function command(user, line, pattern) {
  return (await telegram.message(user, pattern, telegram.send(user, line))).text;
}

test("chat commands show a person what their own turn has, and no more", async () => {
  await toolsOf("agent:main:main");
  for (const user of [OWNER, GUEST]) {
    const { prompt, played } = gateway.model.script();
    await command(user, prompt, /Done/);
    const given = (await played).tools.filter((name) => /^(my-web|brief|ledger)__(?!resources|prompts)/.test(name));
    const listed = await command(user, "/mcp tools", /•/);
    expect(listed.match(/(?<=• )\S+/g).filter((name) => !name.startsWith("locked"))).toHaveLength(given.length);
    expect([listed.includes("repo"), listed.includes("brief__")]).toEqual([user === OWNER, user === OWNER]);
    expect(listed).not.toContain("ledger__");
    expect(await command(user, "/mcp search echo", /•/)).not.toContain("ledger__");
  }
  expect(await command(GUEST, "/mcp servers", /•/)).not.toMatch(/ledger|brief/);
  expect(await command(GUEST, "/mcp tools ledger", /no server/)).toContain('There is no server "ledger".');
  expect(await command(OWNER, "/mcp servers", /•/)).toMatch(/ledger.*only for work.*no agent "wrok"/s);
  expect(await command(OWNER, "/mcp prompt ledger", /prompts/)).toContain("You do not have");
  expect(await gateway.say("/mcp tools ledger", "agent:work:main")).toContain("ledger__echo");
  expect(await gateway.say("/mcp tools my.web", "agent:denying:main")).not.toMatch(/count|repo/);
});

test("a rule for all senders is named, and spares the owner in web chat", async () => {
  expect(await toolsOf("agent:choosy:main")).toContain("my-web__echo");
  expect(await why("my-web__echo", "--agent", "choosy")).toMatchObject({ visible: false, layer: "toolsBySender" });
  expect(await gateway.say("/clawspan why my-web__echo", "agent:choosy:main")).toMatch(
    /(can|should) see.*Some senders/s,
  );
  expect(await gateway.say("/mcp tools my.web", "agent:choosy:main")).toContain("__echo");
});

test("a server that has gone down is still listed, and doctor finds the wiring sound", async () => {
  expect(await toolsOf("agent:main:main")).toContain("brief__echo");
  await brief.close();
  expect(await why("brief__echo")).toMatchObject({ visible: true, layer: "server down" });
  const { stdout } = await gateway.clawspan("doctor", "my.web", "--json");
  expect(JSON.parse(stdout)).toMatchObject({
    ok: true,
    problems: [],
    warnings: [],
  });
});

test("it names a rule that hides a tool from one sender", async () => {
  await toolsOf("agent:main:main");
  const notes = async (tool) => (await why(tool, "--agent", "main")).notes.join();
  expect(await notes("theirs__echo")).toMatch(/Some senders may not have it: tools.toolsBySender.id:7.deny has/);
  expect(await notes("my-web__count")).not.toContain("senders");
});

test("a server is hidden from other agents, a new one included, and under Tool Search too", async () => {
  await toolsOf("agent:main:main");
  const before = (await gateway.turn("agent:work:one", ["ledger__echo"])).results;
  expect(before).toEqual([expect.stringContaining("ran echo")]);
  const own = await toolsOf("agent:work:main");
  gateway.edit(({ agents }) => Object.assign(agents.entries, { later: {} }));
  await gateway.applied();
  const later = await gateway.turn("agent:later:main");
  expect(later.tools).toEqual(own.filter((name) => !name.startsWith("ledger__")));
  expect(JSON.stringify(later.request)).not.toContain("ledger");
  expect(gateway.config.mcp.servers.ledger.codex).toEqual({ agents: ["work", "wrok"] });

  gateway.edit(({ tools }) => delete tools.toolSearch);
  await gateway.applied();
  const steps = [["tool_search", { query: "echo" }], ["ledger__echo"]];
  const { request, results } = await gateway.turn("agent:later:searching", ...steps);
  expect(results[0]).toContain("my-web__echo");
  expect(JSON.stringify([request, results[0]])).not.toContain("ledger");
  expect(ledger.received("tools/call")).toHaveLength(1);
  expect((await gateway.turn("agent:work:searching", ...steps)).results).toEqual([
    expect.stringContaining("ledger__echo"),
    expect.stringContaining("ran echo"),
  ]);
});

test("an edit of agents holds in mid-turn, and in the prompt of the next", async () => {
  const moveTo = async (agent) => expect((await gateway.clawspan("set", "ledger", `agents=${agent}`)).code).toBe(0);
  const session = "agent:work:moving";
  await gateway.turn(session);
  const { request, results } = await gateway.turn(session, () => moveTo("later"), ["ledger__count"]);
  expect(JSON.stringify(request.messages[0])).toContain("ledger__*");
  expect(results).toEqual([expect.stringContaining("keeps it for certain OpenClaw agents")]);
  await gateway.applied();
  expect(JSON.stringify((await gateway.turn(session)).request.messages[0])).not.toContain("ledger");
  const moved = await gateway.turn("agent:later:searching", ["ledger__echo"]);
  expect(moved.results).toEqual([expect.stringContaining("ran echo")]);
});
