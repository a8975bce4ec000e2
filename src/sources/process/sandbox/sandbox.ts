import { existsSync, mkdirSync, mkdtempSync, readdirSync } from "node:fs";
import { constants, type FileHandle, mkdtemp, open, readlink, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Confinement } from "../../../config/confinement.ts";
import { codeOf, Fault, messageOf } from "../../../errors.ts";
import { LIMITS } from "../../../limits.ts";
import { checkFileSize, type LocalFile, stampOf } from "../../../store/local-file.ts";
import { DESKTOP } from "../environment.ts";
import type { HostGate } from "../host-gate.ts";
import { explainFailure } from "./explain.ts";
import { Folders, wayTo } from "./folders.ts";
import { deferredProxy } from "./node-proxy.ts";
import { findProgram, isOurNode, openOwnProgram } from "./program.ts";
import { HostProxy } from "./proxy.ts";
import { Routes } from "./routes.ts";
import { wrap } from "./wrap.ts";

/** What to spawn. */
export interface Launch {
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  cwd?: string;
}

const PROXY_VARIABLE = /^(https?|all|no)_proxy$/i;
const CERTIFICATES = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO|PIP_CERT)$/;
/** macOS refuses a path that has a link anywhere in it. */
const O_NOFOLLOW_ANY = 0x20000000;

const remove = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true }).catch(() => {});

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

const swept = new Set<string>();

/** A new folder in `parent`. The first time, those of hubs that were killed are removed. */
function folderIn(parent: string): string {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  for (const name of swept.has(parent) ? [] : readdirSync(parent)) {
    const pid = /^clawspan-sandbox-(\d+)-\w+$/.exec(name)?.[1];
    if (pid && hasEnded(Number(pid))) void remove(join(parent, name));
  }
  swept.add(parent);
  return wayTo(mkdtempSync(join(parent, `clawspan-sandbox-${process.pid}-`))).real;
}

/**
 * Arguments and variables travel as numbered variables. So no shell reads them as code, no list of processes shows a
 * secret, and none such as LD_PRELOAD acts on the programs that set the sandbox up.
 */
function carried(words: string[], env: NodeJS.ProcessEnv): { script: string; env: NodeJS.ProcessEnv } {
  const carriers: NodeJS.ProcessEnv = {};
  const carry = (values: string[]): string =>
    values
      .map((value) => {
        const name = `CLAWSPAN_${Object.keys(carriers).length}`;
        carriers[name] = value;
        return `"$${name}"`;
      })
      .join(" ");
  const pairs = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  // A shell cannot set a name such as "api-key".
  const { plain = [], odd } = Object.groupBy(pairs, (pair) => (/^[a-z_]\w*=/i.test(pair) ? "plain" : "odd"));
  const steps = [`set -- ${carry(odd ? ["/usr/bin/env", "--", ...odd, ...words] : words)}`, `export ${carry(plain)}`];
  const script = [...steps, `unset ${Object.keys(carriers).join(" ")}`, 'exec "$@"'].join("; ");
  return { script, env: { ...carriers, PATH: "/usr/bin:/bin" } };
}

/** One program's confinement: its folders, its way to the network, and its temporary files. */
export class Sandbox {
  readonly #proxy: HostProxy;
  /** What is removed at the end. */
  readonly #made: string[] = [];
  /** The folders of the files that it has been handed, oldest first. */
  readonly #handed: string[] = [];
  // These are set by `open`.
  #launch!: Launch;
  #folders!: Folders;
  #inbound!: string;
  #home!: string;

  /**
   * Prepares to run any command confined. Spawn its `launch`, and `close` it once the process has ended. Without a
   * `gate`, a host that is not listed is refused. Throws a `Fault` if this machine cannot confine.
   */
  static async open(launch: Launch, confinement: Confinement, gate?: HostGate): Promise<Sandbox> {
    const sandbox = new Sandbox(new HostProxy(confinement.network, launch.env, gate));
    try {
      await sandbox.#prepare(launch, confinement);
      return sandbox;
    } catch (error) {
      await sandbox.close();
      throw new Fault("unreachable", `it cannot start in its sandbox: ${messageOf(error)}.`);
    }
  }

  private constructor(proxy: HostProxy) {
    this.#proxy = proxy;
  }

  get launch(): Launch {
    return this.#launch;
  }

