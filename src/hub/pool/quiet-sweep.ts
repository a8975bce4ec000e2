import { LIMITS } from "../../limits.ts";
import { processTable, treesIn } from "../../sources/process/process-table.ts";
import type { Connection } from "./connection.ts";

/** Ends the connections that have been quiet for long, where `idleTimeoutMs` is not set. It runs only while there are any. */
export class QuietSweep {
  readonly #connections: ReadonlySet<Connection>;
  readonly #onSwept: () => void;
  #timer?: NodeJS.Timeout;
  #sweeping?: Promise<void>;

  constructor(connections: ReadonlySet<Connection>, onSwept: () => void) {
    this.#connections = connections;
    this.#onSwept = onSwept;
  }

  start(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (this.#connections.size > 0) this.start();
      this.#sweeping ??= this.#sweep().finally(() => {
        this.#sweeping = undefined;
      });
    }, LIMITS.atWorkMs.every).unref();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  get #open(): Connection[] {
    return [...this.#connections].filter(
      ({ source, retired, server }) => source && !retired && server.config.idleTimeoutMs !== 0,
    );
  }

  async #sweep(): Promise<void> {
    await this.#lookAtProcesses();
    const { usual, longest } = LIMITS.quietMs;
    const governed = this.#open.filter(({ server }) => server.config.idleTimeoutMs === undefined);
    for (const [server, own] of Map.groupBy(governed, ({ server }) => server)) {
      own.sort((a, b) => Number(b.called) - Number(a.called) || b.activity.usedAt - a.activity.usedAt);
      for (const [rank, connection] of own.entries()) {
        const lasts = rank < LIMITS.recentConnections || connection.activity.hasOwnProgram;
        if (connection.quietMs < (lasts ? longest : usual)) continue;
        server.log.debug(`ended a connection that was quiet for ${Math.round(connection.quietMs / 60_000)} minutes`);
        void connection.close();
      }
    }
    this.#onSwept();
  }

  /** One listing serves all. */
  async #lookAtProcesses(): Promise<void> {
    const local = this.#open.flatMap(({ source, activity }) => (source?.pid ? { pid: source.pid, activity } : []));
    if (local.length === 0) return;
    const treeOf = await processTable().then(treesIn, () => undefined);
    for (const { pid, activity } of local) activity.saw(treeOf?.(pid));
  }
}
