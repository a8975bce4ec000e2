import { setTimeout as sleep } from "node:timers/promises";
import { setCommand } from "../../advice.ts";
import type { Accounts } from "../../auth/accounts.ts";
import { Fault, messageOf } from "../../errors.ts";
import { InFlight } from "../../in-flight.ts";
import type { JsonObject } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import type { Catalog } from "../../protocol/catalog.ts";
import type { Notes } from "../../sources/gateway/schemas.ts";
import type { RemoteSession } from "../../sources/pending-calls.ts";
import type { HostGate } from "../../sources/process/host-gate.ts";
import type { HeldProgram } from "../../sources/process/install/installation.ts";
import { Source } from "../../sources/source.ts";
import { backoff } from "../../time.ts";
import type { Caller } from "../caller.ts";
import type { Server } from "../catalog/server.ts";
import type { Session } from "../session.ts";
import { Activity } from "./activity.ts";
import { connectionCapabilities, listRoots } from "./capabilities.ts";
import { Subscriptions } from "./subscriptions.ts";

/** The owner of a connection that every caller uses. */
export const EVERYONE = "everyone";

/** The first and the longest pause between re-reads of a catalog whose server announces changes and has none. */
const RELIST_MS = { first: LIMITS.relistPauseMs, longest: 30_000 };

/** What ties a connection to one caller from its very start, so that it can never pass to another. */
export interface Terms {
  /** Whose account it uses, where each sender has their own. */
  sender?: string;
  /** Whose roots it works in. */
  rootsOf?: Session;
  /** The session of an earlier hub, whose tasks it is there to follow. */
  session?: RemoteSession;
  /** The revision that it speaks, where that is not the one that its server's other connections do. */
  protocol?: string;
}

/** Whose a connection is. */
export interface Claim {
  /** Whose calls it takes. */
  owner: string;
  /** The session that it ends with. */
  session?: Session;
  /** Whose share of the limits it uses. */
  accountable?: string;
}

/** What a connection needs of its pool. */
export interface ConnectionContext {
  accounts: Accounts;
  notes: Notes;
  hostsOf(server: Server): HostGate;
  /** It has read its catalog. */
  listed(connection: Connection): void;
  /** It takes no more calls. */
  retired(connection: Connection): void;
  /** Its last call has finished. */
  idle(connection: Connection): void;
  /** Nothing of it is left. */
  gone(connection: Connection): void;
  /** The other connections to its server that are up. */
  siblingsOf(connection: Connection): Connection[];
}

/**
 * One connection to a server, from its start to its end:
 * starting → open → retired (calls in flight finish) → closing → gone.
 */
