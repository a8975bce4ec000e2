import { describe, expect } from "vitest";
import { PREFIXED } from "../../src/hub/catalog/naming.ts";
import { routeInSearchMode } from "../../src/hub/search-mode.ts";
import { View } from "../../src/hub/view.ts";
import { LIMITS } from "../../src/limits.ts";
import { Signs } from "../../src/openclaw/turns/signs.ts";
import { entry, test } from "../support/memory-hub.ts";
import { memory } from "../support/memory-transport.ts";

const running = () => [...memory.open].map(({ peer }) => peer.options.label).sort();
const labelled = (names, options) => Object.fromEntries(names.map((label) => [label, entry({ label, ...options })]));

async function search(world, caller, query = "remember", limit) {
  const request = { method: "tools/call", params: { name: "search_tools", arguments: { query, limit } } };
  await routeInSearchMode(new View(world.hub, PREFIXED), request, caller);
  await world.settle();
}

describe("a server that is started early", () => {
  test("serves its first caller alone, and then lasts", async ({ world }) => {
    await world.configure(labelled(["s"]));
    const [ada, bob] = [world.caller("ada"), world.caller("bob")];
    await search(world, ada);
    await search(world, bob);
    const [early] = memory.open;
    expect(await world.call(ada, "s__read")).toBe("one");
    await world.pass(2 * 60_000);
    expect([...memory.open]).toEqual([early]);
    await world.call(bob, "s__read");
    expect(running()).toEqual(["s", "s"]);
  });

  test("ends within a minute, whatever signs follow, and is no loss to anyone", async ({ world }) => {
    await world.configure(labelled(["s"]));
    const ada = world.caller("ada");
    await search(world, ada);
    await world.pass(45_000);
    await search(world, ada);
    expect(running()).toEqual(["s"]);
    await world.pass(10_000);
    expect(running()).toEqual([]);
    expect(await world.call(ada, "s__read")).toBe("one");
  });

  test("is one of the few best, and in the token's scope", async ({ world }) => {
    await world.configure(labelled(["a", "b", "c", "d", "e"]));
    const session = world.hub.sessions.open({ token: "scoped", scope: { tools: ["e__*"] } });
    await search(world, { session });
    expect(running()).toEqual(["e"]);
    await world.pass(60_000);
    await search(world, world.caller("ada"));
    expect(running()).toHaveLength(LIMITS.earlyStart.servers);
  });

  test("runs beside a copy only once two have worked at once, in this hub or an earlier one", async ({ world }) => {
    await world.configure(labelled(["s"]));
    const beside = async () => {
      await world.call(world.caller("ada"), "s__read");
      const before = memory.open.size;
      await search(world, world.caller("bob"));
      return memory.open.size > before;
    };
    expect(await beside()).toBe(false);
    memory.text = () => Promise.reject(new Error("The profile is in use"));
    expect(await beside()).toBe(false);
    memory.text = "one";
    expect(await beside()).toBe(true);
    await world.restart();
    expect(await beside()).toBe(true);
    world.hub.servers.get("s").copies.note(false);
    expect(await beside()).toBe(false);
  });

  test.for(["session", "agent", "shared"])(
    "is not a second for a caller, with sharing %s",
    async (sharing, { world }) => {
      await world.configure(labelled(["s"], { sharing }));
      world.hub.servers.get("s").copies.note(true);
      const ada = world.caller("ada", { agent: "main" });
      await world.call(ada, "s__read");
      await search(world, ada);
      expect(running()).toEqual(["s"]);
    },
  );

  test("pushes nobody out, and makes way at once", async ({ world }) => {
    await world.configure(labelled(["a", "b"]), { maxConcurrentServers: 1 });
    const ada = world.caller("ada");
    await search(world, ada, "b__read", 1);
    expect(running()).toEqual(["b"]);
    expect(await world.call(ada, "a__read")).toBe("one");
    await world.pass(2 * 60_000);
    await search(world, ada, "b__read", 1);
    expect(running()).toEqual(["a"]);
  });

  test("is not for a caller with roots, and ends before theirs starts", async ({ world }) => {
    await world.configure(labelled(["s"]));
    const rooted = world.caller("ada", { can: { roots: {} } });
    await search(world, rooted);
    expect(running()).toEqual([]);
    await search(world, world.caller("bob"));
    const [early] = memory.open;
    await world.call(rooted, "s__read");
    expect([memory.open.size, memory.open.has(early)]).toEqual([1, false]);
  });

  test.for(["does not start", "crashes"])(
    "raises no outage if it %s, and is left for a while",
    async (how, { world }) => {
      await world.configure(labelled(["s"]));
      const ada = world.caller("ada");
      if (how === "does not start") memory.down = "s";
      await search(world, ada);
      for (const transport of memory.open) await transport.crash();
      await world.settle();
      expect([world.hub.servers.get("s").health.error, world.waiting, world.warnings]).toEqual([undefined, [], []]);
      memory.down = undefined;
      await search(world, ada);
      expect(running()).toEqual([]);
      await world.pass(LIMITS.earlyRestMs);
      await search(world, ada);
      expect(running()).toEqual(["s"]);
    },
  );
});

