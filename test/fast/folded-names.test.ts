import { expect, test } from "vitest";
import { lookalikesIn } from "../../src/commands/diagnosis/lookalikes.ts";
import { hostPrefixes, isDenied } from "../../src/config/host-names.ts";
import { serverOfTool, toolNames } from "../../src/openclaw/facades/tool-names.ts";
import { toolsAllowFor } from "../../src/openclaw/turns/hidden-servers.ts";
import { Tickets } from "../../src/openclaw/turns/tickets.ts";

const FACADE = { url: "http://127.0.0.1:1/clawspan/facade/x" };
const entries = { "a.b": FACADE, "a-b": FACADE, other: FACADE };

function serversWith(hidden) {
  const offer = { tools: () => ({ realNames: ["query"] }) };
  const all = ["a-b", "a.b", "other"].map((name) => ({
    name,
    config: { agents: name === hidden ? ["work"] : undefined },
    rules: { prefix: name, hostPrefix: hostPrefixes(entries).get(name) },
    catalog: { offerFor: () => offer },
  }));
  return { all };
}

test("keys that fold together are numbered in their order, less those that are off", () => {
  const long = "x".repeat(30);
  const given = { "a b": { enabled: false }, "a.b": {}, "A-b": {}, [`${long}1`]: {}, [`${long}2`]: {} };
  expect([...hostPrefixes(given).values()]).toEqual(["a-b__", "a-b__", "A-b-2__", `${long}__`, `${long.slice(2)}-2__`]);
});

test.each([
  ["a.b", "a-b__query", "a-b-2__query"],
  ["a-b", "a-b-2__query", "a-b__query"],
])("the tools of %s are told from those of its twin", (server, own, twins) => {
  const patterns = toolsAllowFor(serversWith(server), { config: {}, entries }, { agentId: "main", trace: {} });
  expect([own, twins].filter((name) => isDenied(patterns, [name]))).toEqual([twins]);

  const found = serverOfTool(serversWith().all, own);
  expect([found.name, toolNames(found)]).toEqual([server, [own]]);

  const tickets = new Tickets(serversWith(), { entries }, { of: () => ({ person: {} }) });
  expect(tickets.redeem({ arguments: tickets.issue(own, {}, { runId: "1" }) })?.server).toBe(server);
  const read = tickets.issue(own.replace("query", "resources_read"), { uri: "x:y" }, { runId: "1" });
  expect(tickets.redeem({ uri: read.uri })?.server).toBe(server);
});

test("no ticket is given where the twin is a server that OpenClaw reaches directly", () => {
  const tickets = new Tickets(serversWith(), { entries: { ...entries, "a-b": { command: "x" } } }, {});
  expect(["a-b__query", "a-b-2__query"].map((name) => tickets.issue(name, {}, {}))).toEqual([undefined, undefined]);
});

test("the owner is told of twins, and how to part them", () => {
  expect(lookalikesIn(serversWith().all, entries)).toEqual([
    expect.stringMatching(/"a-b" from "a\.b".*clawspan set a-b toolPrefix=/),
    expect.stringMatching(/"a\.b" from "a-b".*clawspan set a\.b toolPrefix=/),
  ]);
});
