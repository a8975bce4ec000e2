import { describe, expect, onTestFinished, vi } from "vitest";
import { tryServer } from "../../src/commands/diagnosis/connection-test.ts";
import { fromHostEntry } from "../../src/config/clients/openclaw.ts";
import { PREFIXED } from "../../src/hub/catalog/naming.ts";
import { Places } from "../../src/hub/pool/places.ts";
import { Pool } from "../../src/hub/pool/pool.ts";
import { View } from "../../src/hub/view.ts";
import { LIMITS } from "../../src/limits.ts";
import { parsePs } from "../../src/sources/process/process-table.ts";
import { Peer } from "../fixtures/peer.js";
import { entry, pollSeldom, test } from "../support/memory-hub.ts";
import { memory } from "../support/memory-transport.ts";

pollSeldom();

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** A new conversation calls a server. */
async function converse(world, server = "s", name = "ada") {
  const caller = world.caller(name, { wakes: true });
  const text = await world.call(caller, `${server}__remember`);
  const connection = world.hub.pool.usage.latestOf(caller.session).get(server);
  const transport = [...memory.open].at(-1);
  await world.pass(1000);
  return { caller, text, connection, process: transport.process, runs: () => memory.open.has(transport) };
}

const several = (world, count) => Array.fromAsync({ length: count }, () => converse(world));
const running = (conversations) => conversations.map(({ runs }) => runs());

/** Time passes at a stroke, as far as the hub's other timers go. */
async function leap(world, ms) {
  const now = performance.now.bind(performance);
  const spy = vi.spyOn(performance, "now").mockImplementation(() => now() + ms);
  await world.pass(LIMITS.atWorkMs.every);
  spy.mockRestore();
}

function work(process, share) {
  const timer = setInterval(() => (process.cpuMs += 1000 * share), 1000);
  return () => clearInterval(timer);
}

describe("what is quiet", () => {
  test("ends after 15 minutes, the two most recently used after 12 hours, and the next result says so", async ({
    world,
  }) => {
    await world.configure({ s: entry() });
    const all = await several(world, 4);
    await world.call(all[0].caller, "s__read");
    await world.pass(14.5 * MINUTE);
    expect(running(all)).toEqual([true, true, true, true]);
    await world.pass(MINUTE);
    expect(running(all)).toEqual([true, false, false, true]);
    await leap(world, 11.5 * HOUR);
    expect(memory.open.size).toBe(2);
    await leap(world, 12 * HOUR);
    expect(memory.open.size).toBe(0);
    expect(await world.call(all[1].caller, "s__read")).toMatch(/^one\n.*started afresh/);
    expect(await world.call(all[1].caller, "s__read")).toBe("one");
  });

  test("lasts 12 hours while a program that it started runs, which its launcher and relays are not", async ({
    world,
  }) => {
    await world.configure({ s: entry() });
    const [browsing, done, relaying, ...recent] = await several(world, 5);
    Object.assign(memory.spawn("chrome", browsing.process), { group: 9999 });
    const ended = memory.spawn("chrome", done.process);
    for (const name of ["socat", "socat1"]) memory.spawn(name, relaying.process);
    await world.pass(5 * MINUTE);
    memory.processes = memory.processes.filter((each) => each !== ended);
    await world.pass(11 * MINUTE);
    expect(running([browsing, done, relaying])).toEqual([true, false, false]);
    await leap(world, 12 * HOUR);
    expect(running([browsing, ...recent])).toEqual([false, false, false]);
  });

  test("lasts 12 hours where processes cannot be listed", async ({ world }) => {
    await world.configure({ s: entry() });
    memory.blind = true;
    const all = await several(world, 3);
    await world.pass(16 * MINUTE);
    expect(running(all)).toEqual([true, true, true]);
  });

  test("counts from the end of its processes' work, which an idle one's ticking is not", async ({ world }) => {
    await world.configure({ s: entry() });
    const [working, ticking] = await several(world, 4);
    const stop = work(working.process, 0.1);
    work(ticking.process, 0.002);
    await world.pass(16 * MINUTE);
    stop();
    await world.pass(14 * MINUTE);
    expect(running([working, ticking])).toEqual([true, false]);
    await world.pass(2 * MINUTE);
    expect(working.runs()).toBe(false);
  });

  test("has no call, held call, subscription or watch", async ({ world }) => {
    await world.configure({ s: entry({ approval: { pay: "ask" }, requestTimeoutMs: HOUR }) });
    const all = await several(world, 5);
    const [calling, holding, subscribing, watching] = all.map(({ caller }) => caller);
    world.start(calling, "s__slow", { ms: 17 * MINUTE });
    await world.call(holding, "s__pay");
    const unsubscribe = await new View(world.hub, PREFIXED, "s").subscribe("note://common", subscribing, () => {});
    await world.watch(watching, { tool: "read", everyMs: HOUR });
    await several(world, 2);
    await world.pass(16 * MINUTE);
    expect(running(all)).toEqual([true, true, true, true, false]);

    unsubscribe();
    await world.pass(2 * MINUTE);
    await several(world, 2);
    await world.pass(12 * MINUTE);
    expect(running(all)).toEqual([true, true, true, true, false]);
    await world.pass(3 * MINUTE);
    expect(running(all)).toEqual([false, true, false, true, false]);
  });

  test.for([0, 20 * HOUR])("is left to an idleTimeoutMs of %i, until an edit removes it", async (ms, { world }) => {
    await world.configure({ s: entry({ idleTimeoutMs: ms }) });
    const all = await several(world, 3);
    await leap(world, 13 * HOUR);
    expect(running(all)).toEqual([true, true, true]);
    await world.configure({ s: entry() });
    await world.pass(16 * MINUTE);
    expect(running(all)).toEqual([false, true, true]);
  });
});

