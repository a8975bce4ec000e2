import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";
import type { Store } from "./store.ts";

/** Tells of writes to the store that other processes have made, and of those that this one announces. */
export class StoreChanges {
  readonly #store: Store;
  readonly #listeners = new Set<() => void>();
  /** Those that are about to hear of a change, and so see any later one too. */
  readonly #queued = new Set<() => void>();
  #version?: string;
  #poller?: NodeJS.Timeout;
  #next?: PromiseWithResolvers<void>;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Returns the way to stop. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves at the next change, or when it is time to look for another process's. */
  async next(signal?: AbortSignal): Promise<void> {
    this.#next ??= Promise.withResolvers();
    await settlesWithin(this.#next.promise, LIMITS.configPollMs, signal);
  }

  /** Reads at each change. Resolves to the first value that `isFinal`, or to the latest after `ms` or `signal`. */
  async until<T>(read: () => T, isFinal: (value: T) => boolean, ms: number, signal?: AbortSignal): Promise<T> {
    for (const deadline = performance.now() + ms; ; await this.next(signal)) {
      const value = read();
      if (isFinal(value) || signal?.aborted || performance.now() >= deadline) return value;
    }
  }

  announce(): void {
    this.#next?.resolve();
    this.#next = undefined;
    for (const listener of this.#listeners.difference(this.#queued)) {
      this.#queued.add(listener);
      queueMicrotask(() => this.#queued.delete(listener) && listener());
    }
  }

  watch(): void {
    this.#poller ??= setInterval(() => {
      const version = this.#store.tryRead(() => this.#store.version());
      if (version !== this.#version) this.announce();
      this.#version = version;
    }, LIMITS.configPollMs).unref();
  }

  close(): void {
    clearInterval(this.#poller);
    this.#listeners.clear();
    this.announce();
  }
}
