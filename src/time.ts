/** The longest delay that a timer takes. */
export const FOREVER_MS = 2 ** 31 - 1;

/** A timer that is later than this was held up: the process was suspended, or its thread was blocked. */
const LATE_MS = 1000;

/**
 * A timer for giving up on someone else. Timers run before input is read, so after a suspend a plain one would throw
 * away an answer that is already there. This one starts again when it is late, and lets input be read before it fires.
 */
export class Deadline {
  readonly #timer: NodeJS.Timeout;
  #startedAt = performance.now();
  #lastLook?: NodeJS.Immediate;
  #cleared = false;

  constructor(ms: number, onPassed: () => void) {
    this.#timer = setTimeout(() => {
      if (performance.now() - this.#startedAt > ms + LATE_MS) this.restart();
      else this.#lastLook = setImmediate(onPassed);
    }, ms);
  }

  restart(): void {
    if (this.#cleared) return;
    clearImmediate(this.#lastLook);
    this.#startedAt = performance.now();
    this.#timer.refresh();
  }

  clear(): void {
    this.#cleared = true;
    clearImmediate(this.#lastLook);
    clearTimeout(this.#timer);
  }

  unref(): this {
    this.#timer.unref();
    return this;
  }
}

/** As `AbortSignal.timeout`, on a `Deadline`. */
export function timeoutSignal(ms: number): AbortSignal {
  const abort = new AbortController();
  new Deadline(ms, () => abort.abort(new DOMException(`no answer came within ${ms} ms`, "TimeoutError"))).unref();
  return abort.signal;
}

/** Waits until `promise` settles, `ms` pass or `signal` fires. True if it settled. */
export function settlesWithin(promise: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (settled: boolean): void => {
      deadline.clear();
      signal?.removeEventListener("abort", giveUp);
      resolve(settled);
    };
    const giveUp = (): void => end(false);
    const settled = (): void => end(true);
    const deadline = new Deadline(signal?.aborted ? 0 : Math.max(0, ms), giveUp);
    signal?.addEventListener("abort", giveUp);
    promise.then(settled, settled);
  });
}

/** The pause after `failures` failures in a row, doubling each time. */
export function backoff(range: { first: number; longest: number }, failures: number): number {
  return Math.min(range.first * 2 ** Math.max(0, failures - 1), range.longest);
}

/** What a `Retry-After` header asks for, as a number or as a date. 0 if there is none. */
export function secondsToWait(retryAfter: unknown): number {
  const seconds = Number(retryAfter);
  return Math.max(0, Number.isNaN(seconds) ? (Date.parse(`${retryAfter}`) - Date.now()) / 1000 || 0 : seconds);
}
