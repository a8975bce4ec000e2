import { Fault } from "../../src/errors.ts";
import { Peer } from "../fixtures/peer.js";

/** What all servers in memory have in common. */
export const memory = {
  reset() {
    Object.assign(this, { runs: [], open: new Set(), messages: 0, deaf: false });
    // For a test to set: who hears of each run, more of the definition of "pay", and the place that does not start.
    Object.assign(this, { onRun: undefined, changes: {}, down: undefined });
    // The machine's processes: one for each server, and those that a test adds. With `blind`, they cannot be listed.
    Object.assign(this, { processes: [], lastPid: 0, blind: false });
    // What every resource and the tool "read" say, and how often one was asked.
    Object.assign(this, { text: "one", reads: 0 });
  },

  spawn(name, parent) {
    const pid = ++this.lastPid;
    this.processes.push({ pid, parent: parent?.pid ?? 0, group: parent?.group ?? pid, name, cpuMs: 0 });
    return this.processes.at(-1);
  },

  read() {
    this.reads++;
    return typeof this.text === "function" ? this.text() : this.text;
  },

  /** Tells those who have subscribed. */
  change(text) {
    this.text = text;
    for (const { peer } of this.open) peer.announce("resources/updated", { uri: "note://common" });
  },
};

const FORM = {
  type: "object",
  properties: {
    seats: { type: "integer" },
    note: { type: "string", default: "none" },
    at: { type: "string", format: "date-time" },
  },
  required: ["seats"],
};

function toolsOf({ label }) {
  const record = (tool, args) => {
    const run = { place: label, tool, ...args };
    memory.runs.push(run);
    memory.onRun?.(run);
    return `${tool} ran at ${label}`;
  };
  return {
    pay: { ...memory.changes, run: (args) => record("pay", args) },
    remember: { run: (args) => record("remember", args) },
    read: { annotations: { readOnlyHint: true }, run: () => memory.read() },
    /** Reports progress every `ms`. */
    steps: {
      async run({ steps, ms, ...args }, { params, notify, signal }) {
        const { progressToken } = params._meta;
        record("steps", args);
        for (let progress = 1; progress <= steps && !signal.aborted; progress++) {
          await new Promise((resolve) => setTimeout(resolve, ms));
          notify("progress", { progressToken, progress, total: steps, message: "rows" });
        }
        return "all steps are done";
      },
    },
    slow: {
      run: (args) => record("slow", args) && new Promise((resolve) => setTimeout(resolve, args.ms, "slow is done")),
    },
    /** It charges, and then asks a question that is never the same twice. */
    book: {
      async run(args, { ask, params }) {
        if (!params.requestState) record("book", args);
        const asked = ask("elicitation/create", { message: `Quote ${memory.messages}`, requestedSchema: FORM });
        const giveUp = new Promise((_, reject) => args.waitMs && setTimeout(reject, args.waitMs, new Error("Gave up")));
        return `booked ${JSON.stringify(await Promise.race([asked, giveUp]))}`;
      },
    },
  };
}

/** Stands in for a child process. Each message takes one turn of the event loop. */
export class MemoryTransport {
  name = "stdio";
  stateful = true;
  /** It reads nothing, as a server does whose one thread is busy. */
  blocked = false;

  constructor({ args }) {
    const options = JSON.parse(args[0]);
    this.peer = new Peer(options, (message) => this.#carry(message, (copy) => this.onmessage?.(copy)));
    this.peer.tools = new Map(Object.entries(toolsOf(options)));
    const handle = this.peer.handle.bind(this.peer);
    this.peer.handle = (method, params, context) =>
      method === "resources/read"
        ? { contents: [{ uri: params.uri, text: memory.read() }] }
        : handle(method, params, context);
  }

  async start() {
    if (this.peer.options.label === memory.down) throw new Fault("unreachable", "it could not start.");
    memory.open.add(this);
    const launcher = memory.spawn("npx");
    this.pid = launcher.pid;
    this.process = memory.spawn("node", launcher);
  }

  send(message) {
    if (!memory.open.has(this)) throw new Fault("session-lost", "its process has ended.");
    memory.messages++;
    if (!memory.deaf && !this.blocked) void this.peer.receive(JSON.parse(JSON.stringify(message)));
  }

  crash() {
    this.failure = new Fault("outcome-unknown", "its process exited with code 1.");
    return this.close();
  }

  async close() {
    if (memory.open.delete(this)) this.onclose?.();
  }

  #carry(message, deliver) {
    memory.messages++;
    setImmediate(() => memory.open.has(this) && !memory.deaf && deliver(JSON.parse(JSON.stringify(message))));
  }
}
