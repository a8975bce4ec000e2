import type { LiveConfig } from "../../config/live-config.ts";
import { Fault, messageOf } from "../../errors.ts";
import { lazy } from "../../lazy.ts";
import { LIMITS } from "../../limits.ts";
import type { Log } from "../../log.ts";
import type { Catalog } from "../../protocol/catalog.ts";
import type { WayToConnect } from "../../sources/connect.ts";
import type { Notes } from "../../sources/gateway/schemas.ts";
import type { HostGate } from "../../sources/process/host-gate.ts";
import { InstallFolders, type Pin } from "../../sources/process/install/folders.ts";
import type { Installation } from "../../sources/process/install/installation.ts";
import type { Program } from "../../sources/process/install/manager.ts";
import { Source } from "../../sources/source.ts";
import type { Server } from "../catalog/server.ts";
import type { Servers } from "../catalog/servers.ts";
import { type ToolChanges, toolChanges } from "../catalog/tool-changes.ts";
import { connectionCapabilities, listRoots } from "./capabilities.ts";
import type { Discovery } from "./discovery.ts";
import type { Pool } from "./pool.ts";

const loadCleanup = lazy(() => import("../../sources/process/install/cleanup.ts"));
const loadKeptFiles = lazy(() => import("../../sources/process/install/kept-files.ts"));

interface Parts {
  config: LiveConfig;
  servers: Servers;
  pool: Pool;
  discovery: Discovery;
  notes: Notes;
  hostsOf(server: Server): HostGate;
  log: Log;
}

type Occasion = NonNullable<Pin["updated"]>;

export interface Update {
  from: string;
  to: string;
  /** Absent if the old version's tools were never read. */
  tools?: ToolChanges;
}

/** Moves installed servers to newer versions, follows when another hub does, and removes what is left over. */
export class Updates {
  readonly #parts: Parts;
  readonly #stop = new AbortController();
  readonly #running = new Set<Promise<unknown>>();
  /** When this hub last tried to refresh a server. */
  readonly #triedAt = new WeakMap<Server, number>();
  #timer?: NodeJS.Timeout;
  #cleanedAt = -Infinity;
  #refreshing = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** For a hub that stays up. */
  watch(): void {
    this.#timer = setInterval(() => this.#look(), LIMITS.sweepMs).unref();
    this.#parts.config.onChange.add(() => void this.cleanUp());
  }

  /** Resolves to nothing if there is no newer version, or nothing is installed for the server. */
  update(server: Server, how: Occasion = "on request"): Promise<Update | undefined> {
    const { installation } = server;
    return installation ? this.#track(this.#update(server, installation, how)) : Promise.resolve(undefined);
  }

