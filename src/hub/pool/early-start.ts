import { messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Caller } from "../caller.ts";
import type { Server } from "../catalog/server.ts";
import { lendsRoots } from "./capabilities.ts";
import type { Pool } from "./pool.ts";

/** Who is expected to call. A conversation that has not called a server yet may have no known session. */
export type Expected = Partial<Pick<Caller, "session" | "sender" | "agent" | "can">>;

/** Starts a local server that is about to be called, as a spare that its first caller claims. Only a call reports a failure. */
export class EarlyStart {
  readonly #pool: Pool;
  /** When an early process of a server last failed. */
  readonly #failedAt = new WeakMap<Server, number>();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  /** For the servers of a search's hits, best first. */
  found(servers: Server[], callerAt: (server: Server) => Expected): void {
    const best = [...new Set(servers)].slice(0, LIMITS.earlyStart.servers);
    for (const server of best) this.expect(server, callerAt(server));
  }

  expect(server: Server, who: Expected): void {
    try {
      if (!this.#isWorthIt(server, who)) return;
      const connection = this.#pool.spare(server);
      const giveUp = connection.awaitCall(() => this.#failedAt.set(server, performance.now()));
      const timer = setTimeout(giveUp, LIMITS.earlyStart.ms).unref();
      void connection.gone.then(() => clearTimeout(timer));
      server.log.debug("started early");
    } catch (error) {
      server.log.debug(`not started early: ${messageOf(error)}`);
    }
  }

  #isWorthIt(server: Server, { session, ...who }: Expected): boolean {
    const pool = this.#pool;
    if (server.config.target.transport !== "stdio" || !server.catalog.common || server.health.error) return false;
    // A spare cannot serve a caller whose connection is tied to them from its start.
    if (server.perSender || (session && lendsRoots(server, { ...who, session }))) return false;
    if (pool.isReadyFor(server, { ...who, session }) || !pool.hasPlaceFor(server)) return false;
    if (performance.now() - (this.#failedAt.get(server) ?? -Infinity) < LIMITS.earlyRestMs) return false;
    return server.copies.work || !pool.running.anyOf(server);
  }
}
