import type { Accounts } from "../../auth/accounts.ts";
import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { ListName } from "../../protocol/catalog.ts";
import { settlesWithin } from "../../time.ts";
import type { Server } from "../catalog/server.ts";
import type { ServerChanges, Servers } from "../catalog/servers.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import { Freshness } from "./freshness.ts";
import type { Pool } from "./pool.ts";
import { ServerDiscovery } from "./server-discovery.ts";

interface Parts {
  servers: Servers;
  pool: Pool;
  sessions: Sessions;
  accounts: Accounts;
  /** Whether the owner has been told that a server is down, and waits to hear that it is back. */
  isDown(server: Server): boolean;
}

/** Reads servers' catalogs: when one is missing, now and then, and when the owner asks. */
export class Discovery {
  readonly #parts: Parts;
  readonly #freshness: Freshness;
  readonly #byServer = new Map<Server, ServerDiscovery>();
  /** For each server that a lasting hub began with, whether its catalog was stored. */
  readonly #storedAtStart = new WeakMap<Server, boolean>();
  #intervalMs = 0;
  #poller?: NodeJS.Timeout;
  #signInWatcher?: NodeJS.Timeout;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#freshness = new Freshness(parts.pool, (server, sender) => this.readAs(server, sender));
  }

  follow({ retired, edited }: ServerChanges, intervalMs: number): void {
    const { servers, pool } = this.#parts;
    for (const server of retired) {
      this.#byServer.get(server)?.stop();
      this.#byServer.delete(server);
    }
    for (const server of servers.all) {
      const isChanged = edited.has(server) || !this.#byServer.has(server);
      const discovery = this.#byServer.getOrInsertComputed(server, () => new ServerDiscovery(server, pool));
      if (isChanged && this.#signInWatcher) discovery.retryIfFailed();
      // The edit may be the cure, such as a longer time to start.
      if (edited.has(server) && !server.catalog.common) discovery.run();
    }
    if (intervalMs === this.#intervalMs) return;
    this.#intervalMs = intervalMs;
    if (this.#signInWatcher) this.#schedule();
  }

  /** Finds missing catalogs now, and from here on keeps all of them fresh. */
  watch(): void {
    this.#signInWatcher = setInterval(() => {
      for (const [server, discovery] of this.#byServer) {
        if (server.health.hasNewCredential()) discovery.run();
        else if (this.#parts.isDown(server)) discovery.lookAgain();
      }
    }, LIMITS.configPollMs).unref();
    this.#schedule();
    for (const server of this.#parts.servers.all) this.#storedAtStart.set(server, !!server.catalog.common);
    for (const discovery of this.#byServer.values()) discovery.retryIfFailed();
    void this.settle(this.#parts.servers.all);
  }

  retryIfFailed(server: Server): void {
    this.#byServer.get(server)?.retryIfFailed();
  }

  /** Brings the state of remote servers up to date for someone who looks, and waits a moment for that. */
  async check(): Promise<void> {
    const checks = Array.from(this.#byServer.values(), (discovery) => discovery.check());
    await settlesWithin(Promise.all(checks), LIMITS.stateCheckMs.wait);
  }

  /** Waits for missing catalogs as long as a list may, or with `patient`, until each is found or has failed. */
  async settle(servers: readonly Server[], patient = false): Promise<void> {
    const missing = servers.flatMap((server) => (server.catalog.common ? [] : (this.#byServer.get(server) ?? [])));
    await Promise.all(missing.map((each) => each.settle().then(() => (patient ? each.running : undefined))));
  }

  /**
   * As `settle`, but a client that has just started the hub is not kept from the catalogs that are stored. It also reads a
   * sender's own lists, at each server where they have an account and none are stored.
   */
  async settleFor(sender: string | undefined, servers: readonly Server[]): Promise<void> {
    const lacksOwn = ({ perSender, catalog, config }: Server): boolean =>
      perSender && catalog.of(sender) === catalog.common && !!this.#parts.accounts.stamp(config, sender);
    const reads = (sender === undefined ? [] : servers.filter(lacksOwn)).map((server) => this.readAs(server, sender));
    const hasStored = servers.some((server) => this.#storedAtStart.get(server));
    const waitMs = (server: Server): number =>
      hasStored && this.#storedAtStart.has(server) ? LIMITS.partialListWaitMs : LIMITS.discoveryWaitMs;
    await Promise.all([
      ...servers.map((server) => server.catalog.common || this.#byServer.get(server)?.settle(waitMs(server))),
      reads.length > 0 && settlesWithin(Promise.allSettled(reads), LIMITS.discoveryWaitMs),
    ]);
  }

  /** A hub that ends with its command would not be there to hear the answer. */
  renewExpired(servers: Server[], session: Session, list: ListName): void {
    if (this.#signInWatcher) this.#freshness.renewExpired(servers, session, list);
  }

  searchResources(servers: Server[], session: Session, isFound: () => unknown): Promise<Server[]> {
    return this.#freshness.searchResources(servers, session, isFound);
  }

  /** Starts a server ahead of its first call, and reads its catalog afresh. */
  async connect(server: Server): Promise<void> {
    server.health.forgetFailures();
    const open = async (): Promise<void> => {
      const connection = this.#parts.pool.forOwner(server);
      connection.keep();
      await connection.hold(() => connection.refresh());
    };
    try {
      // A server that has restarted no longer knows the session that was open.
      await open().catch((error) => (error?.kind === "session-lost" ? open() : Promise.reject(error)));
    } catch (error) {
      // A connection that was open already records no failure by itself.
      if (!server.health.error && error instanceof Fault && error.kind !== "limit") server.health.failed(error);
      throw server.health.faultFor(error);
    }
  }

  /** Connects as one account for a moment, to read the catalog or to hear what sign-in the server wants. */
  async readAs(server: Server, sender: string | undefined): Promise<void> {
    const { sessions, pool } = this.#parts;
    const session = sessions.open({ token: "discovery", sender });
    try {
      const connection = server.perSender ? pool.acquire(server, { session, sender }) : pool.spare(server);
      await connection.hold(() => connection.refresh());
    } finally {
      await sessions.end(session);
    }
  }

  close(): void {
    clearInterval(this.#poller);
    clearInterval(this.#signInWatcher);
    for (const discovery of this.#byServer.values()) discovery.stop();
    this.#byServer.clear();
  }

  #schedule(): void {
    clearInterval(this.#poller);
    const poll = (): void => {
      for (const discovery of this.#byServer.values()) discovery.poll();
    };
    if (this.#intervalMs > 0) this.#poller = setInterval(poll, this.#intervalMs).unref();
  }
}
