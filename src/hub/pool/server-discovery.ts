import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { backoff, settlesWithin } from "../../time.ts";
import type { Server } from "../catalog/server.ts";
import type { Pool } from "./pool.ts";

/** Gets one server's catalog when there is none, and keeps it fresh. */
export class ServerDiscovery {
  /** The attempt that is under way. It never rejects. */
  running?: Promise<void>;
  readonly #server: Server;
  readonly #pool: Pool;
  /** When the search for the first catalog began. */
  #startedAt?: number;
  #failures = 0;
  #looks = 0;
  #lookAt = 0;
  #askedAt = -Infinity;
  #retry?: NodeJS.Timeout;
  #checking?: Promise<void>;
  #checkedAt = -Infinity;

  constructor(server: Server, pool: Pool) {
    this.#server = server;
    this.#pool = pool;
  }

  /** Starts the first discovery if it is needed, and waits for it until `waitMs` after its start. */
  async settle(waitMs: number = LIMITS.discoveryWaitMs): Promise<void> {
    if (this.#server.catalog.common) return;
    if (this.#startedAt === undefined) {
      this.#startedAt = performance.now();
      this.run();
    }
    const left = this.#startedAt + waitMs - performance.now();
    if (this.running && left > 0) await settlesWithin(this.running, left);
  }

  /** The periodic look, which starts no process. */
  poll(): void {
    const server = this.#server;
    for (const connection of this.#pool.connectionsOf(server)) connection.relist();
    if (server.config.target.transport !== "stdio" && !server.perSender) this.run();
  }

  /** For a server that is down: tries it, with ever longer pauses. */
  lookAgain(): void {
    const now = performance.now();
    // Nobody has asked for longer than the pause, so this is a new outage.
    if (now - this.#askedAt > LIMITS.discoveryRetryMs.first)
      [this.#looks, this.#lookAt] = [1, now + LIMITS.discoveryRetryMs.first];
    this.#askedAt = now;
    if (now < this.#lookAt) return;
    this.#lookAt = now + backoff(LIMITS.discoveryRetryMs, ++this.#looks);
    this.run();
  }

  /** For a server that has failed, after a restart or an edit, either of which may be the cure. */
  retryIfFailed(): void {
    const { health, perSender } = this.#server;
    if (!health.error || health.needsSignIn || perSender) return;
    health.endRests();
    this.run();
  }

  /** For someone who looks at a remote server's state: finds out whether it has gone, or is back. It never rejects. */
  async check(): Promise<void> {
    const { config, catalog } = this.#server;
    if (config.target.transport === "stdio" || !catalog.wayToConnect) return;
    if (performance.now() - this.#checkedAt < LIMITS.stateCheckMs.pause) return;
    this.#checking ??= this.#check().finally(() => {
      this.#checking = undefined;
      this.#checkedAt = performance.now();
    });
    await this.#checking;
  }

  run(): void {
    clearTimeout(this.#retry);
    this.running ??= this.#read().finally(() => {
      this.running = undefined;
    });
  }

  stop(): void {
    clearTimeout(this.#retry);
  }

  async #check(): Promise<void> {
    const server = this.#server;
    const resting = this.#pool.connectionsOf(server).find(({ source, busy }) => source && !busy);
    await resting?.check();
    if (!server.health.isUnreachable || server.health.needsSignIn || server.perSender) return;
    // Whoever looks would wait in vain.
    if (this.#pool.sparePlaces <= 0 && this.#pool.connectionsOf(server).length === 0) return;
    try {
      await this.#pool.whenFree(server, (connection) => connection.hold(() => connection.refresh()));
    } catch {
      // Its health has the reason already.
    }
  }

  async #read(): Promise<void> {
    const server = this.#server;
    try {
      await this.#pool.whenFree(server, (connection) =>
        connection.catalog ? void connection.relist() : connection.hold(() => connection.listed),
      );
      this.#failures = 0;
    } catch (error) {
      // Where each sender has their own account, there may be no list for anyone else.
      if (server.perSender && error instanceof Fault && error.kind === "unauthorized") return;
      // The connection has recorded the reason. With none, a call took its place, and it goes to the back of the queue.
      if (server.retired || server.catalog.common) return;
      const pause = server.health.error ? backoff(LIMITS.discoveryRetryMs, ++this.#failures) : 0;
      this.#retry = setTimeout(() => server.catalog.common || this.run(), pause).unref();
    }
  }
}
