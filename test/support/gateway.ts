import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { GatewayClient } from "@openclaw/gateway-client";
import { BIN, freePort, LOOPBACK_ONLY, ROOT, run, save, scratch, stop, until } from "./basics.ts";
import { startModel } from "./model.ts";

const OPENCLAW = join(ROOT, "node_modules/openclaw/openclaw.mjs");
const QUIET = [
  "OPENCLAW_NO_AUTO_UPDATE",
  "DO_NOT_TRACK",
  "OPENCLAW_DISABLE_BONJOUR",
  "OPENCLAW_OFFLINE",
  "OPENCLAW_NO_RESPAWN",
];

/** A test's gateway ends before optimized code pays off, and has memory to spare. This saves a tenth of its CPU time. */
const SHORT_LIVED = ["--no-turbofan", "--no-maglev", "--min-semi-space-size=64", "--initial-old-space-size=1500"];

/** Whether `shown` is `real`, but for what OpenClaw has redacted. */
function mirrors(shown, real) {
  if (typeof shown === "string" && /REDACTED|\*\*\*/.test(shown)) return true;
  if (!(shown instanceof Object && real instanceof Object)) return shown === real;
  return Object.keys({ ...shown, ...real }).every((key) => mirrors(shown[key], real[key]));
}

const DATABASE = "state/openclaw.sqlite";

/** The state folder of an OpenClaw in which `clawspan setup` has run. The first test file to ask makes it for all. */
async function installedOnce(runFolder) {
  const outcome = join(runFolder, "outcome.json");
  if (mkdirSync(join(runFolder, "claimed"), { recursive: true })) {
    const gateway = await Gateway.create();
    const failure = await gateway.setup().catch((error) => error.message);
    cpSync(gateway.state, join(runFolder, "state"), { recursive: true, verbatimSymlinks: true });
    save(outcome, { failure, madeIn: gateway.home, block: gateway.config.plugins?.entries?.clawspan });
    await gateway.destroy();
  }
  await until(() => existsSync(outcome), "clawspan setup", 300_000);
  const { failure, ...installed } = JSON.parse(readFileSync(outcome, "utf8"));
  if (failure) throw new Error(failure);
  return { ...installed, state: join(runFolder, "state") };
}

/** A throwaway OpenClaw with a scripted model, in a home of its own, that cannot leave this machine. */
export class Gateway {
  home = scratch();
  state = join(this.home, ".openclaw");
  configFile = join(this.state, "openclaw.json");
  ownFile = join(this.state, "clawspan/config.json");
  token = randomUUID();
  events = new EventEmitter();
  log = "";
  env = {
    PATH: [dirname(process.execPath), join(ROOT, "node_modules/.bin"), process.env.PATH].join(delimiter),
    HOME: this.home,
    TMPDIR: join(this.home, "tmp"),
    OPENCLAW_STATE_DIR: this.state,
    OPENCLAW_CONFIG_PATH: this.configFile,
    NODE_OPTIONS: LOOPBACK_ONLY,
    NO_COLOR: "1",
    // With file events, OpenClaw now and then stops seeing edits of a config that is replaced in quick succession.
    CHOKIDAR_USEPOLLING: "1",
    NODE_COMPILE_CACHE: join(ROOT, "node_modules/.cache/openclaw"),
    // Given a cache folder, the launcher would otherwise start a second process.
    OPENCLAW_PACKAGED_COMPILE_CACHE_RESPAWNED: "1",
    ...Object.fromEntries(QUIET.map((name) => [name, "1"])),
  };

  static async create(extra = {}) {
    const gateway = new Gateway();
    gateway.model = await startModel();
    gateway.port = await freePort();
    mkdirSync(gateway.env.TMPDIR);
    save(join(gateway.home, ".npmrc"), "offline=true\nupdate-notifier=false\naudit=false\n");
    const scripted = {
      id: "scripted",
      name: "scripted",
      input: ["text", "image"],
      contextWindow: 200_000,
      maxTokens: 8192,
    };
    const provider = {
      baseUrl: `${gateway.model.origin}/v1`,
      apiKey: "x",
      api: "openai-completions",
      models: [scripted],
    };
    const workspace = join(gateway.home, "workspace");
    save(gateway.configFile, {
      gateway: {
        mode: "local",
        bind: "loopback",
        port: gateway.port,
        auth: { mode: "token", token: gateway.token },
        // Its assets take seconds to prepare.
        controlUi: { enabled: false },
      },
      update: { checkOnStart: false, auto: { enabled: false } },
      telemetry: { enabled: false },
      discovery: { mdns: { mode: "off" } },
      memory: { search: { enabled: false } },
      logging: { file: join(gateway.home, "gateway.log") },
      models: { mode: "replace", catalogRefresh: { enabled: false }, providers: { test: provider } },
      agents: {
        defaults: { model: { primary: "test/scripted" }, workspace, skipBootstrap: true, heartbeat: { every: "0m" } },
      },
      ...extra,
    });
    return gateway;
  }

  get config() {
    return JSON.parse(readFileSync(this.configFile, "utf8"));
  }

  edit(change) {
    const { config } = this;
    change(config);
    save(this.configFile, config);
  }

  openclaw(...args) {
    return run(process.execPath, [OPENCLAW, ...args], { env: this.env, cwd: ROOT });
  }

  clawspan(...args) {
    return run(process.execPath, [BIN, ...args], { env: this.env, cwd: ROOT });
  }

