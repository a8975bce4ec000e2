import { expect, test } from "vitest";
import { ServerPrompt } from "../../src/openclaw/turns/server-prompt.ts";
import { Tickets } from "../../src/openclaw/turns/tickets.ts";

const OWNER = { guest: false, holder: "telegram:1" };
const GUEST = { guest: true, holder: "telegram:2" };
const ARGS = { b: 1, a: [2] };
const serversOf = (all) => ({ all, find: (name) => all.find((each) => each.name === name) });

/** The hook and the facade of a server "my-notes". The owner and a guest each have a turn running. */
function harness() {
  const turns = { owner: { person: OWNER, attended: true }, guest: { person: GUEST, attended: true } };
  const offer = { tools: () => ({ realNames: ["erase"] }) };
  const rules = { prefix: "my-notes", hostPrefix: "my-notes__" };
  const tickets = new Tickets(
    serversOf([{ name: "my-notes", rules, catalog: { offerFor: () => offer } }]),
    { entries: { "my-notes": { url: "http://127.0.0.1:1/clawspan/facade/my-notes" }, direct: { command: "x" } } },
    { of: ({ runId }) => turns[runId], people: { behind: (_turn, guest) => ({ guest }) } },
  );
  return {
    tickets,
    announce: (runId, toolCallId, { toolName = "mcp__my-notes__erase", senderIsOwner = runId === "owner" } = {}) =>
      tickets.announce(toolName, ARGS, { runId, toolCallId, sessionKey: runId, requester: { senderIsOwner } }),
    arrives: (callId, more) =>
      tickets.redeem({ name: "erase", arguments: { a: [2], b: 1 }, _meta: { callId }, ...more }, "my-notes")?.person,
  };
}

test.each([
  ["Claude Code", "mcp__my-notes__erase", "claudecode/toolUseId"],
  ["Codex", "mcp__my_notes__erase", "callId"],
])("each call by %s finds its own person, once", (_name, toolName, key) => {
  const { announce, arrives } = harness();
  announce("owner", "1", { toolName });
  announce("guest", "2", { toolName });
  const people = ["2", "1", "1"].map((id) => arrives(undefined, { _meta: { [key]: id } }));
  expect(people).toEqual([GUEST, OWNER, undefined]);
});

test("a call with another id, tool or arguments is nobody's, and spends nothing", () => {
  const { announce, arrives } = harness();
  announce("owner", "1");
  const others = [{ _meta: undefined }, { _meta: { callId: "2" } }, { name: "erase_all" }, { arguments: { b: 2 } }];
  expect(others.map((other) => arrives("1", other))).toEqual(others.map(() => undefined));
  expect(arrives("1")).toBe(OWNER);
});

test.each([
  ["owner", "guest"],
  ["guest", "owner"],
])("like calls with one id, by the %s and then the %s, are nobody's", (...runs) => {
  const { announce, arrives } = harness();
  for (const run of runs) announce(run, "1");
  expect([arrives("1"), arrives("1")]).toEqual([undefined, undefined]);
});

test("a call that the owner's turn never sent is not left for the next turn", () => {
  const { announce, arrives, tickets } = harness();
  announce("owner", "1");
  tickets.ended("owner");
  expect(arrives("1")).toBeUndefined();
  announce("guest", "1");
  expect(arrives("1")).toBe(GUEST);
});

test("a call is not the owner's if the host says that its sender is not", () => {
  const { announce, arrives } = harness();
  announce("owner", "1", { senderIsOwner: false });
  expect(arrives("1")).toEqual({ guest: true });
});

test("a model that makes up a ticket stays its person, and the server does not get the ticket", () => {
  const { tickets } = harness();
  const args = { a: 1, __clawspan: "made up" };
  tickets.announce("mcp__my-notes__erase", args, { runId: "guest", toolCallId: "1" });
  const params = { name: "erase", arguments: args, _meta: { callId: "1" } };
  expect([tickets.redeem(params, "my-notes")?.person, params.arguments]).toEqual([GUEST, { a: 1 }]);
});

test("a ticket names its tool as the host's policy does", () => {
  const { announce, tickets } = harness();
  announce("guest", "1", { toolName: "mcp__my_notes__erase" });
  const { tool } = tickets.redeem({ name: "erase", arguments: ARGS, _meta: { callId: "1" } }, "my-notes");
  expect(tool).toEqual({ entry: "my-notes", id: "my-notes__erase" });
});

test("a server that the harness reaches directly is left alone", () => {
  const { announce, arrives } = harness();
  expect(announce("owner", "1", { toolName: "mcp__direct__erase" })).toBe(false);
  expect(arrives("1")).toBeUndefined();
});

test("a harness is told of its servers once in a session, and its system prompt never changes", () => {
  const server = {
    name: "s",
    config: {},
    rules: { prefix: "s", hostPrefix: "s__" },
    catalog: { offerFor: () => undefined },
  };
  const host = { entries: { s: { url: "http://127.0.0.1:1/clawspan/facade/s" } }, config: {} };
  const prompt = new ServerPrompt({ servers: { all: [server] } }, host);
  const turn = (sessionId, runId) => {
    expect(prompt.forSystemPrompt({ sessionId, runId })).toBeUndefined();
    return prompt.settle({ sessionId, runId }, () => ["s__erase"]).text;
  };
  const line = expect.stringContaining("- mcp__s__*: erase.");
  expect([turn("a", "1"), turn("a", "1"), turn("a", "2"), turn("b", "3")]).toEqual([line, line, undefined, line]);
});

test("a first turn whose prompt is built twice has the list beside its message, and the next in its system prompt", () => {
  const server = {
    name: "s",
    config: {},
    rules: { prefix: "s", hostPrefix: "s__" },
    catalog: { offerFor: () => undefined },
  };
  const host = { entries: { s: { url: "http://127.0.0.1:1/clawspan/facade/s" } }, config: {} };
  const prompt = new ServerPrompt({ servers: { all: [server] } }, host);
  const places = ["1", "1", "2", "3"].map((runId) => {
    const context = { runId, toolAuthority: { allows: () => true } };
    return [prompt.forSystemPrompt(context) && "system", prompt.settle(context, () => []).text && "beside"].join("");
  });
  expect(places).toEqual(["beside", "beside", "system", "system"]);
});

test.each([
  ["query", "db"],
  ["ro__drop", "db"],
  ["query", "db__ro"],
  ["query", "db--ro"],
])("a call to %s of %s gets that server's ticket, though another's name begins alike", (name, server) => {
  const tools = { db: ["query", "ro__drop"], db__ro: ["query"], "db--ro": ["query"] };
  const all = Object.entries(tools).map(([prefix, realNames]) => {
    const offer = { tools: () => ({ realNames }) };
    return { name: prefix, rules: { prefix, hostPrefix: `${prefix}__` }, catalog: { offerFor: () => offer } };
  });
  const facade = { url: "http://127.0.0.1:1/clawspan/facade/x" };
  const entries = { db: facade, db__ro: facade, "db--ro": facade };
  const tickets = new Tickets(serversOf(all), { entries }, { of: () => ({ person: OWNER }) });
  const turn = { runId: "owner", toolCallId: "1" };
  const issued = tickets.redeem({ name, arguments: tickets.issue(`${server}__${name}`, {}, turn) });
  tickets.announce(`mcp__${server}__${name}`, {}, turn);
  const announced = tickets.redeem({ name, _meta: { callId: "1" } }, server);
  expect([issued?.server, announced?.server]).toEqual([server, server]);
});
