/** The longest delay that a timer takes. */
export const FOREVER_MS = 2 ** 31 - 1;

/** Waits until `promise` settles, `ms` pass or `signal` fires. True if it settled. */
export function settlesWithin(promise: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (settled: boolean): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
      resolve(settled);
    };
    const giveUp = (): void => end(false);
    const settled = (): void => end(true);
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : Math.max(0, ms));
    signal?.addEventListener("abort", giveUp);
    promise.then(settled, settled);
  });
}

/** The pause after `failures` failures in a row, doubling each time. */
export function backoff(range: { first: number; longest: number }, failures: number): number {
  return Math.min(range.first * 2 ** Math.max(0, failures - 1), range.longest);
}
