import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Catalog } from "../sources/catalog.ts";
import { Source } from "../sources/source.ts";
import { backoff } from "../time.ts";
import { connectionCapabilities, listRoots } from "./capabilities.ts";
import type { Server } from "./server.ts";
import type { Caller, Session, Subscription } from "./session.ts";
import { Watches } from "./watches.ts";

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
}

export interface ConnectionEvents {
  /** It takes no more calls. */
  retired(connection: Connection): void;
  /** Its last call has finished. */
  idle(connection: Connection): void;
  /** Nothing of it is left. */
  gone(connection: Connection): void;
  /** Whether another connection to its server is up. */
  hasSibling(connection: Connection): boolean;
}

/**
 * One connection to a server, from its start to its end:
 * starting → open → retired (calls in flight finish) → closing → gone.
 */
export class Connection {
  readonly server: Server;
  /** Whose calls it takes. With none it is a spare, opened to read the catalog, which the first caller claims. */
  owner?: string;
  /** Whose share of the limits it uses. */
  accountable?: string;
  /** The session that it ends with. */
  session?: Session;
  readonly terms: Terms;
  readonly watches = new Watches();
  /** A spare that stays open, because the operator asked for it. */
  kept = false;
  source?: Source;
  /** What this connection offers, which a call may have changed. */
  catalog?: Catalog;
  readonly users = new Set<Session>();
  readonly started: Promise<Source>;
  /** Settles with the first reading of the catalog. */
  readonly listed: Promise<void>;
  /** It takes no more calls. */
  retired = false;
  closing?: Promise<void>;
  /** Resolves when nothing of it is left. */
  readonly gone: Promise<void>;

  readonly #events: ConnectionEvents;
  readonly #stop = new AbortController();
  readonly #callers = new Set<Caller>();
  readonly #leftNothing: () => void;
  #startedAt = 0;
  #holds = 0;
  #called = false;
  #lastCaller?: Pick<Caller, "session" | "sender">;
  #idleTimer?: NodeJS.Timeout;
  #relisting?: Promise<void>;
  #stale = false;
  /** Something other than the server itself suggests that the catalog has changed. */
  #wanted = false;