export class Connection {
  readonly server: Server;
  readonly terms: Terms;
  readonly subscriptions = new Subscriptions(() => this.busy || this.#rest());
  readonly activity = new Activity();
  readonly started: Promise<Source>;
  /** Settles with the first reading of the catalog. */
  readonly listed: Promise<void>;
  /** Resolves when nothing of it is left. */
  readonly gone: Promise<void>;

  readonly #context: ConnectionContext;
  readonly #stop = new AbortController();
  readonly #holders = new InFlight<{ caller?: Caller; onLost?: () => void }>();
  readonly #linkListeners = new Set<(elicitationId: unknown) => void>();
  readonly #leftNothing: () => void;
  #claim?: Claim;
  /** A spare that stays open, because the operator asked for it. */
  #kept = false;
  /** Set while it has been started early and waits for its call. It hears of a failure in the place of the server's health. */
  #onEarlyFailure?: () => void;
  #source?: Source;
  #program?: HeldProgram;
  #catalog?: Catalog;
  #retired = false;
  #closing?: Promise<void>;
  #startedAt = 0;
  #unusable = false;
  #called = false;
  #served = false;
  #lastCaller?: Pick<Caller, "session" | "sender">;
  #idleTimer?: NodeJS.Timeout;
  #relisting?: Promise<void>;
  #stale = false;
  /** Something other than the server itself suggests that the catalog has changed. */
  #wanted = false;

  /** It starts once `after` has settled. */
  constructor(server: Server, terms: Terms, after: Promise<unknown>, context: ConnectionContext) {
    this.server = server;
    this.terms = terms;
    this.#context = context;
    ({ promise: this.gone, resolve: this.#leftNothing } = Promise.withResolvers<void>());
    this.started = this.#start(after);
    this.listed = this.started.then(() => this.readCatalog());
    this.listed.catch((error) => {
      if (!this.#stop.signal.aborted || !this.#source) this.#failed(error);
    });
  }

  /** With none it is a spare, opened to read the catalog, which the first caller claims. */
  get claim(): Claim | undefined {
    return this.#claim;
  }

  get source(): Source | undefined {
    return this.#source;
  }

  /** What this connection offers, which a call may have changed. */
  get catalog(): Catalog | undefined {
    return this.#catalog;
  }

  /** It takes no more calls. */
  get retired(): boolean {
    return this.#retired;
  }

  get closing(): boolean {
    return this.#closing !== undefined;
  }

  get busy(): boolean {
    return this.#holders.size > 0;
  }

  /** It was started early, and nobody has come for it. */
  get early(): boolean {
    return this.#onEarlyFailure !== undefined && !this.#claim && !this.#kept && !this.busy;
  }

  get called(): boolean {
    return this.#called;
  }

  /** It has no call, task, subscription or watch, and its processes are not at work. */
  get quiet(): boolean {
    return !this.busy && !this.subscriptions.any && !this.activity.occupied;
  }

  get quietMs(): number {
    return this.quiet ? this.activity.quietMs : 0;
  }

  /** Whether it runs a version that its server has moved on from. */
  get outdated(): boolean {
    return this.#program?.outdated === true;
  }

  /** Whether closing it now would cost nobody anything. */
  get expendable(): boolean {
    return (
      this.#claim?.owner === undefined ||
      (!this.busy && !this.subscriptions.any && (!this.#called || this.#source?.stateful === false))
    );
  }

  /** Whether the server may hold something that a new connection would lack. */
  get holdsState(): boolean {
    return (this.#called && this.#source?.stateful === true) || this.terms.rootsOf !== undefined;
  }

  /** Whether a call that holds it can still use it. It may have outlived its session. */
  get usable(): boolean {
    return !this.#unusable;
  }

  /** Keeps the connection from closing by itself. Returns the way to let go. `onLost` hears if it ends all the same. */
  retain(caller?: Caller, onLost?: () => void): () => void {
    const key = this.#holders.add({ caller, onLost });
    return () => {
      if (this.#holders.take(key) && !this.busy) this.#rest();
    };
  }

  async hold<T>(work: () => Promise<T>): Promise<T> {
    return work().finally(this.retain());
  }

  /** Hears when the server reports that the user has finished at one of its links. */
  onLinkDone(listener: (elicitationId: unknown) => void): Disposable {
    this.#linkListeners.add(listener);
    return { [Symbol.dispose]: () => this.#linkListeners.delete(listener) };
  }

  claimFor(claim: Claim): void {
    this.#claim = claim;
  }

  keep(): void {
    this.#kept = true;
  }

  /** Keeps a spare open for a call that is expected. Returns the way to give up on that. */
  awaitCall(onFailure: () => void): () => void {
    this.#onEarlyFailure = onFailure;
    return () => {
      this.#onEarlyFailure = undefined;
      if (!this.#called && !this.#kept && !this.busy) void this.close();
    };
  }

  /** A tool has answered with no error. If another process of its server has too, two can work at once. */
  served(): void {
    if (this.#served || this.server.config.target.transport !== "stdio") return;
    this.#served = true;
    if (this.#context.siblingsOf(this).some((each) => each.#served)) this.server.copies.seen();
  }

  /** From here on, the server may hold something of this caller's. */
  calledBy({ session, sender }: Caller): void {
    this.#lastCaller = { session, sender };
    this.#called = this.#wanted = true;
  }

  /** Waits for the first reading of the catalog, or else makes another. */
  refresh(): Promise<void> {
    return this.#catalog ? this.readCatalog() : this.listed;
  }

  /** Finds out whether a remote server is still there, which nothing else tells between calls. */
  async check(): Promise<void> {
    await this.#source?.check(this.server.config.connectTimeoutMs).catch((error) => {
      if (this.#retired || !(error instanceof Fault)) return;
      if (error.kind === "session-lost") this.retire();
      else if (error.kind !== "rejected" && error.kind !== "busy") this.server.health.failed(error);
    });
  }

  async readCatalog(): Promise<void> {
    const source = await this.started;
    const { server } = this;
    const adopt = (fresh: Catalog): void => {
      // Once it has been called, a list may tell of one conversation, and must not become everyone's.
      const isPlain = !this.#called && !(this.terms.rootsOf && server.catalog.common);
      const common = !this.terms.protocol && (this.#claim?.owner === EVERYONE || isPlain);
      if (common) server.health.answered();
      if (common && !server.retired && !this.outdated)
        server.catalog.learn(fresh, source.wayToConnect, this.terms.sender);
      else server.catalog.reportChanges(this.#catalog, fresh, false);
      this.#catalog = server.catalog.intern(fresh, this.#catalog);
      this.#context.listed(this);
    };
    const previous = this.#catalog ?? server.catalog.of(this.terms.sender);
    // Some servers do their slow start-up only when first asked for a list.
    const timeoutMs = Math.max(server.config.connectTimeoutMs, server.config.requestTimeoutMs);
    try {
      adopt(await source.readCatalog({ timeoutMs, previous, onTools: adopt }));
    } catch (error) {
      if (error instanceof Fault && error.kind === "session-lost") this.retire();
      throw error;
    }
  }

  /**
   * Reads the catalog again. Requests that come meanwhile are met by one more reading, after a pause. The pause grows
   * while it is only the server that has `announced` changes, and there are none.
   */
  relist(announced = false): void {
    this.#stale = true;
    this.#wanted ||= !announced;
    this.#relisting ??= (async () => {
      await this.listed.catch(() => {});
      for (let inVain = 0; this.#stale && !this.#retired;) {
        this.#stale = this.#wanted = false;
        const before = this.#catalog;
        await this.readCatalog().catch((error) => this.server.log.debug(`listing failed: ${messageOf(error)}`));
        inVain = this.#catalog === before ? inVain + 1 : 0;
        // Real changes follow calls, so a call ends a long pause.
        let left = backoff(RELIST_MS, inVain);
        do {
          await sleep(RELIST_MS.first, undefined, { signal: this.#stop.signal }).catch(() => {});
          left -= RELIST_MS.first;
        } while (left > 0 && this.#stale && !this.#wanted && !this.busy && !this.#retired);
      }
      this.#relisting = undefined;
    })();
  }

  restartIdleClock(): void {
    clearTimeout(this.#idleTimer);
    const { idleTimeoutMs } = this.server.config;
    if (idleTimeoutMs)
      this.#idleTimer = setTimeout(() => this.busy || this.subscriptions.any || this.close(), idleTimeoutMs);
  }

  /** Takes no more calls, and closes when those in flight have finished. */
  retire(): void {
    this.#lose();
    void this.release();
  }

  /** Its session has ended. The calls that hold it go on using it. */
  async release(): Promise<void> {
    this.#leave();
    if (!this.busy) await this.close();
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#lose();
      this.#leave();
      clearTimeout(this.#idleTimer);
      this.#stop.abort(new Fault("unreachable", "it was stopped before it had started."));
      const source = await this.started.catch(() => undefined);
      await source?.close().catch((error) => this.server.log.warn(`it could not be ended: ${messageOf(error)}`));
      await this.#program?.release();
      this.#context.gone(this);
      this.#leftNothing();
    })();
    return this.#closing;
  }

  async #start(after: Promise<unknown>): Promise<Source> {
    await after;
    this.#startedAt = performance.now();
    const { server, terms } = this;
    const { config, log } = server;
    const hosts = config.confinement && this.#context.hostsOf(server);
    if (server.installation) this.#program = await server.installation.hold(this.#stop.signal, hosts);
    const source = await Source.open(config, {
      program: this.#program,
      wayToConnect: server.catalog.wayToConnect,
      protocol: terms.protocol ?? config.protocol,
      session: terms.session,
      notes: this.#context.notes,
      hosts,
      log,
      signal: this.#stop.signal,
      account: await this.#context.accounts.of(config, terms.sender),
      capabilities: connectionCapabilities(server, terms.rootsOf !== undefined),
      listRoots: (signal) =>
        listRoots(
          server,
          terms.rootsOf && ([...this.#holders].findLast(({ caller }) => caller)?.caller?.ask ?? terms.rootsOf.ask),
          signal,
        ),
      onGap: () => this.subscriptions.doubt(),
      onNotification: (method, params, relayed) => this.#hear(method, params, relayed),
    }).catch((error) => Promise.reject(this.#withHint(error)));
    if (source.pid) await this.activity.connected();
    this.#source = source;
    log.debug(`connected over ${source.wayToConnect.transport}, protocol ${source.wayToConnect.protocolVersion}`);
    void source.ended.then((failure) => {
      if (failure) this.#failed(failure, true);
      return this.close();
    });
    return source;
  }

  #withHint(error: unknown): unknown {
    const { target, sharing } = this.server.config;
    const second = target.transport === "stdio" && sharing !== "shared" && this.#context.siblingsOf(this).length > 0;
    if (!second || !(error instanceof Fault) || error === this.#stop.signal.reason) return error;
    const hint = `Another copy of it is running. If it allows only one, use ${setCommand({ sharing: "shared" })}.`;
    return new Fault(error.kind, `${error.message}\n${hint}`);
  }

  #hear(method: string, params: JsonObject, relayed = false): void {
    const { server } = this;
    if (method.endsWith("/list_changed")) return void this.relist(true);
    if (method === "notifications/resources/updated") return void this.subscriptions.updated(`${params.uri}`);
    if (method === "notifications/elicitation/complete")
      for (const hear of this.#linkListeners) hear(params.elicitationId);
    if (method === "notifications/message") {
      const { level, logger, data } = params;
      server.log.debug(
        `${level}${logger ? ` ${logger}` : ""}: ${typeof data === "string" ? data : JSON.stringify(data)}`,
      );
    }
    // On a shared connection there is no telling whom it is about.
    if (!relayed) this.#claim?.session?.notify(server.name, method, params);
  }

  #failed(error: unknown, fatal = !this.#source): void {
    const crashed = fatal && this.server.config.target.transport === "stdio";
    const wasStopped = error === this.#stop.signal.reason;
    if (!wasStopped && this.early) {
      this.server.log.debug(`it failed after an early start: ${messageOf(error)}`);
      this.#onEarlyFailure?.();
      void this.close();
    } else if (!wasStopped) {
      this.server.health.failed(error);
      if (crashed) this.server.health.crashed(this.#startedAt, error, this.#culprit);
    }
    if (!this.#source) void this.close();
  }

  /** Who last gave the process something: a call, or their roots. */
  get #culprit(): Pick<Caller, "session" | "sender"> | undefined {
    const { rootsOf } = this.terms;
    return this.#lastCaller ?? (rootsOf && { session: rootsOf, sender: rootsOf.sender });
  }

  #lose(): void {
    if (this.#unusable) return;
    this.#unusable = true;
    for (const { onLost } of this.#holders) if (onLost) queueMicrotask(onLost);
  }

  #leave(): void {
    if (this.#retired) return;
    this.#retired = true;
    this.#context.retired(this);
    this.subscriptions.lose();
  }

  #rest(): void {
    const isUnwanted = !this.#claim && !this.#kept && !this.early;
    if (this.#retired || this.terms.session || isUnwanted) return void this.close();
    this.activity.used();
    this.#context.idle(this);
    this.restartIdleClock();
  }
}
