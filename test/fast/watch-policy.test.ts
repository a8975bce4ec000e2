import { expect, test } from "vitest";
import { bearingOn, isStillAllowed, isUnopposed } from "../../src/openclaw/turns/watch-policy.ts";

const watched = { entry: "files", id: "files__read", name: "read" };
const person = { account: { messageProvider: "telegram", senderId: "7" } };
const [DIRECT, GROUP] = ["agent:main:main", "agent:main:telegram:group:-5"];
const deny = { deny: ["files__*"] };
const agent = (main) => ({ agents: { entries: { main } } });
const telegram = (settings) => ({ channels: { telegram: settings } });
const entry = (files) => ({ mcp: { servers: { files } } });
const minimal = { tools: { profile: "minimal", alsoAllow: ["bundle-mcp"] } };
const sandboxed = (tools) => ({ agents: { defaults: { sandbox: { mode: "all" } } }, tools: { sandbox: { tools } } });

function goesOn(before, config, sessionKey = DIRECT, overrides = undefined) {
  const origin = { sessionKey, agentId: "main", person, route: { channel: "telegram" } };
  const host = { config, toolOverrides: () => overrides };
  return isStillAllowed(host, watched, origin, bearingOn(watched, origin, before));
}

test.for([
  ["everyone's deny list", {}, { tools: deny }],
  ["a denial of all MCP tools", {}, { tools: { deny: ["bundle-mcp"] } }],
  ["a denial of watching", {}, { tools: { deny: ["clawspan_watch"] } }],
  ["an allow list", {}, { tools: { allow: ["exec"] } }],
  ["a profile", {}, { tools: { profile: "minimal" } }],
  ["the agent's deny list", {}, agent({ tools: deny })],
  ["the agent's removal", agent({}), { agents: { entries: { other: {} } } }],
  ["the sender's rules", {}, { tools: { toolsBySender: { "id:7": deny } } }],
  [
    "the end of the sender's exception",
    { tools: { toolsBySender: { "id:7": {}, "*": deny } } },
    { tools: { toolsBySender: { "*": deny } } },
  ],
  ["the sender's removal", telegram({ allowFrom: ["7", "8"] }), telegram({ allowFrom: ["77", "8"] })],
  ["its group's switch", telegram({}), telegram({ groups: { "-5": { enabled: false } } }), GROUP],
  ["its channel's switch", telegram({}), telegram({ enabled: false })],
  ["the group's rules", telegram({}), telegram({ groups: { "-5": { tools: deny } } }), GROUP],
  [
    "the end of the group's exception",
    telegram({ groups: { "-5": { tools: {} }, "*": { tools: deny } } }),
    telegram({ groups: { "*": { tools: deny } } }),
    GROUP,
  ],
  ["the end of an exception from a profile", minimal, { tools: { profile: "minimal" } }],
  ["an agent's own exceptions", minimal, { ...minimal, ...agent({ tools: { alsoAllow: ["exec"] } }) }],
  ["a sandbox", {}, sandboxed({})],
  ["the end of a sandbox's list", sandboxed({ allow: ["bundle-mcp"] }), sandboxed({})],
  ["its entry's switch", {}, entry({ enabled: false })],
  ["its entry's filter", {}, entry({ toolFilter: { exclude: ["re*"] } })],
  ["the session's switch", {}, {}, DIRECT, { mcpToolsDeny: { files: ["read"] } }],
])("a watch is stopped by %s", ([, ...edit]) => expect(goesOn(...edit)).toBe(false));

test.for([
  ["a denial of another tool", {}, { tools: { deny: ["files__write"] } }],
  ["an allow list that has it", {}, { tools: { allow: ["files__*"] } }],
  ["another group's switch", telegram({}), telegram({ groups: { "-6": { enabled: false } } }), GROUP],
  ["another sender's rules", {}, { tools: { toolsBySender: { "id:8": deny } } }],
  ["another agent's rules", agent({}), { agents: { entries: { main: {}, other: { tools: deny } } } }],
  ["a group's rules, in a direct chat", telegram({}), telegram({ groups: { "*": { tools: deny } } })],
  ["an edit beside a rule that did not apply", minimal, { tools: { ...minimal.tools, deny: ["exec"] } }],
])("a watch outlasts %s", ([, ...edit]) => expect(goesOn(...edit)).toBe(true));

test.for([
  ["no rule", {}, true],
  ["a sender who was paired, and is in no list", telegram({ dmPolicy: "pairing" }), true],
  ["another sender's rules", { tools: { toolsBySender: { "id:8": deny } } }, true],
  ["the sender's rules", { tools: { toolsBySender: { "id:7": deny } } }, false],
  ["the agent's deny list", agent({ tools: deny }), false],
  ["the entry's filter", entry({ toolFilter: { exclude: ["read"] } }), false],
])("whether a harness's turn is told of a tool, with %s", ([, config, isTold]) => {
  const host = { config, toolOverrides: () => undefined };
  expect(isUnopposed(host, { ...watched, isCall: true }, { sessionKey: DIRECT, agentId: "main", person })).toBe(isTold);
});