  /** It starts once `after` has settled. */
  constructor(server: Server, terms: Terms, after: Promise<unknown>, events: ConnectionEvents) {
    this.server = server;
    this.terms = terms;
    this.#events = events;
    ({ promise: this.gone, resolve: this.#leftNothing } = Promise.withResolvers<void>());
    this.started = this.#start(after);
    this.listed = this.started.then(() => this.readCatalog());
    this.listed.catch((error) => {
      if (!this.#stop.signal.aborted || !this.source) this.#failed(error);
    });
  }

  get busy(): boolean {
    return this.#holds > 0;
  }

  /** Whether closing it now would cost nobody anything. */
  get expendable(): boolean {
    return (
      this.owner === undefined ||
      (!this.busy && !this.watches.any && (!this.#called || this.source?.stateful === false))
    );
  }

  /** Keeps the connection from closing by itself while `work` runs. */
  async hold<T>(work: () => Promise<T>, caller?: Caller): Promise<T> {
    this.#holds++;
    if (caller) this.#callers.add(caller);
    try {
      return await work();
    } finally {
      if (caller) this.#callers.delete(caller);
      if (--this.#holds === 0) this.#rest();
    }
  }

  /** From here on, the server may hold something of this session's. */
  calledBy({ session, sender }: Caller): void {
    this.#lastCaller = { session, sender };
    this.#called = this.#wanted = true;
    if (session.ended || this.retired || session.connections.get(this.server.name) === this) return;
    this.users.add(session);
    this.server.changing([session], () => session.connections.set(this.server.name, this));
    for (const each of session.subscriptions)
      if (each.server === this.server.name) this.subscribe(session, each).catch(() => {});
  }

  async subscribe(session: Session, subscription: Subscription): Promise<JsonObject> {
    if (session.subscriptions.size >= LIMITS.subscriptions) {
      throw new Fault("limit", `a session may subscribe to ${LIMITS.subscriptions} resources.`);
    }
    await this.watches.add(subscription, await this.started, this.server.config.requestTimeoutMs);
    session.subscriptions.add(subscription);
    return {};
  }

  async readCatalog(): Promise<void> {
    const source = await this.started;
    const { server } = this;
    const adopt = (fresh: Catalog): void => {
      // Once it has been called, a list may tell of one conversation, and must not become everyone's.
      const common = this.owner === EVERYONE || (!this.#called && !(this.terms.rootsOf && server.catalog));
      if (common) server.learn(fresh, source.verdict, this.terms.sender);
      server.changing(this.users, () => {
        this.catalog = server.intern(fresh, this.catalog);
      });
    };
    const previous = this.catalog ?? server.catalogOf(this.terms.sender);
    try {
      adopt(await source.readCatalog({ timeoutMs: server.listTimeoutMs, previous, onTools: adopt }));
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
      for (let inVain = 0; this.#stale && !this.retired; ) {
        this.#stale = this.#wanted = false;
        const before = this.catalog;
        await this.readCatalog().catch((error) => this.server.log.debug(`listing failed: ${messageOf(error)}`));
        inVain = this.catalog === before ? inVain + 1 : 0;
        // Real changes follow calls, so a call ends a long pause.
        let left = backoff(RELIST_MS, inVain);
        do {
          await sleep(RELIST_MS.first, undefined, { signal: this.#stop.signal }).catch(() => {});
          left -= RELIST_MS.first;
        } while (left > 0 && this.#stale && !this.#wanted && !this.busy && !this.retired);
      }
      this.#relisting = undefined;
    })();
  }

  restartIdleClock(): void {
    clearTimeout(this.#idleTimer);
    const { idleTimeoutMs } = this.server.config;
    if (idleTimeoutMs > 0)
      this.#idleTimer = setTimeout(() => this.busy || this.watches.any || this.close(), idleTimeoutMs);
  }

  /** Takes no more calls, and closes when those in flight have finished. */
  retire(): void {
    this.#leave();
    if (!this.busy) void this.close();
  }

  close(): Promise<void> {
    this.closing ??= (async () => {
      this.#leave();
      clearTimeout(this.#idleTimer);
      this.#stop.abort(new Fault("unreachable", "it was stopped before it had started."));
      const source = await this.started.catch(() => undefined);
      await source?.close().catch((error) => this.server.log.warn(`it could not be ended: ${messageOf(error)}`));
      this.#events.gone(this);
      this.#leftNothing();
    })();
    return this.closing;
  }

  async #start(after: Promise<unknown>): Promise<Source> {
    await after;
    this.#startedAt = performance.now();
    const { server, terms } = this;
    const { config, verdict, log } = server;
    const source = await Source.open(config, {
      verdict,
      notes: server.store,
      log,
      signal: this.#stop.signal,
      account: await server.account(terms.sender),
      capabilities: connectionCapabilities(server, terms.rootsOf !== undefined),
      listRoots: (signal) =>
        listRoots(server, terms.rootsOf && ([...this.#callers].at(-1)?.ask ?? terms.rootsOf.ask), signal),
      onNotification: (method, params, relayed) => this.#hear(method, params, relayed),
    }).catch((error) => Promise.reject(this.#withHint(error)));
    this.source = source;
    log.debug(`connected over ${source.verdict.transport}, protocol ${source.verdict.protocolVersion}`);
    void source.ended.then((failure) => {
      if (failure) this.#failed(failure, true);
      return this.close();
    });
    return source;
  }

  #withHint(error: unknown): unknown {
    const { target, sharing } = this.server.config;
    const second = target.transport === "stdio" && sharing !== "shared" && this.#events.hasSibling(this);
    if (!second || !(error instanceof Fault) || error === this.#stop.signal.reason) return error;
    const hint = 'Another copy of it is running. If it allows only one, give it "sharing": "shared".';
    return new Fault(error.kind, `${error.message}\n${hint}`);
  }

  #hear(method: string, params: JsonObject, relayed = false): void {
    const { server } = this;
    if (method.endsWith("/list_changed")) return void this.relist(true);
    if (method === "notifications/resources/updated") return void this.watches.updated(`${params.uri}`);
    if (method === "notifications/message") {
      const { level, logger, data } = params;
      server.log.debug(
        `${level}${logger ? ` ${logger}` : ""}: ${typeof data === "string" ? data : JSON.stringify(data)}`,
      );
    }
    // On a shared connection there is no telling whom it is about.
    if (!relayed) this.session?.notify(server.name, method, params);
  }

  #failed(error: unknown, fatal = !this.source): void {
    const crashed = fatal && this.server.config.target.transport === "stdio";
    if (error !== this.#stop.signal.reason) {
      this.server.failed(error);
      if (crashed)
        this.server.crashed(this.#startedAt, error, this.#lastCaller ? [this.#lastCaller, ...this.#callers] : []);
    }
    if (!this.source) void this.close();
  }

  #leave(): void {
    if (this.retired) return;
    this.retired = true;
    const { name } = this.server;
    this.server.changing(this.users, () => {
      for (const session of this.users) {
        if (this.source?.stateful) session.lost.add(name);
        if (session.connections.get(name) === this) session.connections.delete(name);
      }
    });
    this.#events.retired(this);
    this.watches.lose();
  }

  #rest(): void {
    if (this.retired || (this.owner === undefined && !this.kept)) return void this.close();
    this.#events.idle(this);
    this.restartIdleClock();
  }
}
