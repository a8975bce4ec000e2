import { LIMITS } from "../../limits.ts";
import { Recent } from "../../recent.ts";
import { backoff } from "../../time.ts";

export const WAKE_RETRY_MS = { first: LIMITS.sweepMs, longest: 15 * 60_000 };

/** For what is asked for at every change until it has been told: one try at a time, and ever more rarely. */
export class Retries {
  readonly #running = new Set<string>();
  readonly #failed = new Recent<{ count: number; retryAt: number }>(LIMITS.callsInFlight);

  /** Runs `work`, unless that is under way for `id`, or has failed too recently. */
  async attempt(id: string, work: () => Promise<void>): Promise<void> {
    const { count = 0, retryAt = 0 } = this.#failed.get(id) ?? {};
    if (this.#running.has(id) || performance.now() < retryAt) return;
    this.#running.add(id);
    try {
      await work();
      this.#failed.delete(id);
    } catch (error) {
      this.#failed.set(id, { count: count + 1, retryAt: performance.now() + backoff(WAKE_RETRY_MS, count + 1) });
      throw error;
    } finally {
      this.#running.delete(id);
    }
  }
}