describe("making way", () => {
  const configure = (world, options = {}, more = {}) =>
    world.configure({ a: entry(options), b: entry(), c: entry(), ...more }, { maxConcurrentServers: 2 });

  test("falls to the server that has been quiet longest, after a minute", async ({ world }) => {
    await configure(world);
    const [a, b, a2] = [await converse(world, "a"), await converse(world, "b"), await converse(world, "a")];
    await world.pass(55_000);
    expect((await converse(world, "c")).text).toMatch(/in use: a, b\. One makes way once it has been quiet for a min/);
    await world.pass(5000);
    expect((await converse(world, "c")).text).toBe("remember ran at test");
    expect(running([a, b, a2])).toEqual([true, false, true]);
    expect(await world.call(b.caller, "b__read")).toContain("started afresh");
  });

  test("is not put off by the work of a start or a call, but by work after it", async ({ world }) => {
    await configure(world);
    const [a, b] = [await converse(world, "a"), await converse(world, "b")];
    work(a.process, 0.5);
    b.process.cpuMs += 5000;
    await world.pass(MINUTE);
    await converse(world, "c");
    expect(running([a, b])).toEqual([true, false]);
  });

  test("never falls to a server with an idleTimeoutMs of 0, even for another caller", async ({ world }) => {
    await configure(world, { idleTimeoutMs: 0 }, { b: entry({ idleTimeoutMs: 0 }) });
    const all = [await converse(world, "a"), await converse(world, "b")];
    await world.pass(2 * MINUTE);
    expect((await converse(world, "c", "bob")).text).toContain("maxConcurrentServers");
    expect(running(all)).toEqual([true, true]);
  });

  test("lets a new server's tools be read", async ({ world }) => {
    await configure(world);
    const all = [await converse(world, "a"), await converse(world, "b")];
    await configure(world, {}, { d: entry() });
    expect(world.hub.servers.get("d").catalog.common).toBeUndefined();
    await world.pass(1.5 * MINUTE);
    expect(world.hub.servers.get("d").catalog.common).toBeDefined();
    expect(running(all)).toEqual([false, true]);
  });

  test("at the limit on connections, falls to the one that has been quiet longest", async ({ world }) => {
    const { connections } = LIMITS;
    onTestFinished(() => void Object.assign(LIMITS, { connections }));
    Object.assign(LIMITS, { connections: 6 });
    await world.configure({ s: entry() });
    const all = await several(world, 3);
    expect((await converse(world)).text).toMatch(/3 connections open, which is its share\. One makes way/);
    await world.call(all[0].caller, "s__read");
    await world.pass(MINUTE);
    expect((await converse(world)).text).toBe("remember ran at test");
    expect(running(all)).toEqual([true, false, true]);
  });
});

