import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fixture, processes, save } from "../support/basics.ts";
import { startTelegram } from "../support/telegram.ts";
import { calls, sharedGateway, unwrap } from "./shared.ts";

const [OWNER, GUEST, GROUP] = [101, 202, -1001];
const mark = randomUUID();
const servers = {
  notes: fixture({}, mark),
  personal: { ...fixture(), sharing: "sender" },
  team: { ...fixture(), sharing: "agent" },
  broken: { command: "no-such-program" },
};

const telegram = await startTelegram();
afterAll(telegram.close);
const gateway = await sharedGateway(
  {
    channels: { telegram: telegram.channel(OWNER, GUEST) },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`], allowFrom: { telegram: [`${OWNER}`, `${GUEST}`] } },
  },
  (gateway) => {
    save(gateway.ownFile, { servers: { ...servers, invalid: { comand: "node" } } });
    gateway.edit((config) => {
      config.plugins.allow.push("telegram");
      config.agents.entries = { main: { default: true }, other: { workspace: join(gateway.home, "other") } };
    });
  },
);
beforeAll(() => Promise.all([telegram.ready(), gateway.hasEntries(...Object.keys(servers))]));

async function callAs(user, chat, step) {
  const { prompt, played } = gateway.model.script(step);
  await telegram.message(chat, /Done/, telegram.send(user, prompt, chat));
  return unwrap((await played).results[0]);
}

test("anyone who may give commands sees servers and tools, but only the owner sees errors", async () => {
  const seenByGuest = await telegram.say(GUEST, "/mcp servers");
  expect(seenByGuest).toMatch(/broken: failed.*notes: \w+, \d+ tools/s);
  expect(seenByGuest).not.toContain("no-such-program");
  expect(await telegram.say(OWNER, "/mcp Servers")).toContain("no-such-program");
  expect(await telegram.say(GUEST, "/mcp tools broken")).not.toContain("no-such-program");
  expect(await telegram.say(GUEST, "/mcp tools invalid")).toContain("The owner can see why");
  expect(await telegram.say(GUEST, "/clawspan tools notes")).toContain("• notes__echo");
  expect(await telegram.say(GUEST, "/mcp tools ntoes")).toContain('Did you mean "notes"?');
  expect(await telegram.say(GUEST, "/mcp call notes__echo")).toContain("/mcp connect <server>");
});

test("only the owner can connect and disconnect, in a direct chat or a group", async () => {
  await expect.poll(() => processes(mark)).toEqual([]);
  for (const chat of [undefined, GROUP]) {
    expect(await telegram.say(GUEST, "/mcp connect notes", chat)).toContain("Only the owner");
    expect(processes(mark)).toEqual([]);
    expect(await telegram.say(OWNER, "/mcp connect notes", chat)).toContain("notes is connected");
    expect(await telegram.say(GUEST, "/mcp disconnect notes", chat)).toContain("Only the owner");
    expect(processes(mark)).toHaveLength(1);
    expect(await telegram.say(OWNER, "/mcp disconnect notes", chat)).toContain("ended 1 connection");
    expect(processes(mark)).toEqual([]);
  }
});

test("in web chat, the owner is a client with the admin scope", async () => {
  const writer = await gateway.connect({ scopes: ["operator.read", "operator.write"] });
  const listening = gateway.say("/mcp connect notes", "web", writer);
  expect(await listening.finally(() => writer.stop())).toContain("Only the owner");
  expect(await gateway.say("/mcp connect notes")).toContain("notes is connected");
});

test("sharing by sender follows a person across chats, and parts two people in one session", async () => {
  const count = ["personal__count"];
  expect(await callAs(OWNER, OWNER, count)).toBe("1");
  expect(await callAs(GUEST, GUEST, count)).toBe("1");
  expect(await callAs(OWNER, GROUP, count)).toBe("2");
  expect(await callAs(OWNER, GROUP, count)).toBe("3");
  expect(await callAs(GUEST, GROUP, count)).toBe("2");
  // Direct chats share the main session, and a turn there from web chat is not the last Telegram sender's.
  expect(await calls(gateway, "main", count)).toEqual(["1"]);
});

test("sharing by agent joins one agent's sessions, and no others", async () => {
  const count = (session) => calls(gateway, session, ["team__count"]);
  expect([await count("x"), await count("y"), await count("agent:other:x")].flat()).toEqual(["1", "2", "1"]);
});

test("a server gets the model's arguments and nothing of ours, and a made-up ticket is worth nothing", async () => {
  const seen = JSON.parse(await callAs(GUEST, GUEST, ["personal__inspect", { zip: "01234" }]));
  expect(seen.args).toEqual({ zip: "01234" });
  const [plain] = await calls(gateway, "x", ["notes__inspect", { __clawspan: "made-up" }]);
  expect(JSON.parse(plain).args).toEqual({});
});

test("a press on a Telegram button reaches the gateway", async () => {
  const menu = await telegram.message(OWNER, ({ buttons }) => buttons.length > 0, telegram.send(OWNER, "/verbose"));
  telegram.press(OWNER, menu, "off");
  expect((await telegram.message(OWNER, /verbose/i, menu.id)).text).toMatch(/disabled|off/);
});
