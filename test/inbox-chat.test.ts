import { afterEach, describe, expect, vi } from "vitest";
import { answerItem } from "../src/commands/inbox.ts";
import { runCommand } from "../src/commands/run.ts";
import { ConfigLoader } from "../src/config/loader.ts";
import { ownerChatsIn, whyOwnerIsUnreachable } from "../src/config/owner-chats.ts";
import { SIGNED_IN } from "../src/hub/calls/incidents.ts";
import { PREFIXED } from "../src/hub/catalog/naming.ts";
import { Hub } from "../src/hub/hub.ts";
import { View } from "../src/hub/view.ts";
import { LIMITS } from "../src/limits.ts";
import { InboxChat } from "../src/openclaw/chat/inbox-chat.ts";
import { wordsIn } from "../src/words.ts";
import { until } from "./support/basics.ts";
import { talkative, test } from "./support/test.ts";

const OWNER = { channel: "telegram", id: "101" };
const MINUTE = 60_000;
const QUIET = { info() {}, warn() {} };

afterEach(() => vi.useRealTimers());

/** A real hub, whose chat messages end up in `sent`. */
async function start(home) {
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true });
  const servers = { shop: { ...talkative(home), approval: { ticket: "ask" } } };
  home.configure(servers);
  const paths = { home: home.file("state"), dotenv: home.dotenv, config: home.config };
  const openHub = async () => home.keep(await Hub.open(new ConfigLoader(paths), QUIET));
  const world = { sent: [], edits: [], tries: 0, down: new Set(), owners: [OWNER], openHub, servers };
  const messenger = {
    slash: "/mcp",
    chatsOf: (sender) => (sender ? [{ channel: "telegram", id: sender.split(":")[1] }] : world.owners),
    isOwner: (chat) => chat.channel === "webchat" || world.owners.some(({ id }) => id === chat.id),
    async send(chat, { text, buttons = [] }) {
      world.tries++;
      if (world.down.has(chat.id)) throw new Error("the network is down");
      return `${world.sent.push({ id: `${world.sent.length + 1}`, to: chat.id, text, buttons })}`;
    },
  };
  let read = 0;
  let posted = 0;
  const callerWith = (more) => ({ session: world.hub.sessions.open({ token: "chat" }), ...more });
  Object.assign(world, {
    async restart() {
      await world.chat?.stop();
      await world.hub?.close();
      world.hub = await openHub();
      world.hub.stayCurrent("gateway");
      world.chat = new InboxChat(world.hub, messenger);
      world.chat.start();
    },
    /** The messages since the last look, once `ms` have passed. */
    async news(ms = 0) {
      vi.setSystemTime(Date.now() + ms);
      await world.chat.catchUp();
      const fresh = world.sent.slice(read);
      read = world.sent.length;
      return fresh;
    },
    texts: async (ms) => (await world.news(ms)).map(({ text }) => text.replaceAll("```", "").trim()),
    /** Resolves to the inbox item of a call that waits. */
    async call(name, args) {
      const known = world.hub.inbox.withTopicStart("").length;
      const request = { method: "tools/call", params: { name: `shop__${name}`, arguments: args } };
      new View(world.hub, PREFIXED).start(request, callerWith({ holder: "cron:1", label: "the job Nightly" }));
      return until(() => world.hub.inbox.withTopicStart("")[known]);
    },
    order: (ticket) => world.call("ticket", { ticket, record: home.file("ran") }),
    form: (properties) => {
      const params = { message: "Which?", requestedSchema: { type: "object", properties } };
      return world.call("ask", { requests: [{ method: "elicitation/create", params }] });
    },
    async post(draft, { inbox } = world.hub) {
      const id = `item${++posted}`;
      const common = { id, kind: "outage", server: "shop", topic: id, params: { message: "It is down." } };
      await inbox.write(() => inbox.post({ ...common, ...draft }));
      return id;
    },
    change: (id, patch) => world.hub.inbox.write(() => world.hub.inbox.change(id, () => patch)),
    end: (id, ending) => world.change(id, { status: "closed", ending }),
    closed: (id) => until(() => world.hub.inbox.get(id).status === "closed"),
    press: (message, label, more) =>
      world.chat.press({
        ...{ channel: "telegram", senderId: OWNER.id, isDirect: true, messageId: message.id },
        value: message.buttons.find((button) => button.label === label).value,
        replace: async (text) => world.edits.push(text),
        ...more,
      }),
    command: (name, args, options) =>
      runCommand({ hub: world.hub, caller: callerWith(), face: "chat", fleeting: false }, name, args, options),
    answer: (id, words, chat = OWNER) =>
      world.chat.answering(id, chat, (options) => world.command("answer", [id, ...wordsIn(words)], options)),
  });
  await world.restart();
  home.keep({ close: () => world.chat.stop() });
  return world;
}