  async cleanUp(): Promise<void> {
    const { config, log } = this.#parts;
    this.#cleanedAt = Date.now();
    const work = async (): Promise<void> => {
      if (this.#stop.signal.aborted || InstallFolders.all(config.paths.home).length === 0) return;
      await (await loadCleanup()).cleanUp(config.paths, config.current, log.warn);
    };
    await this.#track(work()).catch((error) => log.warn(`Unused packages could not be removed: ${messageOf(error)}`));
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#stop.abort(new Fault("cancelled", "Clawspan was stopped."));
    await Promise.allSettled(this.#running);
  }

  #track<T>(work: Promise<T>): Promise<T> {
    this.#running.add(work);
    return work.finally(() => this.#running.delete(work));
  }

  async #update(server: Server, installation: Installation, how: Occasion): Promise<Update | undefined> {
    const { signal } = this.#stop;
    const hosts = this.#parts.hostsOf(server);
    // An entry that npx has run until now starts from npx's version, and with its data.
    if (!installation.pin) await (await installation.hold(signal, hosts))?.release();
    const from = installation.version;
    if (from === undefined) return undefined;
    await this.#parts.discovery.settle([server], true);
    const before = server.catalog.common;
    const installer = await installation.installer(signal, hosts);
    const tried = await installer.update(how, (program, version) => this.#try(server, program, version));
    if (tried) server.catalog.followUpdate(installation.pin, tried);
    await this.#follow(server);
    const to = installation.version ?? from;
    if (!tried) return to === from ? undefined : { from, to };
    server.health.forgetFailures();
    return { from, to, tools: before && toolChanges(before, tried.catalog) };
  }

  /** Starts a new version outside the pool, so that a failure is not held against the old one. */
  async #try(
    server: Server,
    program: Program,
    version: string,
  ): Promise<{ catalog: Catalog; wayToConnect: WayToConnect }> {
    const { config, log } = server;
    let source: Source | undefined;
    const stop = (): void => void source?.close();
    this.#stop.signal.addEventListener("abort", stop);
    try {
      source = await Source.open(config, {
        program,
        protocol: config.protocol,
        notes: this.#parts.notes,
        hosts: this.#parts.hostsOf(server),
        log,
        signal: this.#stop.signal,
        capabilities: connectionCapabilities(server, false),
        listRoots: (signal) => listRoots(server, undefined, signal),
        onGap: () => {},
        onNotification: () => {},
      });
      const timeoutMs = Math.max(config.connectTimeoutMs, config.requestTimeoutMs);
      const catalog = await source.readCatalog({ timeoutMs, onTools: () => {} });
      return { catalog, wayToConnect: source.wayToConnect };
    } catch (error) {
      const isRunning = this.#parts.pool.connectionsOf(server).length > 0;
      const hint = isRunning ? '\nIf it cannot run beside the old version, run "disconnect" first.' : "";
      throw new Fault("unreachable", `version ${version} does not start: ${messageOf(error)}${hint}`);
    } finally {
      this.#stop.signal.removeEventListener("abort", stop);
      await source?.close();
    }
  }

  /** Takes up versions that this hub or another has moved to. Calls in flight finish where they are. */
  async #follow(server: Server): Promise<void> {
    const { pool, discovery, config } = this.#parts;
    const pin = server.installation?.pin;
    if (!pin?.updated) return;
    const outdated = pool.connectionsOf(server).filter((connection) => connection.outdated);
    // A conversation loses no state to an update that nobody asked for, unless two versions would each write their own data.
    const mustEnd =
      outdated.length > 0 &&
      (pin.updated === "on request" ||
        (await (await loadKeptFiles()).hasKeptFiles(InstallFolders.of(config.paths.home, server.name))));
    for (const connection of outdated) if (mustEnd || connection.expendable) connection.retire();
    if (!server.catalog.followUpdate(pin)) await discovery.readAs(server, undefined);
  }

  #look(): void {
    const { servers } = this.#parts;
    if (Date.now() - this.#cleanedAt >= LIMITS.refreshMs.retry) void this.cleanUp();
    for (const server of servers.all.filter(({ installation }) => installation)) {
      const work = this.#follow(server).then(() => this.#refreshIfDue(server));
      this.#track(work).catch((error) => {
        if (!this.#stop.signal.aborted) server.log.warn(`it was not updated: ${messageOf(error)}`);
      });
    }
  }

  async #refreshIfDue(server: Server): Promise<void> {
    const pin = server.installation?.followsLatest ? server.installation.pin : undefined;
    const now = Date.now();
    if (!pin || this.#refreshing || Math.abs(now - pin.checkedAt) < LIMITS.refreshMs.every) return;
    if (now - (this.#triedAt.get(server) ?? -Infinity) < LIMITS.refreshMs.retry) return;
    this.#triedAt.set(server, now);
    this.#refreshing = true;
    try {
      const { from, to } = (await this.update(server, "in the background")) ?? {};
      if (to) server.log.info(`it was updated from ${from} to ${to}.`);
    } finally {
      this.#refreshing = false;
    }
  }
}