  /** Packs this package and installs the tarball, as a user's `clawspan setup` does. */
  async setup() {
    const { code, stdout, stderr } = await this.clawspan("setup");
    if (code !== 0) throw new Error(stdout + stderr);
  }

  /** As `setup`, but in a test run, an OpenClaw that has no state yet gets a copy of one real installation. */
  async install() {
    const runFolder = process.env.CLAWSPAN_TEST_RUN;
    if (!runFolder || existsSync(join(this.state, DATABASE))) return this.setup();
    const { state, madeIn, block } = await installedOnce(runFolder);
    const filter = (file) => !basename(file).startsWith("openclaw.json");
    cpSync(state, this.state, { recursive: true, verbatimSymlinks: true, force: false, filter });
    using database = new DatabaseSync(join(this.state, DATABASE));
    database.prepare("UPDATE config_machine_state SET value_json = replace(value_json, ?, ?)").run(madeIn, this.home);
    this.edit((config) => {
      const { allow, entries } = config.plugins ?? {};
      config.plugins = {
        ...config.plugins,
        allow: allow && [...new Set([...allow, "clawspan"])],
        entries: { ...entries, clawspan: { ...entries?.clawspan, ...block } },
      };
    });
  }

  async start({ env = {}, args = [], client = {}, cwd = ROOT } = {}) {
    this.log = "";
    this.child = spawn(
      process.execPath,
      [...(process.env.VITEST ? SHORT_LIVED : []), OPENCLAW, "gateway", "run", ...args],
      {
        env: { ...this.env, ...env },
        cwd,
      },
    );
    for (const stream of [this.child.stdout, this.child.stderr]) stream.on("data", (chunk) => (this.log += chunk));
    await until(
      () => {
        if (this.child.exitCode !== null) throw new Error(`The gateway exited:\n${this.log}`);
        return /\[gateway\] ready/.test(this.log);
      },
      "the gateway",
      300_000,
    );
    this.client = await this.connect(typeof client === "function" ? client() : client);
    return this;
  }

  connect(options = {}) {
    return new Promise((resolve, reject) => {
      const client = new GatewayClient({
        url: `ws://127.0.0.1:${this.port}`,
        token: this.token,
        scopes: ["operator.admin"],
        onHelloOk: () => resolve(client),
        onConnectError: reject,
        onEvent: ({ event, payload }) => this.events.emit(event, payload),
        ...options,
      });
      client.start();
    });
  }

  /** Waits until the running gateway has exactly these `mcp.servers`. */
  async hasEntries(...keys) {
    const wanted = `${keys.sort()}`;
    await until(() => `${Object.keys(this.config.mcp?.servers ?? {}).sort()}` === wanted, `the entries ${wanted}`);
    await this.applied();
  }

  /** Makes these the servers of our own file, and waits until agents have them and no others. */
  async configure(servers) {
    save(this.ownFile, { servers });
    await this.hasEntries(...Object.keys(servers));
  }

  /** Waits for the reload of the plugin that a new server with an account for each sender brings about. */
  reloaded = async () => {
    await until(() => this.config.plugins.entries.clawspan.hooks.allowPromptInjection, "the request to reload");
    await this.applied();
  };

  applied() {
    return until(async () => {
      // The answer is cached, so for a moment after an edit it tells of the file as it was.
      const { parsed, configRevisionHash, appliedConfigHash } = await this.client.request("config.get", {});
      return mirrors(parsed, this.config) && configRevisionHash && configRevisionHash === appliedConfigHash;
    }, "the config to be applied");
  }

  /** Sends a message in web chat, and resolves to the text of the final reply. */
  say(message, session, client) {
    return this.send({ message }, session, client);
  }

  /** As `say`, with all the parameters of `chat.send`. */
  async send(params, session = randomUUID(), client = this.client) {
    const runId = randomUUID();
    const events = on(this.events, "chat", { signal: AbortSignal.timeout(120_000) });
    const sessionKey = session.startsWith("agent:") ? session : `agent:main:${session}`;
    await client.request("chat.send", { sessionKey, ...params, idempotencyKey: runId });
    for await (const [event] of events) {
      if (event.runId !== runId || !["final", "error", "aborted"].includes(event.state)) continue;
      if (event.state !== "final") throw new Error(`The turn failed: ${JSON.stringify(event)}`);
      return event.message?.content?.map((part) => part.text).join("") ?? "";
    }
  }

  /** One agent turn. Resolves to what the model saw: its `tools`, and the `results` of its calls. */
  async turn(session, ...steps) {
    const { prompt, played } = this.model.script(...steps);
    const sentAt = performance.now();
    await this.say(prompt, session);
    const script = await played;
    return { ...script, delayMs: script.firstRequestAt - sentAt };
  }

  /** Has cron run one turn now. Resolves to the script, whose `played` settles when the turn is over. */
  async cron(...steps) {
    const script = this.model.script(...steps);
    const { id } = await this.client.request("cron.add", {
      name: script.prompt,
      agentId: "main",
      schedule: { kind: "every", everyMs: 86_400_000 },
      sessionTarget: "isolated",
      wakeMode: "now",
      payload: { kind: "agentTurn", message: script.prompt },
      delivery: { mode: "none" },
    });
    await this.client.request("cron.run", { id, mode: "force" });
    return script;
  }

  async stop(signal) {
    this.client?.stop();
    if (this.child) await stop(this.child, signal);
  }

  async destroy() {
    await this.stop();
    await this.model.close();
    rmSync(this.home, { recursive: true, force: true });
  }
}
