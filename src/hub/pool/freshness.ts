import { LIMITS } from "../../limits.ts";
import { digestOf, type ListName } from "../../protocol/catalog.ts";
import { backoff, settlesWithin } from "../../time.ts";
import type { Server } from "../catalog/server.ts";
import type { Session } from "../session.ts";
import type { Connection } from "./connection.ts";
import type { Pool } from "./pool.ts";

/** The readings of one catalog that its `ttlMs` has caused. */
interface Renewals {
  lastAt: number;
  /** How many in a row found the list as it was. */
  inVain: number;
  isPlanned?: boolean;
}

/** Reads a catalog again when there is reason to doubt what a session is shown of it. */
export class Freshness {
  readonly #pool: Pool;
  readonly #readAs: (server: Server, sender: string) => Promise<void>;
  /** By a session's own connection or else the server, and by sender where each has their own account. */
  readonly #renewals = new WeakMap<Connection | Server, Map<string | undefined, Renewals>>();

  constructor(pool: Pool, readAs: (server: Server, sender: string) => Promise<void>) {
    this.#pool = pool;
    this.#readAs = readAs;
  }

  /** Has each list whose `ttlMs` has passed read again. Nobody waits: a change is announced. */
  renewExpired(servers: Server[], session: Session, list: ListName): void {
    for (const server of servers) {
      const catalog = server.catalog.offerFor(session)?.catalog;
      const ttlMs = catalog?.ttlMs?.[list];
      if (!catalog || ttlMs === undefined) continue;
      const renewals = this.#renewals
        .getOrInsertComputed(this.#ownConnection(server, session) ?? server, () => new Map())
        .getOrInsert(server.perSender ? session.sender : undefined, { lastAt: -Infinity, inVain: 0 });
      const age = performance.now() - Math.max(renewals.lastAt, server.catalog.readAt(session.sender));
      if (renewals.isPlanned || age < ttlMs) continue;
      const renew = async (): Promise<void> => {
        if (!session.ended) await this.#read(server, session).catch(() => {});
        const isSame = digestOf(server.catalog.offerFor(session)?.catalog[list] ?? []) === digestOf(catalog[list]);
        Object.assign(renewals, {
          lastAt: performance.now(),
          inVain: isSame ? renewals.inVain + 1 : 0,
          isPlanned: false,
        });
      };
      renewals.isPlanned = true;
      setTimeout(renew, Math.max(0, backoff(LIMITS.expiredListMs, renewals.inVain + 1) - age)).unref();
    }
  }

  /**
   * Reads the catalogs of the servers that have resources, until `isFound` or the time is up. Those that were read longest
   * ago go first, so that another search goes on where this one ended. Resolves to the servers that were not read.
   */
  async searchResources(servers: Server[], session: Session, isFound: () => unknown): Promise<Server[]> {
    const readAt = ({ catalog }: Server): number => Math.max(0, catalog.readAt(session.sender));
    const hasResources = ({ catalog }: Server): unknown =>
      catalog.offerFor(session)?.catalog.capabilities.resources && catalog.showsResourcesTo(session);
    const unread = new Set(servers.filter(hasResources).sort((a, b) => readAt(a) - readAt(b)));
    const found = Promise.withResolvers<void>();
    const wanted = new AbortController();
    const reads = Array.from(unread, async (server) => {
      const read = (): Promise<void> => this.#read(server, session, wanted.signal);
      // With no failure on record, a call has taken its place.
      await read().catch((error) => (server.health.error ? Promise.reject(error) : read()));
      unread.delete(server);
      if (!wanted.signal.aborted && isFound()) found.resolve();
    });
    await settlesWithin(Promise.race([found.promise, Promise.allSettled(reads)]), LIMITS.discoveryWaitMs);
    wanted.abort();
    return [...unread];
  }

  #ownConnection({ name }: Server, session: Session): Connection | undefined {
    return session.ownCatalog(name) && this.#pool.usage.latestOf(session).get(name);
  }

  async #read(server: Server, session: Session, wanted?: AbortSignal): Promise<void> {
    const own = this.#ownConnection(server, session);
    if (own) return own.refresh();
    if (server.perSender) return session.sender === undefined ? undefined : this.#readAs(server, session.sender);
    // To hold one that is in use would keep it from ever being idle.
    const refresh = (connection: Connection): Promise<void> =>
      connection.claim ? connection.refresh() : connection.hold(() => connection.refresh());
    await this.#pool.whenFree(server, refresh, wanted);
  }
}
