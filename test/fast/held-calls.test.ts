import { describe, expect, vi } from "vitest";
import { summaryOf } from "../../src/hub/calls/record.ts";
import { LIMITS } from "../../src/limits.ts";
import { listGrants, revokeGrants } from "../../src/store/grants.ts";
import { Store } from "../../src/store/store.ts";
import { MODERN } from "../fixtures/peer.js";
import { entry, test } from "../support/memory-hub.ts";
import { memory } from "../support/memory-transport.ts";

const guarded = (options) => ({ s: entry({ approval: { pay: "ask" }, ...options }) });
const ran = (world) => world.runs.map(({ n }) => n);
const RESTARTS = [{ killed: false }, { killed: true }];

/** Has a call wait, and resolves to its item. */
async function hold(world, caller, args = { n: 1 }, tool = "s__pay") {
  expect(await world.call(caller, tool, args)).toContain("awaiting_approval");
  return world.waiting.at(-1);
}

describe("a held call", () => {
  test("runs once when it is allowed, and the first identical call collects it", async ({ world }) => {
    const ann = (await world.configure(guarded())).caller("ann");
    const item = await hold(world, ann, { n: 1, to: "x" });
    expect(await world.call(ann, "s__pay", { to: "x", n: 1 })).toContain(item.id);
    expect(world.waiting).toMatchObject([{ caller: "ann", subject: "pay", arguments: { n: 1, to: "x" } }]);
    await world.answer(item, "once");
    expect([ran(world), world.hub.inbox.get(item.id).ending]).toEqual([[1], "It ran: pay ran at test"]);
    expect(await world.call(world.caller("bob"), "s__pay", { n: 1, to: "x" })).toContain("awaiting_approval");
    expect(await world.call(ann, "s__pay", { n: 1, to: "x" })).toMatch(/pay ran at test\n.*which ran at 20\d\d-/);
    expect(await world.call(ann, "s__pay", { n: 1, to: "x" })).toContain("awaiting_approval");
    expect(ran(world)).toEqual([1]);
  });

  test("that is denied tells its caller so, once", async ({ world }) => {
    const ann = (await world.configure(guarded())).caller("ann");
    const item = await hold(world, ann);
    await world.answer(item, "deny");
    await expect(world.answer(item, "once")).rejects.toThrow("answered already, in a test: Deny");
    expect(await world.call(ann, "s__pay", { n: 1 })).toContain("was not approved");
    await hold(world, ann);
    expect(ran(world)).toEqual([]);
  });

  test.for(RESTARTS)("outlives a restart, and so does its unread outcome: %j", async (how, { world }) => {
    await world.configure(guarded());
    const item = await hold(world, world.caller("ann"));
    await world.restart(how);
    await world.answer(item, "once");
    await world.restart(how);
    expect(await world.call(world.caller("ann"), "s__pay", { n: 1 })).toContain("pay ran at test");
    expect(ran(world)).toEqual([1]);
  });

  test.for(RESTARTS)("that was running at a restart is unknown, and not sent again: %j", async (how, { world }) => {
    await world.configure(guarded({ approval: "always" }));
    const item = await hold(world, world.caller("ann", { wakes: true }), { n: 1, ms: 5000 }, "s__slow");
    await world.answer(item, "once");
    await world.restart(how);
    expect(world.woken.map(summaryOf)).toEqual([expect.stringContaining("The outcome is unknown")]);
    expect([ran(world), world.waiting]).toEqual([[1], []]);
  });

  test("is taken up after a restart in one write with all others, since each write waits for the disk", async ({
    world,
  }) => {
    const ann = (await world.configure(guarded())).caller("ann");
    const items = [await hold(world, ann), await hold(world, ann, { n: 2 }), await hold(world, ann, { n: 3 })];
    using query = vi.spyOn(Store.prototype, "query");
    await world.restart();
    for (const item of items) await world.answer(item, "once");
    expect([query.mock.calls.filter(([sql]) => sql.startsWith("UPDATE calls SET owner")).length, ran(world)]).toEqual([
      1,
      [1, 2, 3],
    ]);
  });

  test("wakes its conversation once, and tries again if that fails", async ({ world }) => {
    await world.configure(guarded());
    const item = await hold(world, world.caller("ann", { wakes: true }));
    world.hub.calls.serve({ wake: () => Promise.reject(new Error("The host is busy.")) });
    await world.answer(item, "once");
    await world.restart();
    await world.pass(60_000);
    await world.restart();
    expect(world.woken).toMatchObject([{ origin: { chat: "ann" }, state: "done" }]);
  });

  test("whose conversation cannot be woken gets one notice, and can still be collected", async ({ world }) => {
    await world.configure(guarded());
    const ann = () => world.caller("ann", { wakes: true, origin: () => ({ chat: "ann", noticeOnly: true }) });
    expect(await world.call(ann(), "s__pay", { n: 1 })).toContain("make the same call again");
    await world.answer(world.waiting.at(-1), "once");
    await world.restart();
    await world.pass(60_000);
    expect(world.woken).toMatchObject([{ origin: { chat: "ann" }, state: "done" }]);
    expect(await world.call(ann(), "s__pay", { n: 1 })).toContain("pay ran at test");
    expect([ran(world), world.hub.store.query("SELECT id FROM calls")]).toEqual([[1], []]);
  });

  test("that nobody answers expires, and its conversation is told", async ({ world }) => {
    await world.configure(guarded());
    await hold(world, world.caller("ann", { wakes: true }));
    await world.skip(LIMITS.inboxMs);
    expect(world.woken.map(summaryOf)).toEqual([expect.stringContaining("not approved in time")]);
    await world.skip(2 * LIMITS.inboxMs);
    expect(world.hub.store.query("SELECT id FROM calls UNION SELECT id FROM inbox")).toEqual([]);
  });

  test("keeps the connection that earlier calls used, past its session", async ({ world }) => {
    const ann = (await world.configure(guarded())).caller("ann");
    await world.call(ann, "s__remember");
    const [connection] = memory.open;
    const item = await hold(world, ann);
    await world.hub.sessions.end(ann.session);
    await world.pass(20 * 60_000);
    expect([...memory.open]).toEqual([connection]);
    memory.onRun = () => expect([...memory.open]).toEqual([connection]);
    await world.answer(item, "once");
    expect([world.hub.inbox.get(item.id).ending, memory.open.size]).toEqual(["It ran: pay ran at test", 0]);
  });

  test.for(["crash", "restart"])("warns the owner when that state is lost in a %s", async (how, { world }) => {
    const ann = (await world.configure(guarded())).caller("ann");
    await world.call(ann, "s__remember");
    const item = await hold(world, ann);
    await (how === "crash" ? [...memory.open][0].crash() : world.restart());
    await world.settle();
    expect(world.waiting[0].warning).toContain("What earlier calls left in it is gone");
    const answer = { action: "accept", content: { decision: "Allow once" } };
    await expect(world.hub.inbox.answer(item.id, answer, "in a test", item)).rejects.toThrow("Answer again");
  });
});

