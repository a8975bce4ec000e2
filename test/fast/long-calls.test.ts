import { describe, expect } from "vitest";
import { runCommand } from "../../src/commands/run.ts";
import { SESSION_ENDED } from "../../src/hub/caller.ts";
import { summaryOf } from "../../src/hub/calls/record.ts";
import { BARE } from "../../src/hub/catalog/naming.ts";
import { View } from "../../src/hub/view.ts";
import { entry, test } from "../support/memory-hub.ts";
import { memory } from "../support/memory-transport.ts";

const MINUTE = 60_000;
const command = async ({ hub }, caller, ...words) =>
  (await runCommand({ hub, caller, face: "chat" }, words[0], words.slice(1))).text;

describe("a time-out", () => {
  test("lets a tool be silent for ten minutes, and says that it cancelled", async ({ world }) => {
    const ann = (await world.configure({ s: entry() })).caller("ann");
    const [patient, late] = [9, 11].map((minutes) => world.start(ann, "s__slow", { ms: minutes * MINUTE }));
    await world.settle();
    await world.pass(11 * MINUTE, MINUTE);
    expect([patient.text, late.text]).toEqual(["slow is done", expect.stringContaining("Clawspan cancelled")]);
  });

  test("of reads does not end a server that an earlier call still blocks", async ({ world }) => {
    const ann = (await world.configure({ s: entry() })).caller("ann");
    const work = world.start(ann, "s__slow", { ms: 3 * MINUTE });
    await world.settle();
    const [server] = memory.open;
    server.blocked = true;
    const read = { method: "resources/read", params: { uri: "note://common" } };
    for (let reads = 0; reads < 3; reads++) {
      const failed = new View(world.hub, BARE, "s").call(read, ann).catch(({ message }) => message);
      await world.settle();
      await world.pass(31_000);
      expect(await failed).toContain("did not answer");
    }
    await world.pass(2 * MINUTE);
    expect(work.text).toBe("slow is done");
  });

  test("does not end a server that may still be writing, until it has been silent for long", async ({ world }) => {
    const ann = (await world.configure({ s: entry({ requestTimeoutMs: 10_000 }) })).caller("ann");
    await world.call(ann, "s__read");
    const [server] = memory.open;
    server.blocked = true;
    await world.call(ann, "s__pay");
    for (const tool of ["s__read", "s__pay"]) expect(await world.call(ann, tool)).toContain("so it is left running");
    expect([...memory.open]).toEqual([server]);
    await world.pass(5 * MINUTE);
    expect([await world.call(ann, "s__read"), memory.open.size]).toEqual([
      expect.stringContaining("Clawspan ended it"),
      0,
    ]);
  });
});

describe("a call in the background", () => {
  const ARGS = { n: 1, steps: 6, ms: 25_000 };

  /** Resolves to the id that its caller was given. */
  async function begin(world, caller = world.caller("ann", { wakes: true })) {
    const started = world.start(caller, "s__steps", ARGS);
    await world.settle();
    await world.pass(59_000, 25_000);
    expect(started.text).toBeUndefined();
    await world.pass(1000);
    expect([started.kind, started.text]).toEqual([undefined, expect.stringMatching(/in_background.*2 of 6: rows/s)]);
    return started.call.record.id;
  }

  test("outlives its turn and its session, and wakes its conversation once", async ({ world }) => {
    const turn = new AbortController();
    const ann = (await world.configure({ s: entry() })).caller("ann", { wakes: true, signal: turn.signal });
    const id = await begin(world, ann);
    turn.abort();
    await world.hub.sessions.end(ann.session);
    expect(await world.call(world.caller("ann", { wakes: true }), "s__steps", ARGS)).toContain(
      `still running, as ${id}`,
    );
    await world.pass(2 * MINUTE, 25_000);
    await world.restart();
    expect(world.woken.map(summaryOf)).toEqual(["It ran: all steps are done"]);
    expect([world.runs.length, memory.open.size, (await world.hub.calls.list.select()).records]).toEqual([1, 0, []]);
  });

  test.for([undefined, SESSION_ENDED])(
    "is cancelled by a turn that ends before that: %#",
    async (reason, { world }) => {
      const turn = new AbortController();
      const ann = (await world.configure({ s: entry() })).caller("ann", { wakes: true, signal: turn.signal });
      const { call } = world.start(ann, "s__steps", ARGS);
      await world.settle();
      turn.abort(reason);
      await world.pass(3 * MINUTE, MINUTE);
      expect([call.record.state, world.woken]).toEqual(["cancelled", []]);
    },
  );

  test("wakes nobody if its agent has collected it", async ({ world }) => {
    const id = await begin(await world.configure({ s: entry() }));
    const { list } = world.hub.calls;
    expect(await list.collect(id, 0)).toMatchObject({ state: "running", progress: { progress: 2 } });
    const collected = list.collect(id, 5 * MINUTE);
    await world.pass(2 * MINUTE, 25_000);
    expect([summaryOf(await collected), world.woken, (await list.select()).records]).toEqual([
      "It ran: all steps are done",
      [],
      [],
    ]);
  });

  test.for([{ killed: false }, { killed: true }])("is unknown after a restart: %j", async (how, { world }) => {
    await begin(await world.configure({ s: entry() }));
    await world.restart(how);
    expect([world.woken.map(summaryOf), world.runs.length]).toEqual([
      [expect.stringContaining("outcome is unknown")],
      1,
    ]);
  });

  test("is listed and cancelled by its own person or the owner, and no other", async ({ world }) => {
    await world.configure({ s: entry() });
    const [ann, bob] = ["ann", "bob"].map((name) => world.caller(name, { wakes: true, sender: name, guest: true }));
    const id = await begin(world, ann);
    expect(await command(world, world.caller("owner"), "calls")).toMatch(
      /steps of s is running. For ann.*2 of 6: rows/s,
    );
    expect(await command(world, bob, "calls")).toContain("No call");
    await expect(command(world, bob, "calls", "cancel", id)).rejects.toThrow("no such call");
    expect(await command(world, ann, "calls", "cancel", id)).toContain("may have done part of the work");
    await world.settle();
    expect([world.woken, [...memory.open][0].peer.cancelled]).toMatchObject([
      [{ state: "cancelled" }],
      [expect.any(Number)],
    ]);
  });

  test.for([
    ["a client's", {}, false],
    ["with backgroundAfterMs: 0", { backgroundAfterMs: 0 }, true],
  ])("is not what becomes of a call that is %s", async ([, options, wakes], { world }) => {
    const started = world.start(
      (await world.configure({ s: entry(options) })).caller("ann", { wakes }),
      "s__steps",
      ARGS,
    );
    await world.settle();
    await world.pass(3 * MINUTE, 25_000);
    expect([started.text, world.woken]).toEqual(["all steps are done", []]);
  });
});