describe("the signs in a turn", () => {
  let runs = 0;
  const runOf = (more) => ({
    ...{ runId: `${++runs}`, sessionId: `${runs}`, agentId: "main", person: {} },
    ...{ servers: ["a", "b"], tools: ["a__read", "b__read"], ...more },
  });

  /** Resolves to the servers that were started for it. */
  async function turn(world, signs, calls, { trigger = "user", ...more } = {}) {
    const run = runOf(more);
    signs.turnBegan(run, trigger);
    await world.settle();
    const started = running().join();
    for (const name of calls) signs.called(run, name, world.caller("ada").session);
    await world.hub.pool.close();
    return started;
  }

  test("a habit is learnt, kept across a restart, and lost", async ({ world }) => {
    await world.configure(labelled(["a", "b"]));
    let signs = new Signs(world.hub);
    const turns = (...all) => Array.fromAsync(all, (calls) => turn(world, signs, calls));
    expect(await turns(["a"], ["a", "b"], ["a"], ["a"])).toEqual(["", "", "", "a"]);
    await world.restart();
    signs = new Signs(world.hub);
    expect(await turns([], [], [])).toEqual(["a", "a", ""]);
  });

  test("a habit is one agent's, of one kind of turn, and starts nothing that is hidden", async ({ world }) => {
    await world.configure(labelled(["a", "b"]));
    const signs = new Signs(world.hub);
    for (const sessionId of "uvwxyz") await turn(world, signs, ["a"], { sessionId });
    const others = [{ agentId: "other" }, { trigger: "heartbeat" }, { sessionId: "x" }, { servers: ["b"] }, {}];
    expect(await Array.fromAsync(others, (more) => turn(world, signs, [], more))).toEqual(["", "", "", "", "a"]);
  });

  test("a tool's name counts only in a search's result, and only if the turn has it", async ({ world }) => {
    await world.configure(labelled(["a", "b"]));
    const signs = new Signs(world.hub);
    const content = [{ type: "text", text: '[{"name":"a__pay","description":"Not a__reader"},{"name":"b__read"}]' }];
    signs.toolAnswered(runOf(), "web_fetch", content);
    await world.settle();
    expect(running()).toEqual([]);
    signs.toolAnswered(runOf(), "tool_search", content);
    await world.settle();
    expect(running()).toEqual(["b"]);
  });
});

test("a test of two copies outranks what was seen, is kept, and is forgotten with the command", async ({ world }) => {
  await world.configure({ s: entry() });
  const copies = () => world.hub.servers.get("s").copies;
  expect(copies().work).toBeUndefined();
  copies().note(false);
  await world.restart();
  copies().seen();
  expect(copies().work).toBe(false);
  await world.configure({ s: entry({ label: "other" }) });
  copies().seen();
  expect(copies().work).toBe(true);
});
