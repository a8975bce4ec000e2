// Mixes all that can happen to calls, a few turns of the event loop apart, and holds the hub to a model of what the
// owner has allowed. MODEL_SEED and MODEL_RUNS try other sequences.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { answerItem, parseAnswer } from "../../src/commands/inbox.ts";
import { LIMITS } from "../../src/limits.ts";
import { listGrants, revokeGrants } from "../../src/store/grants.ts";
import { MODERN } from "../fixtures/peer.js";
import { entry, World } from "../support/memory-hub.ts";
import { memory } from "../support/memory-transport.ts";

const who = fc.constantFrom("ann", "bob", "chat");
const step = (weight, kind, more = {}) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), turns: fc.constantFrom(0, 1, 2, 4, 30, 30), ...more }),
});
const steps = fc.array(
  fc.oneof(
    step(8, "call", { who, tool: fc.constantFrom("pay", "pay", "slow", "book"), n: fc.nat(1) }),
    step(8, "answer", { at: fc.nat(5), word: fc.constantFrom("once", "once", "always", "deny") }),
    step(1, "cancel", { at: fc.nat(5) }),
    step(1, "revoke", { who }),
    step(1, "edit", { label: fc.constantFrom("test", "live"), rule: fc.constantFrom("ask", "ask", "deny") }),
    step(1, "endSession", { who }),
    step(1, "crash"),
    step(2, "restart", { killed: fc.boolean() }),
    step(2, "wait", { ms: fc.constantFrom(500, LIMITS.answerWaitMs + 1000) }),
  ),
  { minLength: 10, maxLength: 30, size: "max" },
);

class Model {
  /** By call and place, the runs that the owner has allowed and that are not spent. */
  allowed = new Map();
  grants = new Set();
  /** Grants that were revoked while a call may have been past its check. */
  lapsing = new Set();
  started = [];
  callers = {};
  faults = [];
  place = "test";
  rule = "ask";
  kills = 0;

  constructor(world, version) {
    Object.assign(this, { world, version });
    memory.onRun = ({ place, tool, who, n }) => {
      const [grant, key] = [`${who} ${tool} ${place}`, `${who} ${tool} ${n} ${place}`];
      if (this.rule === "deny" || place !== this.place) this.faults.push(`${key} ran against the config`);
      if (this.allowed.get(key) > 0) this.allowed.set(key, this.allowed.get(key) - 1);
      else if (!this.grants.has(grant) && !this.lapsing.has(grant)) this.faults.push(`${key} ran without approval`);
    };
  }

  call({ who, tool, n }) {
    this.callers[who] ??= this.world.caller(who, { wakes: who === "chat" });
    const abort = new AbortController();
    const caller = { ...this.callers[who], signal: abort.signal };
    this.started.push(Object.assign(this.world.start(caller, `s__${tool}`, { who, n, ms: 2000 }), { abort }));
  }

  async answer({ at, word }) {
    const { waiting, hub } = this.world;
    const item = waiting[at % waiting.length];
    if (!item) return;
    const said = item.kind === "approval" || word === "deny" ? word : item.kind === "rerun" ? "once" : "seats=1";
    const { who, n } = item.arguments;
    // The answer counts from the moment that it is stored.
    const record = hub.inbox.answer.bind(hub.inbox);
    hub.inbox.answer = (...args) => {
      const isOpen = hub.inbox.get(item.id).status === "open";
      const key = `${who} ${item.subject} ${n} ${this.place}`;
      if (isOpen && said === "always") this.grants.add(`${who} ${item.subject} ${this.place}`);
      if (isOpen && ["once", "always"].includes(said)) this.allowed.set(key, (this.allowed.get(key) ?? 0) + 1);
      delete hub.inbox.answer;
      return record(...args);
    };
    await answerItem(hub, item.id, parseAnswer(item, [said]), "in a test").catch((error) => {
      if (error.kind !== "not-found") throw error;
    });
  }

  cancel({ at }) {
    this.started.at(-1 - at)?.abort.abort();
  }

  async revoke({ who }) {
    await revokeGrants(this.world.hub.store, "s", undefined, who);
    for (const grant of this.grants) if (grant.startsWith(who) && this.grants.delete(grant)) this.lapsing.add(grant);
    await this.world.turns(1);
    this.lapsing.clear();
  }

  async edit({ label, rule }) {
    const { world, version } = this;
    const follow = () => Object.assign(this, { place: label, rule });
    world.hub?.config.onChange.add(follow);
    await world.configure({ s: entry({ label, version, approval: { "*": rule } }) });
    world.hub.config.onChange.delete(follow);
  }

  async endSession({ who }) {
    if (this.callers[who]) await this.world.hub.sessions.end(this.callers[who].session);
    delete this.callers[who];
  }

  crash() {
    for (const connection of memory.open) void connection.crash();
  }

  async restart({ killed }) {
    this.kills += killed;
    this.callers = {};
    await this.world.restart({ killed });
  }

  wait({ ms }) {
    return this.world.pass(ms);
  }

  check() {
    expect(this.faults).toEqual([]);
    const held = this.world.waiting.filter(({ kind }) => kind === "approval");
    const calls = held.map(({ subject, arguments: args }) => JSON.stringify([subject, args]));
    expect(calls).toEqual([...new Set(calls)]);
    for (const { label, tool } of listGrants(this.world.hub.store))
      expect([...this.grants].join()).toContain(`${label} ${tool}`);
  }

  /** With all denied and everyone gone, every caller has been told, and nothing is left. */
  async finish() {
    const { world } = this;
    for (let round = 0; round < 3; round++) {
      while (world.waiting.length > 0) await this.answer({ at: 0, word: "deny" });
      await world.pass(LIMITS.answerWaitMs + 2000);
    }
    for (const who of Object.keys(this.callers)) await this.endSession({ who });
    await world.settle();
    this.check();
    expect(this.started.filter(({ text }) => text === undefined)).toEqual([]);
    expect(
      world.hub.inbox.withTopicStart("").filter(({ status, kind }) => status !== "closed" && kind !== "outage"),
    ).toEqual([]);
    const unfinished = "SELECT id, state FROM calls WHERE wakes OR state IN ('running', 'held', 'asking')";
    expect([world.hub.store.query(unfinished), memory.open.size]).toEqual([[], 0]);
    const woken = world.woken.map(({ id }) => id);
    expect(woken.length - new Set(woken).size).toBeLessThanOrEqual(this.kills);
  }
}

test.for(["2025-11-25", MODERN])("a call to a %s server runs only as often as it is allowed, and ends", (version) =>
  fc.assert(
    fc.asyncProperty(steps, async (sequence) => {
      const world = new World();
      const model = new Model(world, version);
      try {
        await model.edit({ label: "test", rule: "ask" });
        for (const each of sequence) {
          await model[each.kind](each);
          await world.turns(each.turns);
          model.check();
        }
        await model.finish();
      } finally {
        await world.close();
      }
    }),
    { seed: Number(process.env.MODEL_SEED ?? 1), numRuns: Number(process.env.MODEL_RUNS ?? 25) },
  ),
);