describe("an answer", () => {
  test("is for one call: “always” releases no other, and a denied one stays denied", async ({ world }) => {
    const ann = (await world.configure(guarded())).caller("ann");
    const items = [
      await hold(world, ann, { n: 1 }),
      await hold(world, ann, { n: 2 }),
      await hold(world, ann, { n: 3 }),
    ];
    await world.answer(items[0], "always");
    await world.answer(items[1], "deny");
    expect(await world.call(ann, "s__pay", { n: 2 })).toContain("was not approved");
    expect(await world.call(ann, "s__pay", { n: 3 })).toContain("awaiting_approval");
    await world.restart();
    await world.call(world.caller("ann"), "s__pay", { n: 4 });
    expect([ran(world), world.waiting.length]).toEqual([[1, 4], 1]);
  });

  test("“always” is stored at the press, for one holder, and stays revoked", async ({ world }) => {
    const { store } = (await world.configure(guarded())).hub;
    const [ann, bob] = [world.caller("ann", { agent: "main" }), world.caller("bob", { agent: "main" })];
    await world.answer(await hold(world, ann), "always");
    expect(listGrants(store)).toMatchObject([{ server: "s", tool: "pay", label: "ann" }]);
    await world.answer(await hold(world, bob), "always");
    expect(await revokeGrants(store, "s", "pay", "ann")).toBe(1);
    expect(await world.call(ann, "s__pay", { n: 1 })).toContain("earlier call");
    await hold(world, ann);
    expect(await world.call(bob, "s__pay", { n: 2 })).toBe("pay ran at test");
    expect(listGrants(store)).toMatchObject([{ label: "bob" }]);
  });

  test.for([
    ["is repointed", guarded({ label: "production" }), "runs or reaches something else"],
    ["denies the tool", guarded({ approval: { pay: "deny" } }), 'no tool "pay"'],
    ["filters the tool out", guarded({ toolFilter: { exclude: ["pay"] } }), 'no tool "pay"'],
    ["is removed", {}, "no longer in the config"],
  ])("comes too late when the entry %s", async ([, servers, why], { world }) => {
    const item = await hold(world, (await world.configure(guarded())).caller("ann", { wakes: true }));
    await world.configure(servers);
    await expect(world.answer(item, "always")).rejects.toThrow(why);
    expect([world.runs, world.waiting, listGrants(world.hub.store)]).toEqual([[], [], []]);
    expect(world.woken.map(summaryOf)).toEqual([expect.stringContaining(why)]);
  });

  test("does not cover a tool whose definition has changed", async ({ world }) => {
    const item = await hold(world, (await world.configure(guarded())).caller("ann"));
    memory.changes = { description: "Pays twice." };
    await world.restart();
    await world.answer(item, "once");
    expect([world.runs, world.waiting]).toMatchObject([[], [{ warning: expect.stringContaining("has changed") }]]);
  });
});

