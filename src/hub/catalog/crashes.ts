import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { backoff } from "../../time.ts";

/** Failures of a local server in a row, and the rest that it gets after too many. */
export class Crashes {
  #count = 0;
  #latestAt = 0;
  #restartAt = 0;
  #reason = "";

  /** A process that began at `startedAt` failed to start, or ended by itself. */
  add(startedAt: number, reason: string): void {
    // Copies that die together are one failure: only a fresh start that fails again makes a loop.
    if (startedAt < this.#latestAt) return;
    this.#latestAt = performance.now();
    this.#reason = reason;
    const excess = ++this.#count - LIMITS.freeRestarts;
    if (excess >= 0) this.#restartAt = performance.now() + backoff(LIMITS.restartMs, excess + 1);
  }

  clear(): void {
    this.#count = this.#latestAt = this.#restartAt = 0;
  }

  /** Throws while the rest lasts. */
  checkRested(): void {
    if (this.#restartAt === 0) return;
    const seconds = Math.ceil((this.#restartAt - performance.now()) / 1000);
    if (seconds <= 0) return;
    throw new Fault("limit", `it keeps failing, and is not started again for ${seconds} s. Last time, ${this.#reason}`);
  }
}