  /** Call it as some work begins. The function that it returns says what was blocked since, given any failure. */
  watch(): (failure?: string, inputs?: string[]) => string[] {
    const since = performance.now();
    this.#proxy.review();
    return (failure, inputs = []) => {
      const hosts = this.#proxy.blockedSince(since);
      if (failure === undefined || hosts.length > 0) return hosts;
      return [...this.#proxy.unreachedSince(since, failure), ...explainFailure(failure, inputs, this.#folders)];
    };
  }

  /** What the network had to do with the failure of its whole run. For a program whose folders are not the owner's to choose. */
  explainNetwork(failure: string): string[] {
    return [...this.#proxy.blockedSince(0), ...this.#proxy.unreachedSince(0, failure)];
  }

  /** Resolves to a path at which the program can read a file: its own, or that of a copy. */
  async handOver({ path, name, size }: LocalFile, handle: FileHandle): Promise<string> {
    if (this.#folders.accessTo(path) !== "none") return path;
    checkFileSize(name, size);
    const folder = await mkdtemp(`${this.#inbound}/`);
    if (this.#handed.push(folder) > LIMITS.handedFiles) await remove(this.#handed.shift() as string);
    const copy = join(folder, basename(name));
    await writeFile(copy, handle.createReadStream({ start: 0, autoClose: false }), { flag: "wx", mode: 0o600 });
    return copy;
  }

  /** A path as the program means it. */
  resolve(path: string): string {
    return resolve(
      this.#launch.cwd as string,
      path.replace(/^~(?=\/)/, () => this.#home),
    );
  }

  /** Whether the program can write this very file. It may swap a folder for a link at any time, so the open file is asked. */
  async owns({ path, stamp }: LocalFile): Promise<boolean> {
    if (this.#folders.accessTo(path) !== "write") return false;
    const isMac = process.platform === "darwin";
    try {
      await using handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | (isMac ? O_NOFOLLOW_ANY : 0));
      return (
        stampOf(await handle.stat()) === stamp && (isMac || (await readlink(`/proc/self/fd/${handle.fd}`)) === path)
      );
    } catch {
      return false;
    }
  }

  async close(): Promise<void> {
    this.#proxy.close();
    await Promise.all(this.#made.map(remove));
  }

  async #prepare({ command, args, env, cwd: given }: Launch, confinement: Confinement): Promise<void> {
    if (process.platform !== "linux" && process.platform !== "darwin")
      throw new Error("that needs Linux or macOS. On Windows, use WSL 2");
    if (given && !existsSync(given)) throw new Error(`its cwd, ${given}, does not exist`);
    const { data, state } = confinement;
    const cwd = wayTo(resolve(given ?? data)).real;
    const path = env.PATH ?? "";
    const program = findProgram(command, path, cwd);
    if (!program)
      throw new Error(`the command "${command}" was not found. Install it or give its full path. PATH is ${path}`);

    const own = folderIn(join(state, "sandbox"));
    this.#made.push(own);
    // The path of a socket must be short.
    const socket = join(folderIn("/tmp"), "proxy");
    this.#made.push(dirname(socket));
    const temp = join(own, "tmp");
    this.#inbound = join(own, "files");
    mkdirSync(this.#inbound);
    const folders = new Folders({ ...confinement, read: [...confinement.read, this.#inbound] }, temp);
    this.#folders = folders;
    openOwnProgram(folders, { program, args, cwd, path });
    for (const [name, file] of Object.entries(env))
      if (file && CERTIFICATES.test(name)) folders.openProgram(resolve(file));

    // What is only inherited names folders and sockets that are out of its reach.
    const isInherited = (name: string): boolean => env[name] === undefined || env[name] === process.env[name];
    const kept = Object.entries(env).filter(([name]) => !PROXY_VARIABLE.test(name) && !DESKTOP.includes(name));
    const direct = this.#proxy.reachesLoopback ? "" : "localhost,127.0.0.1,::1";
    this.#home = isInherited("HOME") ? data : `${env.HOME}`;
    // An option of Node's own, such as --permission, may not go with a preload.
    const isPlainNode =
      isOurNode(program, path) && !env.NODE_OPTIONS && !(basename(program) === "node" && args[0]?.startsWith("-"));
    const { step = "", ...preload } = isPlainNode ? deferredProxy(this.#inbound) : {};
    const routes = new Routes(confinement.network);
    // On macOS it has no loopback of its own.
    const routed = (text: string): string => (process.platform === "linux" ? routes.addFrom(text) : text);
    const inner = carried([program, ...args.map(routed)], {
      ...Object.fromEntries(kept.map(([name, value]) => [name, value && routed(value)])),
      ...{ HOME: this.#home, TMPDIR: isInherited("TMPDIR") ? temp : env.TMPDIR },
      ...{ NO_PROXY: direct, no_proxy: direct, NODE_USE_ENV_PROXY: "1", ...preload },
    });
    const [outer = "", ...words] = await wrap({
      script: step + inner.script,
      cwd,
      folders,
      proxy: this.#proxy,
      routes: routes.all,
      socket,
      state,
    });
    this.#launch = { command: outer, args: words, env: inner.env, cwd };
  }
}