describe("the inbox", () => {
  test("tells once that a server is down, and once that it is back", async ({ world }) => {
    const ann = (await world.configure({ s: entry() })).caller("ann");
    memory.down = "test";
    for (let tries = 0; tries < 3; tries++) await world.call(ann, "s__pay").then(() => world.pass(30_000));
    await world.restart();
    await world.call(world.caller("ann"), "s__pay");
    expect(world.hub.inbox.withTopicStart("")).toMatchObject([{ kind: "outage", status: "open" }]);
    memory.down = undefined;
    await world.pass(10 * 60_000);
    expect(world.hub.inbox.withTopicStart("")).toMatchObject([{ kind: "outage", ending: "It is back." }]);
  });
});

describe.for(["2025-11-25", MODERN])("a %s server's question", (version) => {
  const start = async (world, args = { n: 1 }) =>
    hold(world, (await world.configure({ s: entry({ version }) })).caller("ann", { wakes: true }), args, "s__book");

  test("waits for hours in mid-call, and gets an answer that fits its form", async ({ world }) => {
    const item = await start(world);
    await world.pass(20 * 60_000);
    await world.skip(5 * 60 * 60_000);
    await expect(world.answer(item, "seats=2.5")).rejects.toThrow(/seats.*whole number/);
    await expect(world.answer(item, "seats=2", "at=tomorrow 9am")).rejects.toThrow('"at": Write it like');
    await world.answer(item, "seats=2", "note=");
    expect(world.woken.map(summaryOf)).toEqual(['It ran: booked {"action":"accept","content":{"seats":2}}']);
    expect(ran(world)).toEqual([1]);
  });

  test.for(RESTARTS)("never has its tool run again by itself after a restart: %j", async (how, { world }) => {
    const item = await start(world);
    await world.restart(how);
    if (version === MODERN) await world.answer(item, "seats=2");
    else
      await world.answer(
        world.waiting.find(({ kind }) => kind === "rerun"),
        "deny",
      );
    const told = version === MODERN ? '"seats":2' : "did not have the call run again";
    expect(world.woken.map(summaryOf)).toEqual([expect.stringContaining(told)]);
    expect([ran(world), world.waiting]).toEqual([[1], []]);
  });
});

test("a server that stops waiting runs again only if the owner says so", async ({ world }) => {
  const ann = (await world.configure({ s: entry() })).caller("ann");
  const args = { n: 1, waitMs: 60_000 };
  const question = await hold(world, ann, args, "s__book");
  await world.pass(args.waitMs);
  await expect(world.answer(question, "seats=2")).rejects.toThrow("stopped waiting");
  expect(await world.call(ann, "s__book", args)).toContain("Only the owner can have this call run again");
  expect(ran(world)).toEqual([1]);
  await world.answer(world.waiting[0], "once");
  await world.answer(world.waiting[0], "seats=2");
  expect([await world.call(ann, "s__book", args), ran(world)]).toEqual([expect.stringContaining('"seats":2'), [1, 1]]);
});

test.for([0, 1, 2, 3, 4, 5, 6])(
  "nothing is left or sent when an end comes %i turns into a first call",
  async (turns, { world }) => {
    const ann = (await world.configure({ s: entry() })).caller("ann");
    const first = world.start(ann, "s__slow", { ms: 5000 });
    await world.turns(turns);
    await world.hub.sessions.end(ann.session);
    await world.settle();
    expect([first.kind, memory.open.size]).toEqual([world.runs.length > 0 ? "outcome-unknown" : "cancelled", 0]);
    const second = world.start(world.caller("bob"), "s__slow", { ms: 5000 });
    await world.turns(turns);
    const runs = world.runs.length;
    await world.hub.close();
    await world.pass(5000);
    expect([world.runs.length, memory.open.size, second.text]).toEqual([
      runs,
      0,
      expect.stringContaining('Server "s"'),
    ]);
  },
);