test("what ps prints on macOS is read, without processes that have ended", () => {
  const output = [
    "    1     0     1 Ss   123:04.56 launchd         ",
    "70123 70100 70100 R+     0:00.31 Google Chrome He",
    "70124 70100 70100 Z      0:00.00 sh",
  ];
  expect(parsePs(output.join("\n"))).toEqual([
    { pid: 1, parent: 0, group: 1, name: "launchd", cpuMs: 7_384_560 },
    { pid: 70123, parent: 70100, group: 70100, name: "Google Chrome He", cpuMs: 310 },
  ]);
});

test.for([0, 60_000, undefined])("an entry that moves from OpenClaw keeps its sessionIdleTtlMs of %s", (ms) => {
  expect(fromHostEntry({ command: "a" }, { mcp: { sessionIdleTtlMs: ms } }).idleTimeoutMs).toBe(ms);
});

test("many servers' catalogs are read in turn, with one connection and a few tries for a place each", async ({
  world,
}) => {
  const names = Array.from({ length: 60 }, (_, at) => `s${at}`);
  using spares = vi.spyOn(Pool.prototype, "spare");
  using tries = vi.spyOn(Places.prototype, "clearFor");
  await world.configure(Object.fromEntries(names.map((name) => [name, entry()])), { maxConcurrentServers: 2 });
  await world.pass(60_000);
  expect(world.hub.servers.all.filter(({ catalog }) => catalog.common)).toHaveLength(names.length);
  expect(spares.mock.calls.map(([{ name }]) => name)).toEqual(names.toSorted());
  expect(tries.mock.calls.length).toBeLessThan(10 * names.length);
});

describe("with more servers than places", () => {
  const { handle } = Peer.prototype;

  /** Six servers, of which one now lists a resource that no catalog has. Resolves to a way to search for that. */
  async function listingAt(world, label, listMs = 0) {
    const servers = [..."abcdef"].map((name) => [name, entry({ label: name })]);
    await world.configure(Object.fromEntries(servers), { maxConcurrentServers: 2 });
    await world.pass(MINUTE);
    const spy = vi.spyOn(Peer.prototype, "handle").mockImplementation(async function (method, ...rest) {
      if (method !== "resources/list") return handle.call(this, method, ...rest);
      if (listMs) await new Promise((resolve) => setTimeout(resolve, listMs));
      return { resources: this.options.label === label ? [{ uri: "new://one", name: "one" }] : [] };
    });
    onTestFinished(() => spy.mockRestore());
    return async (meanwhile) => {
      const request = { method: "resources/read", params: { uri: "new://one" } };
      const outcome = new View(world.hub, PREFIXED).route(request, world.caller("eve")).then(
        ({ server }) => server.name,
        ({ message }) => message,
      );
      await world.settle();
      await meanwhile?.();
      await world.pass(10_000, 250);
      return outcome;
    };
  }

  test.for(["a", "c", "f"])("a new resource at %s is found, and nothing stays open", async (label, { world }) => {
    const search = await listingAt(world, label);
    expect([await search(), memory.open.size]).toEqual([label, 0]);
  });

  test("a search names the servers that it had no place for, and a quiet one makes way", async ({ world }) => {
    const search = await listingAt(world, "f");
    for (const name of "ab") await converse(world, name);
    expect(await search()).toMatch(/^No server has the resource new:..one. These could not be asked .*: c, d, e, f.$/);
    await world.pass(MINUTE);
    expect(await search()).toBe("f");
  });

  test("a search goes on where the one before ran out of time", async ({ world }) => {
    const search = await listingAt(world, "f", 0.6 * LIMITS.discoveryWaitMs);
    expect([await search(), await search()]).toEqual([expect.stringContaining("e, f."), "f"]);
  });

  test("a search returns to a server whose place a call took", async ({ world }) => {
    const search = await listingAt(world, "b", 500);
    await converse(world, "a");
    const callElsewhere = async () => {
      world.start(world.caller("bob"), "f__read");
      await world.pass(1000, 250);
      await world.hub.pool.close("f");
    };
    expect(await search(callElsewhere)).toBe("b");
  });

  test("doctor's trial names the limit, until a quiet server can make way", async ({ world }) => {
    await listingAt(world);
    for (const name of "ab") await converse(world, name);
    const failure = async () => (await tryServer(world.hub, world.hub.servers.get("c"))).failure?.step;
    expect(await failure()).toBe("limit");
    await world.pass(MINUTE);
    expect(await failure()).toBeUndefined();
  });
});
