import { describe, expect, vi } from "vitest";
import { BARE } from "../../src/hub/catalog/naming.ts";
import { View } from "../../src/hub/view.ts";
import { differenceOf, snapshotOf } from "../../src/hub/watches/snapshot.ts";
import { LIMITS } from "../../src/limits.ts";
import { MODERN } from "../fixtures/peer.js";
import { entry, pollSeldom, test } from "../support/memory-hub.ts";
import { memory } from "../support/memory-transport.ts";

pollSeldom();

const resource = "note://common";
const KINDS = {
  "a subscription": [{}, { resource }],
  "a 2026 subscription": [{ version: MODERN }, { resource }],
  "a polled resource": [{ capabilities: { tools: {}, resources: {} } }, { resource, everyMs: 10_000 }],
  "a polled tool": [{}, { tool: "read", everyMs: 10_000 }],
};
const told = (world) => world.notices.map(({ quoted, words }) => quoted ?? words);
const wait = (world, seconds = 30) => world.pass(seconds * 1000, seconds > 60 ? 2000 : 1000);

async function begin(world, options, what) {
  const ann = (await world.configure({ s: entry(options) })).caller("ann", { wakes: true, sender: "ann" });
  return { ann, watch: await world.watch(ann, what) };
}

describe.for(Object.keys(KINDS))("a watch on %s", (kind) => {
  test("is silent at rest, and tells a burst once, to its own conversation", async ({ world }) => {
    await begin(world, ...KINDS[kind]);
    await wait(world);
    expect([world.notices, memory.reads]).toEqual([[], kind.includes("polled") ? expect.toBeOneOf([3, 4]) : 1]);
    for (const text of ["two", "three", "four", "five"]) await wait(world, 1).then(() => memory.change(text));
    await wait(world, 60);
    expect(world.notices).toMatchObject([{ chat: "ann", quoted: "-one\n+five" }]);
    expect(world.hub.journal.calls()).toEqual([]);
  });

  test("takes no crash, lost session or restart for a change, and tells one made meanwhile once", async ({ world }) => {
    const { ann } = await begin(world, ...KINDS[kind]);
    const crash = () => Promise.all([...memory.open].map((each) => each.crash()));
    const mishaps = [
      crash,
      () => world.hub.sessions.end(ann.session),
      crash,
      () => world.restart(),
      () => world.restart({ killed: true }),
    ];
    for (const [at, mishap] of mishaps.entries()) {
      await mishap();
      await wait(world, 15);
      expect(world.notices).toHaveLength(at * 2);
      memory.change(`after ${at}`);
      await wait(world, 70);
      memory.text = `during ${at}`;
      await (at === 1 ? crash() : mishap());
      await wait(world, 70);
      expect(told(world).slice(at * 2)).toEqual([
        expect.stringContaining(`+after ${at}`),
        `-after ${at}\n+during ${at}`,
      ]);
    }
  });

  test("is paused by a source that never settles", async ({ world }) => {
    await begin(world, ...KINDS[kind]);
    memory.change(() => `${memory.reads}`);
    await wait(world, 90);
    await world.restart();
    const { reads } = memory;
    await wait(world);
    expect(world.notices).toMatchObject([{ words: expect.stringContaining("is paused") }]);
    expect([memory.reads, memory.open.size, world.hub.watches.all]).toMatchObject([reads, 0, [{ state: "paused" }]]);
  });
});

