import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import type { Paths } from "../../../config/paths.ts";
import type { LocalTarget, ServerConfig } from "../../../config/server-config.ts";
import { messageOf } from "../../../errors.ts";
import { same } from "../../../json.ts";
import { lazy } from "../../../lazy.ts";
import { LIMITS } from "../../../limits.ts";
import type { Log } from "../../../log.ts";
import { isInside } from "../../../store/local-file.ts";
import { share, whenUnlocked } from "../../../store/lock.ts";
import { FOREVER_MS, settlesWithin } from "../../../time.ts";
import type { HostGate } from "../host-gate.ts";
import { searchPath } from "../search-path.ts";
import { type Copy, filesOf, InstallFolders, isWhole, type Pin } from "./folders.ts";
import type { Installer } from "./installer.ts";
import type { Program } from "./manager.ts";
import { isLocal, localBins, nodeOf } from "./npx.ts";
import { keyOf, type Request, requestOf } from "./request.ts";

const loadInstaller = lazy(() => import("./installer.ts"));
const loadCleanup = lazy(() => import("./cleanup.ts"));

/** A program that is in use, and is not removed until it has been released. */
export interface HeldProgram extends Program {
  /** Whether its server has moved on to other versions. */
  readonly outdated: boolean;
  release(): Promise<void>;
}

/** `seconds` is how long the install has taken so far. */
type ProgressListener = (message: string, seconds: number) => void;

/** The packages of one `npx` or `uvx` entry: installed once, and from then on started directly. */
export class Installation {
  readonly #config: ServerConfig;
  readonly #target: LocalTarget;
  readonly #request: Request;
  readonly #key: string;
  readonly #folders: InstallFolders;
  readonly #configFiles: string[];
  readonly #log: Log;
  readonly #listeners = new Set<ProgressListener>();
  /** By copy, how many of this hub's connections run it. */
  readonly #holders = new Map<string, number>();
  #installing?: { done: Promise<void>; stop: AbortController; waiting: number };
  /** An install has found that the entry must run as written. */
  #declined = false;

  /** Undefined for an entry that is not of a form that we understand. */
  static of(config: ServerConfig, paths: Paths, log: Log): Installation | undefined {
    const { target } = config;
    if (target.transport !== "stdio") return undefined;
    const request = requestOf(target);
    return request && new Installation(config, target, request, paths, log);
  }

  private constructor(config: ServerConfig, target: LocalTarget, request: Request, paths: Paths, log: Log) {
    this.#config = config;
    this.#target = target;
    this.#request = request;
    this.#key = keyOf(request);
    this.#folders = InstallFolders.of(paths.home, config.name);
    this.#configFiles = filesOf(paths);
    this.#log = log;
  }

  get packageName(): string {
    return this.#request.packages[0].name;
  }

  get runsAsWritten(): boolean {
    return this.#declined || (this.#request.manager === "npm" && isLocal(this.#request, this.#cwd));
  }

  get followsLatest(): boolean {
    return this.#request.packages.some(({ wanted }) => wanted === "latest");
  }