const labels = ({ buttons }) => buttons.map(({ label }) => label);
const APPROVAL = { kind: "approval", subject: "pay", caller: "Ada", params: { message: "Allow the tool?" } };

describe("a held call", () => {
  test("is sent once, and its button runs it once, across restarts", async ({ home }) => {
    const world = await start(home);
    const { id } = await world.order("tea");
    const [message] = await world.news();
    expect(message.text).toMatch(/The job Nightly wants to run ticket of shop, just now.*"tea"/s);
    expect(message.text).toContain(`\`/mcp answer ${id}\``);
    await world.restart();
    expect(await world.news()).toEqual([]);
    await Promise.all([world.press(message, "Allow once"), world.press(message, "Allow once")]);
    await world.closed(id);
    expect(world.edits[0]).toMatch(/"tea".*Allow once\.$/s);
    expect((await world.texts()).map((text) => /answered already|It ran: tea/.exec(text)[0]).sort()).toEqual([
      "It ran: tea",
      "answered already",
    ]);
    await world.restart();
    expect(await world.news()).toEqual([]);
    expect(home.lines("ran")).toEqual(["tea"]);
  });

  test("is not answered by a guest, a copied button or a guessed one", async ({ home }) => {
    const world = await start(home);
    const { id } = await world.order("tea");
    const [message] = await world.news();
    await world.press(message, "Allow once", { senderId: "202" });
    expect(await world.news()).toEqual([]);
    for (const forged of [{ messageId: "99" }, { isDirect: false }, { channel: "slack" }, { value: `${id}.guess.0` }]) {
      await world.press(message, "Allow once", forged);
      expect(await world.texts()).toEqual([expect.stringContaining("Nothing was done")]);
    }
    expect(world.hub.inbox.get(id).status).toBe("open");
    expect(world.edits).toEqual([]);
  });

  test("is not allowed from a message that lacks its warning", async ({ home }) => {
    const world = await start(home);
    const { id } = await world.order("tea");
    const [plain] = await world.news();
    await world.change(id, { warning: "The cart is gone." });
    const [warned] = await world.news();
    expect(warned.text).toContain("Warning: The cart is gone.");
    await world.press(plain, "Allow once");
    expect(world.hub.inbox.get(id).status).toBe("open");
    expect((await world.texts())[0]).toContain("The cart is gone. Answer again");
    await world.press(warned, "Allow once");
    await world.closed(id);
    expect(home.lines("ran")).toEqual(["tea"]);
  });

  test("is not allowed in words until a chat has shown its warning", async ({ home }) => {
    const world = await start(home);
    world.down.add(OWNER.id);
    const { id } = await world.order("tea");
    await world.change(id, { warning: "The cart is gone." });
    await expect(world.answer(id, "once")).rejects.toThrow("The cart is gone.");
    expect((await world.answer(id, "once")).text).toContain("It ran: tea");
  });

  test("has its outcome told once where it was answered, and other chats hear of the answer", async ({ home }) => {
    const world = await start(home);
    const [here, there, console] = [await world.order("a"), await world.order("b"), await world.order("c")];
    await world.news();
    expect((await world.answer(here.id, "once")).text).toContain("It ran: a");
    expect(await world.news()).toEqual([]);
    await world.answer(there.id, "deny", { channel: "webchat", id: "main" });
    expect(await world.news()).toMatchObject([{ to: "101", text: expect.stringContaining("Answered in chat: Deny") }]);
    await answerItem(world.hub, console.id, { action: "decline" }, "in the console");
    await world.closed(console.id);
    expect(await world.texts()).toEqual([expect.stringContaining("Answered in the console: Deny")]);
  });

  test("that expires or is withdrawn is said to", async ({ home }) => {
    const world = await start(home);
    const old = await world.order("old");
    await world.news();
    await world.news(LIMITS.inboxMs + 1000);
    world.hub.inbox.changes.announce();
    await world.closed(old.id);
    expect(await world.texts()).toEqual([expect.stringContaining(`(${old.id}).\nIt no longer waits. It did not run`)]);
    const { id } = await world.order("new");
    await world.news();
    home.configure({});
    await world.closed(id);
    expect(await world.texts()).toEqual([expect.stringContaining(`(${id}).\nIt no longer waits. It did not run`)]);
  });

  test("that is too long for its message can only be denied there", async ({ home }) => {
    const world = await start(home);
    const { id } = await world.order(`${"x".repeat(LIMITS.chatQuestionChars)}END`);
    const [cut] = await world.news();
    expect([labels(cut), cut.text.includes("END")]).toEqual([["Deny"], false]);
    await world.chat.show(world.hub.inbox.get(id), OWNER);
    const [whole] = await world.news();
    expect([labels(whole).length, whole.text.includes("END")]).toEqual([3, true]);
  });
});

