import { join } from "node:path";
import { messageOf } from "../../errors.ts";
import { digest } from "../../json.ts";
import { isShared, share } from "../../store/lock.ts";
import type { Server } from "../catalog/server.ts";

/** Which local servers have a process, in this hub or in another on the same store. A hub with one shares a lock. */
export class Running {
  readonly #home: string;
  /** By server name, so that a process from before an edit counts. */
  readonly #own = new Map<string, { count: number; unlock?: () => void }>();

  constructor(home: string) {
    this.#home = home;
  }

  anyOf(server: Server): boolean {
    return this.#own.has(server.name) || isShared(this.#fileOf(server));
  }

  /** Returns the way to tell that the process has gone. */
  add(server: Server): () => void {
    const own = this.#own.getOrInsert(server.name, { count: 0 });
    own.count++;
    try {
      own.unlock ??= share(this.#fileOf(server));
    } catch (error) {
      server.log.debug(`other hubs cannot be told that it runs: ${messageOf(error)}`);
    }
    return () => {
      if (--own.count > 0) return;
      own.unlock?.();
      this.#own.delete(server.name);
    };
  }

  #fileOf({ name }: Server): string {
    return join(this.#home, "locks", `runs-${digest(name).slice(0, 32)}`);
  }
}
