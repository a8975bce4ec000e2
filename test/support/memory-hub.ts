// A real hub in this process, on a fake clock, whose local servers live in memory.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test as base, beforeAll, vi } from "vitest";
import { answerItem, parseAnswer } from "../../src/commands/inbox.ts";
import { ConfigLoader } from "../../src/config/loader.ts";
import { BARE, PREFIXED } from "../../src/hub/catalog/naming.ts";
import { Hub } from "../../src/hub/hub.ts";
import { View } from "../../src/hub/view.ts";
import { LIMITS } from "../../src/limits.ts";
import { save, scratch } from "./basics.ts";
import { memory } from "./memory-transport.ts";

/** The config entry of a server in memory. Its `label` tells one place from another. */
export const entry = ({ label = "test", version = "2025-11-25", capabilities, ...options } = {}) => ({
  command: "memory",
  args: [JSON.stringify({ label, version, capabilities })],
  ...options,
});

/** For a file in which much time passes. Looking for other processes' changes twice a second would be most of its work. */
export function pollSeldom() {
  const { configPollMs } = LIMITS;
  beforeAll(() => {
    Object.assign(LIMITS, { configPollMs: 10_000 });
    return () => Object.assign(LIMITS, { configPollMs });
  });
}

export class World {
  folder = scratch();
  /** The records that conversations were woken with. */
  woken = [];
  /** What watches have told. */
  notices = [];
  /** Whether the face's own policy allows watches. */
  allows = true;
  warnings = [];
  #starts = 0;

  constructor() {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"] });
    memory.reset();
  }

  /** What the servers' tools have done. */
  get runs() {
    return memory.runs;
  }

  get waiting() {
    return this.hub.inbox.waiting;
  }

  get #home() {
    return join(this.folder, `home-${this.#starts}`);
  }

  async configure(servers, settings) {
    save(join(this.folder, "config.json"), { servers, ...settings });
    await (this.hub ? this.hub.config.reload() : this.#start());
    await this.settle();
    return this;
  }

  /** One who calls. With `wakes`, a conversation that can be woken. */
  caller(name, { wakes = false, token = name, ...rest } = {}) {
    const origin = wakes ? { origin: () => ({ chat: name }), conversation: name, goesToBackground: true } : {};
    const { tokenId } = rest;
    return { session: this.hub.sessions.open({ token, tokenId }), holder: name, label: name, ...origin, ...rest };
  }

  /** Returns at once. `text` is set when the caller has been told something. */
  start(caller, name, args = {}) {
    const request = { method: "tools/call", params: { name, arguments: args } };
    const started = { call: new View(this.hub, PREFIXED).start(request, caller) };
    started.call.result().then(
      ({ result }) => Object.assign(started, { text: result.content.map(({ text }) => text).join("\n") }),
      (error) => Object.assign(started, { text: error.message, kind: error.kind }),
    );
    return started;
  }

  /** Resolves to what the caller is told, which may be that the call waits. */
  async call(...args) {
    const started = this.start(...args);
    await this.settle();
    if (started.text === undefined) await this.pass(LIMITS.answerWaitMs + 2 * LIMITS.configPollMs);
    return started.text;
  }

  async watch(caller, { resource, tool, ...options }) {
    const view = new View(this.hub, BARE, "s");
    const request = resource
      ? { method: "resources/read", params: { uri: resource } }
      : { method: "tools/call", params: { name: tool, arguments: options.arguments } };
    return this.hub.watches.start(await view.route(request, caller), { note: "Tell me.", ...options });
  }

  async answer(item, ...words) {
    await answerItem(this.hub, item.id, parseAnswer(item, words), "in a test");
    await this.settle();
  }

  async turns(count) {
    for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
  }

  /** Lets all happen that needs no time. */
  async settle() {
    await vi.dynamicImportSettled();
    for (let seen = -1; seen !== memory.messages; await this.turns(8)) seen = memory.messages;
  }

  /** Servers get to answer after every `step`. */
  async pass(ms, step = ms) {
    for (let [left, seen] = [ms, -1]; left > 0; left -= step) {
      const before = memory.messages;
      await vi.advanceTimersByTimeAsync(Math.min(left, step));
      await this.turns(8);
      // Settling takes real time, which two steps without a message do not need.
      if (memory.messages !== seen || left <= step) await this.settle();
      seen = before;
    }
  }

  /** Moves the calendar alone, as after a long sleep. */
  async skip(ms) {
    vi.setSystemTime(Date.now() + ms);
    await this.pass(LIMITS.sweepMs);
  }

  /** With `killed`, the next hub gets the store as it is at this instant, and the servers hear nothing more. */
  async restart({ killed = false } = {}) {
    const home = this.#home;
    const copy = () => cpSync(home, this.#home, { recursive: true, filter: (file) => !/locks|-shm$/.test(file) });
    this.#starts++;
    memory.deaf = killed;
    if (killed) copy();
    await this.#stop();
    if (!killed) copy();
    memory.deaf = false;
    await this.#start();
    await this.settle();
  }

  async close() {
    await this.#stop();
    vi.useRealTimers();
    rmSync(this.folder, { recursive: true });
    if (memory.open.size > 0) throw new Error("A connection outlived its hub.");
  }

  async #start() {
    const [config, dotenv] = ["config.json", ".env"].map((name) => join(this.folder, name));
    const loader = new ConfigLoader({ home: this.#home, config, dotenv, gatewayConfig: dotenv });
    this.hub = await Hub.open(loader, { info() {}, warn: (message) => this.warnings.push(message) });
    this.hub.calls.serve({ wake: async (record) => void (memory.deaf || this.woken.push(record)) });
    const wake = async ({ origin }, notice) => void (memory.deaf || this.notices.push({ ...origin, ...notice }));
    this.hub.watches.serve({ wake, allows: () => this.allows });
    this.hub.stayCurrent("test");
  }

  async #stop() {
    await this.hub?.close();
    await this.settle();
  }
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  world: async ({}, use) => {
    const world = new World();
    await use(world);
    await world.close();
  },
});