  /** Whether the entry names a version, a range or a tag other than `latest`. */
  get hasBounds(): boolean {
    return !["", "latest"].includes(this.#request.packages[0].wanted);
  }

  /** The argument that bounds the version, by its index, as it would read for `version`. */
  argumentFor(version: string): [index: number, text: string] {
    const { manager, packages } = this.#request;
    // uv takes `name@1.0` for `name==1.0`.
    const [name, wanted] = [packages[0].name, packages[0].wanted.replace(/^==/, "")];
    const { args } = this.#target;
    const at = args.findIndex((arg) => arg.includes(name) && arg.endsWith(wanted));
    const operator = manager === "uv" && /^\D/.test(wanted) ? "==" : "";
    return [at, `${args[at]?.slice(0, -wanted.length)}${operator}${version}`];
  }

  /** As it is stored now. Another process may have changed it. */
  get pin(): Pin | undefined {
    const pin = this.#folders.pin(this.#key);
    return pin && !this.runsAsWritten ? pin : undefined;
  }

  get version(): string | undefined {
    return this.pin?.versions[this.packageName];
  }

  /** Hears every second of an install that a connection waits for. */
  onProgress(listener: ProgressListener): Disposable {
    this.#listeners.add(listener);
    return { [Symbol.dispose]: () => this.#listeners.delete(listener) };
  }

  /** For all that asks a registry. */
  async installer(signal: AbortSignal, hosts?: HostGate): Promise<Installer> {
    const { Installer } = await loadInstaller();
    return new Installer({
      config: this.#config,
      target: this.#installTarget,
      hosts,
      request: this.#request,
      folders: this.#folders,
      configFiles: this.#configFiles,
      log: this.#log,
      signal,
      build: await this.#build(),
      programOf: (copy) => this.#programOf(copy),
    });
  }

  /** The program to start, installed first if need be. Undefined if the entry runs as written. */
  async hold(signal: AbortSignal, hosts?: HostGate): Promise<HeldProgram | undefined> {
    const folders = this.#folders;
    while (!this.runsAsWritten) {
      const build = await this.#build();
      const pin = folders.pin(this.#key);
      const unlock = pin && (await whenUnlocked(() => share(folders.useLock(pin.copy)), LIMITS.lockWaitMs));
      // A copy is removed only once it is neither pinned nor shared.
      const copy = pin && folders.pin(this.#key)?.copy === pin.copy ? folders.copy(pin.copy) : undefined;
      if (pin && unlock && isWhole(copy, build)) return this.#held(pin, copy, unlock);
      unlock?.();
      await this.#install(signal, hosts);
    }
    return undefined;
  }

  /** A confined server does not run in the hub's folder, so the project there is not its own. */
  get #cwd(): string | undefined {
    return this.#target.cwd ?? (this.#config.confinement && "/");
  }

  /** Settings and programs that a confined server could have written have no say in its install. */
  get #installTarget(): LocalTarget {
    const { confinement } = this.#config;
    if (!confinement) return this.#target;
    const isItsOwn = (path: string): boolean =>
      [confinement.data, ...confinement.write].some((folder) => isInside(folder, path));
    const given = resolve(this.#cwd as string);
    const cwd = isItsOwn(given) ? "/" : given;
    const env = Object.entries(this.#target.env).flatMap(([name, value]) => {
      const parts = value.split(delimiter).filter((part) => !isItsOwn(resolve(cwd, part)));
      return parts.length > 0 ? [[name, parts.join(delimiter)]] : [];
    });
    return { ...this.#target, cwd, env: Object.fromEntries(env) };
  }

  async #build(): Promise<Copy["build"]> {
    const runtime = this.#request.manager === "npm" ? await nodeOf(this.#installTarget) : "python";
    return { runtime, confined: this.#config.confinement !== undefined };
  }

  #programOf({ id, bin, program: own, reads = [] }: Copy): Program {
    const { manager, program = own ?? "", args } = this.#request;
    const { env } = this.#target;
    const PATH = [bin, ...(manager === "npm" ? localBins(this.#cwd) : []), env.PATH ?? searchPath()].join(delimiter);
    const command = existsSync(join(bin, program)) ? join(bin, program) : program;
    // With the compiled code of its last run, a server on the SDK starts a fifth sooner.
    const cache = manager === "npm" && { NODE_COMPILE_CACHE: join(this.#folders.folderOf(id), "compile-cache") };
    const target = { ...this.#target, command, args, env: { ...cache, ...env, PATH } };
    return { target, folders: [this.#folders.folderOf(id), ...reads] };
  }

  async #held({ versions, configs }: Pin, copy: Copy, unlock: () => void): Promise<HeldProgram> {
    const [folders, key, holders] = [this.#folders, this.#key, this.#holders];
    const warn = (error: unknown): void => this.#log.warn(`its installs are not in order: ${messageOf(error)}`);
    holders.set(copy.id, (holders.get(copy.id) ?? 0) + 1);
    if (!configs.some((files) => same(files, this.#configFiles)))
      await folders.changePin(key, (pin) => ({ configs: [...pin.configs, this.#configFiles] })).catch(warn);
    // An earlier version may have written something since.
    if (folders.copies.length > 1) await (await loadCleanup()).tidy(folders, this.#log.warn).catch(warn);
    return {
      ...this.#programOf(copy),
      get outdated() {
        return !same(folders.pin(key)?.versions ?? versions, versions);
      },
      release: async () => {
        unlock();
        holders.set(copy.id, (holders.get(copy.id) ?? 1) - 1);
        if (holders.get(copy.id) === 0) await (await loadCleanup()).tidy(folders, this.#log.warn).catch(warn);
      },
    };
  }

  /** All who wait share one install, which stops when the last of them gives up. */
  async #install(signal: AbortSignal, hosts?: HostGate): Promise<void> {
    signal.throwIfAborted();
    if (!this.#installing || this.#installing.stop.signal.aborted) {
      const stop = new AbortController();
      const done = this.#installNow(stop.signal, hosts).finally(() => {
        if (this.#installing?.stop === stop) this.#installing = undefined;
      });
      this.#installing = { done, stop, waiting: 0 };
    }
    const installing = this.#installing;
    installing.waiting++;
    if (await settlesWithin(installing.done, FOREVER_MS, signal)) return installing.done;
    if (--installing.waiting === 0) {
      installing.stop.abort(signal.reason);
      await installing.done.catch(() => {});
    }
    throw signal.reason;
  }

  async #installNow(signal: AbortSignal, hosts?: HostGate): Promise<void> {
    const installer = await this.installer(signal, hosts);
    let seconds = 0;
    const report = (): void => {
      const message = `Installing ${this.packageName} with ${this.#request.manager}${seconds ? ` (${seconds} s)` : ""}`;
      for (const listener of this.#listeners) listener(message, seconds);
      seconds++;
    };
    report();
    const timer = setInterval(report, 1000);
    try {
      this.#declined = !(await installer.install());
    } finally {
      clearInterval(timer);
    }
  }
}
