const MINUTE_MS = 60_000;

/** Allows so many events in any one minute. */
export class Rate {
  readonly #perMinute: number;
  #times: number[] = [];

  constructor(perMinute: number) {
    this.#perMinute = perMinute;
  }

  take(): boolean {
    const now = performance.now();
    this.#times = this.#times.filter((time) => now - time < MINUTE_MS);
    return this.#times.length < this.#perMinute && this.#times.push(now) > 0;
  }
}