describe("a watch", () => {
  const polled = KINDS["a polled tool"];

  test("on a tool that may write waits for the owner, across a restart", async ({ world }) => {
    const { watch } = await begin(world, {}, { tool: "pay", arguments: { n: 1 }, everyMs: 10_000 });
    await wait(world);
    await world.restart({ killed: true });
    expect([watch.state, world.runs, world.waiting]).toMatchObject(["held", [], [{ kind: "watch", caller: "ann" }]]);
    await world.answer(world.waiting[0], "once");
    await wait(world, 25);
    expect([world.runs.length, world.notices, world.hub.inbox.get(watch.id).ending]).toEqual([
      3,
      [],
      "The watch has begun.",
    ]);
    memory.changes = { description: "Pays twice." };
    await world.restart();
    await wait(world);
    expect([world.runs.length, told(world)]).toEqual([
      3,
      [expect.stringContaining('"pay" or its settings have changed')],
    ]);
  });

  test("that was allowed runs no more often for a restart or a crash", async ({ world }) => {
    await begin(world, {}, { tool: "pay", everyMs: 60 * 60_000 });
    memory.onRun = () => [...memory.open][0].crash();
    await world.answer(world.waiting[0], "once");
    await world.pass(20 * 60_000, 60_000);
    for (const killed of [true, false]) await world.restart({ killed }).then(() => wait(world, 2));
    expect(world.runs).toHaveLength(1);
    await world.pass(45 * 60_000, 5 * 60_000);
    expect(world.runs).toHaveLength(2);
  });

  test("that is started again tells the change that the first had yet to see", async ({ world }) => {
    const { ann } = await begin(world, {}, { tool: "read" });
    memory.text = "two";
    expect((await world.watch(ann, { tool: "read" })).baseline.text).toBe("two");
    await wait(world, 10);
    expect([told(world), world.hub.watches.all.length]).toEqual([["-one\n+two"], 1]);
  });

  test("that the owner denies never looks, and its conversation is told", async ({ world }) => {
    await begin(world, { approval: "always" }, polled[1]);
    await world.answer(world.waiting[0], "deny");
    expect([memory.reads, told(world), world.hub.watches.all]).toEqual([
      0,
      ["The watch has ended: the owner did not allow it."],
      [],
    ]);
  });

  test.for([
    ["a filter hides its tool", (world) => world.configure({ s: entry({ toolFilter: { exclude: ["read"] } }) })],
    ["its tool needs approval", (world) => world.configure({ s: entry({ approval: "always" }) })],
    ["its server is removed", (world) => world.configure({})],
    ["the host's policy denies it", (world) => Object.assign(world, { allows: false })],
    ["it expires", (world) => world.skip(LIMITS.watchMs)],
  ])("ends with a notice, and tells no change, when %s", async ([, edit], { world }) => {
    await begin(world, ...polled);
    await edit(world);
    memory.text = "secret";
    await wait(world);
    expect(told(world)).toEqual([expect.stringMatching(/^The watch has ended: /)]);
    expect(world.hub.store.query("SELECT id FROM watches")).toEqual([]);
  });

  test("goes on through a new key, and through a slip in its entry", async ({ world }) => {
    await begin(world, ...polled);
    await world.configure({ s: entry({ sharing: "nonsense" }) });
    await wait(world);
    await world.configure({ s: entry({ env: { API_KEY: "new" } }) });
    memory.text = "two";
    await wait(world);
    expect(told(world)).toEqual(["-one\n+two"]);
  });

  test("is bounded for each sender, takes the place of its like, and stops", async ({ world }) => {
    const { ann } = await begin(world, ...polled);
    await expect(world.watch(ann, { tool: "read", everyMs: 9999 })).rejects.toThrow("every 10 seconds");
    await expect(world.watch(ann, { tool: "raed" })).rejects.toThrow('Did you mean "read"');
    const more = Array.from({ length: LIMITS.watches }, (_, n) => world.watch(ann, { tool: "read", arguments: { n } }));
    expect((await Promise.allSettled(more)).filter(({ reason }) => reason)).toMatchObject([
      { reason: { kind: "limit" } },
    ]);
    await world.watch(ann, polled[1]);
    await world.watch(world.caller("bob", { wakes: true, sender: "bob" }), polled[1]);
    expect(world.hub.watches.all).toHaveLength(LIMITS.watches + 1);
    for (const { id } of world.hub.watches.all) await world.hub.watches.stop(id);
    const { reads } = memory;
    await wait(world);
    expect([memory.reads, world.notices]).toEqual([reads, []]);
  });
});

test("a client's subscription outlives a crash, which is no change", async ({ world }) => {
  const ann = (await world.configure({ s: entry() })).caller("ann");
  const updates = [];
  await new View(world.hub, BARE, "s").subscribe(resource, ann, (uri) => updates.push(uri));
  for (const [text, count] of [
    ["one", 0],
    ["two", 1],
  ]) {
    await wait(world, 3);
    memory.text = text;
    await [...memory.open][0].crash();
    await wait(world, 10);
    expect(updates).toHaveLength(count);
  }
  memory.change("three");
  await world.settle();
  expect(updates).toEqual([resource, resource]);
  await wait(world, 3);
  await world.configure({ s: entry({ enabled: false }) });
  await wait(world, 5);
  await world.configure({ s: entry() });
  await wait(world, 15);
  memory.change("four");
  await world.settle();
  expect(updates).toHaveLength(3);
});

describe("what differs", () => {
  const between = (...texts) => differenceOf(...texts.map((text) => snapshotOf({ result: { content: [{ text }] } })));

  test("is found inside one long line, of JSON or of prose", () => {
    const rows = (price) =>
      JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, price: id === 1500 ? price : 1 })));
    expect(between(rows(5), rows(6))).toBe('   "id": 1500,\n-  "price": 5\n+  "price": 6\n  },');
    const prose = (word) => `${"All is well. ".repeat(1000)}The door is ${word}. ${"So it goes. ".repeat(1000)}`;
    expect(between(prose("shut"), prose("open"))).toContain("-The door is shut. \n+The door is open. ");
  });

  test("is found on a machine so busy that the time for comparing is up at once", ({ onTestFinished }) => {
    let now = 0;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => (now += 1000));
    onTestFinished(() => clock.mockRestore());
    const long = (middle) => `${"a\n".repeat(5000)}${middle}${"a\n".repeat(5000)}end`;
    expect([between(long("b\n"), long("c\n")), between(long(""), long("a\n"))]).toEqual([
      " a\n-b\n+c\n a",
      " a\n+a\n end",
    ]);
  });

  test("is noticed past the text that is kept", () => {
    const long = "line\n".repeat(LIMITS.watchChars.kept);
    expect(between(`${long}a`, `${long}b`)).toMatch(/^\(What differs lies outside/);
  });
});