test("the reply beside a proposal's buttons says that it waits", async ({ home }) => {
  const world = await start(home);
  const { item } = await world.command("add", ["notes", "http://127.0.0.1:1/mcp"], {});
  expect(await world.chat.show(world.hub.inbox.get(item), OWNER)).toBe("Nothing is added until you answer.");
});

test("a form of one choice has buttons, and any form takes quoted words", async ({ home }) => {
  const world = await start(home);
  const choice = await world.form({ sure: { type: "boolean", default: false } });
  const [message] = await world.news();
  expect(labels(message)).toEqual(["Yes", "No (default)", "Decline"]);
  await world.press(message, "Yes");
  await world.closed(choice.id);
  expect(await world.texts()).toEqual([expect.stringContaining('{"sure":true}')]);

  const text = { type: "string" };
  const { id } = await world.form({ a: text, b: text, c: text, d: { ...text, default: "x" }, n: { type: "integer" } });
  expect((await world.news()).map(labels)).toEqual([["Decline"]]);
  await expect(world.answer(id, "n=2.5")).rejects.toThrow("whole number");
  const { text: reply } = await world.answer(id, `a=“Ada L” b="it's so" c=‘Tom’s cat’ d= n=2`);
  expect(reply).toContain(`{"a":"Ada L","b":"it's so","c":"Tom’s cat","n":2}`);
});

test("another hub's item is sent, and so is one that is no longer asked in place", async ({ home }) => {
  const world = await start(home);
  await world.post(APPROVAL, await world.openHub());
  await until(() => world.sent.length === 1);
  const [moved, answered] = [0, 1].map(() => world.post({ ...APPROVAL, inPlace: true }));
  await world.end(await answered, "It ran.");
  expect(await world.news()).toHaveLength(1);
  await world.change(await moved, { inPlace: false });
  expect(await world.texts()).toEqual([expect.stringContaining(await moved)]);
});

test("a failed send is tried again after longer and longer pauses, or in the owner's next chat", async ({ home }) => {
  const world = await start(home);
  world.down.add(OWNER.id);
  await world.post(APPROVAL);
  await world.news();
  const tries = [];
  for (let step = 0; step < 3; step++) await world.news(6000).then(() => tries.push(world.tries));
  expect(tries).toEqual([2, 2, 3]);
  expect(world.chat.complaints).toEqual([expect.stringMatching(/telegram:101.*the network is down/)]);
  world.down.clear();
  expect(await world.texts(5 * MINUTE)).toEqual([expect.stringContaining("5 minutes ago")]);
  expect(world.chat.complaints).toEqual([]);

  world.down.add(OWNER.id);
  world.owners.push({ channel: "signal", id: "+1" });
  await world.post(APPROVAL);
  expect(await world.news()).toMatchObject([{ to: "+1", buttons: [] }]);
});

test("when the owner changes, the new one is sent what waits, and the old one can do and hear no more", async ({
  home,
}) => {
  const world = await start(home);
  const id = await world.post(APPROVAL);
  const [old] = await world.news();
  world.owners = [{ channel: "telegram", id: "303" }];
  await world.press(old, "Allow once");
  const [fresh, ...more] = await world.news();
  expect([fresh.to, more]).toEqual(["303", []]);
  await world.press(fresh, "Deny", { senderId: "303" });
  await world.end(id, "It did not run.");
  expect(await world.news()).toMatchObject([{ to: "303", text: expect.stringContaining("Deny. It did not run.") }]);
});

