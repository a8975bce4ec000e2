import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Journal } from "../../src/store/journal.ts";
import { Store } from "../../src/store/store.ts";
import { BIN, LOOPBACK_ONLY, preload, processes, run, save, scratch, stop, until } from "./basics.ts";
import { LIMITS_PRELOAD, limitsVariable, PATIENT } from "./limits.ts";

export const MODERN = "2026-07-28";
const NEGOTIATION = { legacy: "legacy", modern: { pin: MODERN } };

/** A user's machine: a home folder, and the built command run in it. */
export class Home {
  folder = scratch();
  /** Goes on the command line of this home's servers. */
  mark = `mark-${randomUUID()}`;
  state = join(this.folder, ".openclaw");
  config = join(this.state, "clawspan/config.json");
  hostConfig = join(this.state, "openclaw.json");
  dotenv = join(this.state, ".env");
  token = randomUUID();
  env = { PATH: process.env.PATH, HOME: this.folder, NODE_OPTIONS: LOOPBACK_ONLY, CLAWSPAN_TOKEN: this.token };
  #cleanups = [];
  #limits = {};

  constructor() {
    // Benchmarks and scripts use a home too.
    if (!process.env.VITEST) return;
    this.env.NODE_OPTIONS += ` ${LIMITS_PRELOAD}`;
    this.limits(PATIENT);
  }

  /** Has each command that starts from now on use these values of `LIMITS`. With `undefined`, it keeps its own. */
  limits(values) {
    Object.assign(this.env, limitsVariable(Object.assign(this.#limits, values)));
    return this;
  }

  /** Closes `thing` with this home. */
  keep(thing) {
    this.#cleanups.push(() => thing.close());
    return thing;
  }

  file(name) {
    return join(this.folder, name);
  }

  /** The lines that a fixture has appended to a file. */
  lines(name) {
    return readFileSync(this.file(name), { encoding: "utf8", flag: "a+" }).split("\n").filter(Boolean);
  }

  configure(servers, settings = {}) {
    save(this.config, { servers, ...settings });
    return this;
  }

  /** Has each command that starts from now on load a fixture first. */
  preload(name) {
    const { NODE_OPTIONS } = this.env;
    this.env.NODE_OPTIONS = NODE_OPTIONS.replace(LOOPBACK_ONLY, `${LOOPBACK_ONLY} ${preload(`${name}-preload`)}`);
    return this;
  }

  running(mark = this.mark) {
    return processes(mark);
  }

  run(...args) {
    const options = typeof args.at(-1) === "object" ? args.pop() : {};
    return run(process.execPath, [BIN, ...args], {
      cwd: this.folder,
      ...options,
      env: { ...this.env, ...options.env },
    });
  }

  async json(...args) {
    const { stdout, stderr } = await this.run("--json", ...args);
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  /** The recorded calls. A running hub writes them a moment late. */
  async history() {
    const store = await Store.open(dirname(this.config));
    const calls = new Journal(store).calls();
    await store.close();
    return calls;
  }

  async status(name) {
    return (await this.json("servers")).find((server) => server.name === name);
  }

  /** Starts the command and leaves it running. */
  spawn(args, env = {}) {
    const child = spawn(process.execPath, [BIN, ...args], { cwd: this.folder, env: { ...this.env, ...env } });
    const running = { child, stdout: "", stderr: "", close: () => stop(child) };
    running.exited = new Promise((resolve) => child.once("close", resolve));
    for (const name of ["stdout", "stderr"]) child[name].on("data", (chunk) => (running[name] += chunk));
    return this.keep(running);
  }

  async serve({ command = "serve", port = 0, args = [], env } = {}) {
    const hub = this.spawn([command, "--port", `${port}`, "--json", ...args], env);
    await until(() => hub.stdout.includes("\n") || hub.child.exitCode !== null, "the hub to listen");
    if (hub.child.exitCode !== null) throw new Error(hub.stderr);
    const { url } = JSON.parse(hub.stdout);
    const connect = ({ path = "", token = this.token, ...options } = {}) => {
      const requestInit = { headers: { authorization: `Bearer ${token}` } };
      return this.client(new StreamableHTTPClientTransport(new URL(url + path), { requestInit }), options);
    };
    // A hub that leaves a timer, a socket or a child behind does not exit by itself.
    this.#cleanups.push(async () => {
      if (hub.child.exitCode !== null || hub.child.signalCode !== null) return;
      await hub.close();
      if (hub.child.exitCode !== 0) throw new Error(`The hub did not stop cleanly:\n${hub.stderr}`);
    });
    /** Needs the clock's preload. Resolves to what that says. */
    const skipAnHour = () => {
      hub.stdout = "";
      hub.child.kill("SIGUSR2");
      return until(() => hub.stdout);
    };
    return Object.assign(hub, { url, origin: new URL(url).origin, connect, skipAnHour });
  }

  /** A client of `serve --stdio`, or of another command that speaks over stdio. */
  overStdio({ args = ["serve", "--stdio"], env, ...options } = {}) {
    const command = { command: process.execPath, args: [BIN, ...args], cwd: this.folder, stderr: "ignore" };
    return this.client(new StdioClientTransport({ ...command, env: { ...this.env, ...env } }), options);
  }

  /** The SDK's client, which also keeps the notifications that it gets in `heard`. */
  async client(transport, { era = "legacy", capabilities = {}, handlers = {} } = {}) {
    const versionNegotiation = { mode: NEGOTIATION[era] };
    const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation });
    client.heard = [];
    client.fallbackNotificationHandler = async (notification) => void client.heard.push(notification);
    for (const [method, handler] of Object.entries(handlers)) client.setRequestHandler(method, handler);
    await this.keep(client).connect(transport);
    return Object.assign(client, {
      call: (name, args = {}, options) => client.callTool({ name, arguments: args }, options),
      text: async (...args) => (await client.call(...args)).content[0]?.text,
      inspect: async (name, args) => JSON.parse(await client.text(name, args)),
      names: async () => (await client.listTools(undefined, { cacheMode: "bypass" })).tools.map((tool) => tool.name),
      hears: (method) => until(() => client.heard.find((each) => each.method === `notifications/${method}`), method),
      end: () => transport.terminateSession().then(() => client.close()),
    });
  }

  async close() {
    const failures = [];
    for (const cleanup of this.#cleanups.reverse()) await Promise.try(cleanup).catch((error) => failures.push(error));
    await until(() => this.running().length === 0, "every server process to end");
    rmSync(this.folder, { recursive: true, force: true });
    if (failures.length > 0) throw failures[0];
  }
}
