import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Catalog } from "../sources/catalog.ts";
import { Source } from "../sources/source.ts";
import type { Server } from "./server.ts";
import type { Session } from "./session.ts";

/** The owner of a connection that every caller uses. */
export const EVERYONE = "everyone";

export interface ConnectionEvents {
  /** It takes no more calls. */
  retired(connection: Connection): void;
  /** Its last call has finished. */
  idle(connection: Connection): void;
  /** Nothing of it is left. */
  gone(connection: Connection): void;
}

/**
 * One connection to a server, from its start to its end:
 * starting → open → retired (calls in flight finish) → closing → gone.
 */
export class Connection {
  readonly server: Server;
  /** Whose calls it takes. With none it is a spare, opened to read the catalog, which the first caller claims. */
  owner?: string;
  /** A spare that stays open, because the operator asked for it. */
  kept = false;
  source?: Source;
  /** What this connection offers, which a call may have changed. */
  catalog?: Catalog;
  readonly users = new Set<Session>();
  readonly started: Promise<Source>;
  /** Settles with the first reading of the catalog. */
  readonly listed: Promise<void>;
  closing?: Promise<void>;

  readonly #events: ConnectionEvents;
  readonly #stop = new AbortController();
  #holds = 0;
  #called = false;
  #retired = false;
  #idleTimer?: NodeJS.Timeout;
  #relisting?: Promise<void>;
  #stale = false;

  /** It starts once `after` has settled. */
  constructor(server: Server, after: Promise<unknown>, events: ConnectionEvents) {
    this.server = server;
    this.#events = events;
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
    return this.owner === undefined || (!this.busy && (!this.#called || this.source?.stateful === false));
  }

  /** Keeps the connection from closing by itself while `work` runs. */
  async hold<T>(work: () => Promise<T>): Promise<T> {
    this.#holds++;
    try {
      return await work();
    } finally {
      if (--this.#holds === 0) this.#rest();
    }
  }

  /** From here on, the server may hold something of this session's. */
  calledBy(session: Session): void {
    this.#called = true;
    if (session.ended || this.#retired || session.connections.get(this.server.name) === this) return;
    this.users.add(session);
    this.server.changing([session], () => session.connections.set(this.server.name, this));
  }

  async readCatalog(): Promise<void> {
    const source = await this.started;
    const fresh = await source.readCatalog(this.server.listTimeoutMs, this.catalog ?? this.server.catalog);
    // Once it has been called, a list may tell of one conversation, and must not become everyone's.
    if (!this.#called || this.owner === EVERYONE) this.server.learn(fresh, source.verdict);
    this.server.changing(this.users, () => {
      this.catalog = this.server.intern(fresh);
    });
  }

  /** Reads the catalog again. Requests that come meanwhile are met by one more reading, after a pause. */
  relist(): void {
    this.#stale = true;
    this.#relisting ??= (async () => {
      await this.listed.catch(() => {});
      while (this.#stale && !this.#retired) {
        this.#stale = false;
        await this.readCatalog().catch((error) => this.server.log.debug(`listing failed: ${messageOf(error)}`));
        await sleep(LIMITS.relistPauseMs, undefined, { signal: this.#stop.signal }).catch(() => {});
      }
      this.#relisting = undefined;
    })();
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
      await source?.close();
      this.#events.gone(this);
    })();
    return this.closing;
  }

  async #start(after: Promise<unknown>): Promise<Source> {
    await after;
    const { config, verdict, log } = this.server;
    const onListChanged = (): void => this.relist();
    const source = await Source.open(config, { verdict, log, signal: this.#stop.signal, onListChanged });
    this.source = source;
    log.debug(`connected over ${source.verdict.transport}, protocol ${source.verdict.protocolVersion}`);
    void source.ended.then((failure) => {
      if (failure) this.server.failed(failure);
      return this.close();
    });
    return source;
  }

  #failed(error: unknown): void {
    if (error !== this.#stop.signal.reason) this.server.failed(error);
    if (!this.source) void this.close();
  }

  #leave(): void {
    if (this.#retired) return;
    this.#retired = true;
    const { name } = this.server;
    this.server.changing(this.users, () => {
      for (const session of this.users) {
        if (this.source?.stateful) session.lost.add(name);
        if (session.connections.get(name) === this) session.connections.delete(name);
      }
    });
    this.#events.retired(this);
  }

  #rest(): void {
    if (this.#retired || (this.owner === undefined && !this.kept)) return void this.close();
    this.#events.idle(this);
    clearTimeout(this.#idleTimer);
    const { idleTimeoutMs } = this.server.config;
    if (idleTimeoutMs > 0) this.#idleTimer = setTimeout(() => this.busy || this.close(), idleTimeoutMs);
  }
}