describe("incidents", () => {
  test("a server that a call needed is down, and is back", async ({ home }) => {
    const world = await start(home);
    await world.command("connect", ["shop"]);
    home.configure({ shop: { ...world.servers.shop, cwd: home.file("gone") } });
    await world.hub.config.reload();
    const { id } = await world.call("echo", {});
    expect(await world.texts()).toEqual([expect.stringMatching(/The server shop.*the job Nightly needed it/s)]);
    home.configure(world.servers);
    await world.command("connect", ["shop"]);
    await world.closed(id);
    expect(await world.texts()).toEqual(["The server shop: It is back."]);
  });

  test("a sender hears of their own sign-in, but not twice when their command ends it", async ({ home }) => {
    const world = await start(home);
    const lapse = { kind: "sign-in", sender: "telegram:202" };
    const id = await world.post(lapse);
    expect(await world.news()).toMatchObject([{ to: "202", buttons: [] }]);
    await world.chat.signingIn("shop", lapse.sender, { channel: "telegram", id: "202" }, async () => {
      await world.end(id, SIGNED_IN.again);
      await world.chat.catchUp();
      return { data: { signedIn: true } };
    });
    expect(await world.news()).toEqual([]);
    await world.post({ ...lapse, status: "closed", ending: SIGNED_IN.first });
    expect(await world.news()).toMatchObject([{ to: "202", text: expect.stringContaining("is complete") }]);
  });

  test("a server that goes down and up all day is told of twice, and again when it stays down", async ({ home }) => {
    const world = await start(home);
    for (let round = 0; round < 100; round++) {
      const id = await world.post({ topic: "outage shop" });
      await world.news();
      await world.news(4 * MINUTE);
      await world.end(id, "It is back.");
      await world.news(6 * MINUTE);
    }
    expect(world.sent).toHaveLength(4);
    await world.post({ topic: "outage shop" });
    expect(await world.texts(6 * MINUTE)).toEqual([expect.stringContaining("It is down")]);
  });
});

describe("a flood", () => {
  test("becomes one summary, from which each item can still be answered", async ({ home }) => {
    const world = await start(home);
    const items = [];
    for (let n = 0; n < 12; n++) items.push(await world.order(`t${n}`));
    expect(await world.news()).toHaveLength(LIMITS.chatFlood.items);
    expect(await world.texts(LIMITS.summaryWaitMs)).toEqual([expect.stringMatching(/7 times.*\/mcp inbox/s)]);
    const late = await world.order("late");
    await world.restart();
    expect(await world.news(MINUTE)).toEqual([]);
    expect(await world.texts(LIMITS.chatFlood.ms)).toEqual([expect.stringContaining(late.id)]);

    const { id } = items.at(-1);
    expect((await world.command("inbox", [])).text).toContain(id);
    await world.chat.show(world.hub.inbox.get(id), OWNER);
    await world.press((await world.news())[0], "Allow once");
    await world.closed(id);
    expect(await world.texts()).toEqual([expect.stringContaining("It ran: t11")]);
  });

  test("is not made of items that the owner answers as they come", async ({ home }) => {
    const world = await start(home);
    for (let n = 0; n < LIMITS.chatFlood.items + 2; n++) {
      const { id } = await world.order(`t${n}`);
      await world.press((await world.news()).at(-1), "Deny");
      await world.closed(id);
    }
    expect(world.edits).toHaveLength(LIMITS.chatFlood.items + 2);
  });

  test("is not made of sign-ins that the owner has completed", async ({ home }) => {
    const world = await start(home);
    for (let n = 0; n < LIMITS.chatFlood.items; n++) {
      const id = await world.post({ kind: "sign-in" });
      await world.news();
      await world.end(id, n % 2 ? SIGNED_IN.first : SIGNED_IN.again);
      await world.news();
    }
    await world.order("tea");
    expect((await world.news()).map(labels)).toEqual([["Allow once", "Allow always", "Deny"]]);
  });
});

test("the owner's chats are the people in ownerAllowFrom, and never a group", () => {
  const channels = { defaults: {}, telegram: { allowFrom: ["7"] }, slack: {}, matrix: {}, discord: { enabled: false } };
  const host = (...ownerAllowFrom) => ({ channels, commands: { ownerAllowFrom } });
  const chats = (...entries) => ownerChatsIn(host(...entries)).map(({ channel, id }) => `${channel} ${id}`);
  expect(chats("Telegram:1", "slack:U1", "matrix:@a:b.test")).toEqual(["telegram 1", "slack U1", "matrix @a:b.test"]);
  expect(chats(5)[0]).toBe("telegram 5");
  const nobody = ["*", "telegram:-100", "telegram:@news", "slack:C1", "matrix:!room:b", "discord:1", "accessGroup:a"];
  expect(chats(...nobody)).toEqual([]);
  expect(whyOwnerIsUnreachable(host(...nobody))).toContain("commands.ownerAllowFrom");
  expect([host("telegram:1"), {}].map(whyOwnerIsUnreachable)).toEqual([undefined, undefined]);
});
