import type { Source } from "../sources/source.ts";
import type { Subscription } from "./session.ts";

interface Watch {
  subscriptions: Set<Subscription>;
  stop: AbortController;
  started: Promise<void>;
}

/** The resource subscriptions on one connection. The server is asked once per URI, however many callers share it. */
export class Watches {
  readonly #byUri = new Map<string, Watch>();

  get any(): boolean {
    return this.#byUri.size > 0;
  }

  async add(subscription: Subscription, source: Source, timeoutMs: number): Promise<void> {
    const { uri } = subscription;
    let watch = this.#byUri.get(uri);
    if (!watch) {
      const stop = new AbortController();
      watch = { subscriptions: new Set(), stop, started: source.watch(uri, stop.signal, timeoutMs) };
      this.#byUri.set(uri, watch);
    }
    watch.subscriptions.add(subscription);
    try {
      await watch.started;
    } catch (error) {
      this.remove(subscription);
      throw error;
    }
  }

  remove(subscription: Subscription): void {
    const watch = this.#byUri.get(subscription.uri);
    if (!watch?.subscriptions.delete(subscription) || watch.subscriptions.size > 0) return;
    this.#byUri.delete(subscription.uri);
    watch.stop.abort();
  }

  /** An update may name a part of the resource that was subscribed to. */
  updated(uri: string): void {
    for (const [watched, { subscriptions }] of this.#byUri) {
      const within = uri === watched || uri.startsWith(watched.endsWith("/") ? watched : `${watched}/`);
      if (within) for (const subscription of subscriptions) subscription.onUpdate(uri);
    }
  }

  /** Any of them may change unseen from now on. A caller that reads one again gets a new connection, which resumes them. */
  lose(): void {
    for (const [uri, { subscriptions }] of this.#byUri)
      for (const subscription of subscriptions) subscription.onUpdate(uri);
    this.#byUri.clear();
  }
}
