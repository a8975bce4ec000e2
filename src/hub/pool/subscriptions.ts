import type { Source } from "../../sources/source.ts";

/** A caller's interest in one resource. It outlives the connections that serve it. */
export interface Subscription {
  server: string;
  /** As its server knows it. */
  uri: string;
  onUpdate(uri: string): void;
  /** It may have changed unseen. A read tells, and has any new connection take up the subscription. */
  onDoubt(): void;
}

interface Subscribed {
  subscriptions: Set<Subscription>;
  stop: AbortController;
  started: Promise<void>;
}

/** The resource subscriptions on one connection. The server is asked once per URI, however many callers share it. */
export class Subscriptions {
  readonly #byUri = new Map<string, Subscribed>();
  readonly #onNone: () => void;

  /** `onNone` hears when the last one has been removed. */
  constructor(onNone: () => void) {
    this.#onNone = onNone;
  }

  get any(): boolean {
    return this.#byUri.size > 0;
  }

  async add(subscription: Subscription, source: Source, timeoutMs: number): Promise<void> {
    const { uri } = subscription;
    let subscribed = this.#byUri.get(uri);
    if (!subscribed) {
      const stop = new AbortController();
      subscribed = { subscriptions: new Set(), stop, started: source.subscribe(uri, stop.signal, timeoutMs) };
      this.#byUri.set(uri, subscribed);
    }
    subscribed.subscriptions.add(subscription);
    try {
      await subscribed.started;
    } catch (error) {
      this.remove(subscription);
      throw error;
    }
  }

  remove(subscription: Subscription): void {
    const subscribed = this.#byUri.get(subscription.uri);
    if (!subscribed?.subscriptions.delete(subscription) || subscribed.subscriptions.size > 0) return;
    this.#byUri.delete(subscription.uri);
    subscribed.stop.abort();
    if (!this.any) this.#onNone();
  }

  /** An update may name a part of the resource that was subscribed to. */
  updated(uri: string): void {
    for (const [watched, { subscriptions }] of this.#byUri) {
      const within = uri === watched || uri.startsWith(watched.endsWith("/") ? watched : `${watched}/`);
      if (within) for (const subscription of subscriptions) subscription.onUpdate(uri);
    }
  }

  doubt(): void {
    for (const { subscriptions } of this.#byUri.values()) for (const each of subscriptions) each.onDoubt();
  }

  lose(): void {
    this.doubt();
    this.#byUri.clear();
  }
}
