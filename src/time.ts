/** The longest delay that a timer takes. */
export const FOREVER_MS = 2 ** 31 - 1;

/** Waits until `promise` settles or `ms` pass. True if it settled. */
export function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.max(0, ms), false);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** The pause after `failures` failures in a row, doubling each time. */
export function backoff(range: { first: number; longest: number }, failures: number): number {
  return Math.min(range.first * 2 ** Math.max(0, failures - 1), range.longest);
}
