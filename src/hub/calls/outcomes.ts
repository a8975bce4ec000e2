import { messageOf } from "../../errors.ts";
import type { JsonObject } from "../../json-values.ts";
import type { Log } from "../../log.ts";
import type { Store } from "../../store/store.ts";
import type { CallStore } from "./call-store.ts";
import type { Inbox } from "./inbox.ts";
import { type CallRecord, isWoken, type Outcome } from "./record.ts";
import { Retries } from "./retries.ts";

/** Wakes the conversation of a call that has ended. It may be given one call twice, if the hub died in between. */
export type Waker = (record: CallRecord & { origin: JsonObject; outcome: Outcome }) => Promise<void>;

/** Runs `wake` once no turn of the call's conversation could collect the outcome by itself. */
export type WhenIdle = (record: CallRecord, wake: () => Promise<void>) => Promise<void>;

interface Parts {
  store: Store;
  rows: CallStore;
  inbox: Inbox;
  log: Log;
}

/** The outcomes of calls that lost their callers. Each is told once: to an identical call, or by waking its conversation. */
export class Outcomes {
  readonly #parts: Parts;
  readonly #waking = new Retries();
  /** By id, how many are waiting to collect a call. */
  readonly #awaited = new Map<string, number>();
  #waker?: Waker;
  #whenIdle?: WhenIdle;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get wakes(): boolean {
    return this.#waker !== undefined;
  }

  wakeWith(waker: Waker | undefined, whenIdle?: WhenIdle): void {
    this.#waker = waker;
    this.#whenIdle = whenIdle;
    this.#parts.inbox.changes.announce();
  }

  /** Someone is about to collect a call, so it wakes nobody for now. Returns the way to stop. */
  await(id: string): () => void {
    const count = (change: number): void => {
      const left = (this.#awaited.get(id) ?? 0) + change;
      if (left > 0) this.#awaited.set(id, left);
      else this.#awaited.delete(id);
    };
    count(1);
    return () => {
      count(-1);
      this.#parts.inbox.changes.announce();
    };
  }

  /** Takes an ended call out of the store for its caller. Nothing if someone else has. It needs a transaction. */
  take(id: string): CallRecord | undefined {
    const record = this.#parts.rows.read(id);
    if (!record?.outcome || (record.told === "yes" && !record.replaceable)) return undefined;
    // Any unspent approval goes with it, so no later call can take its place.
    this.told({ ...record, replaceable: false });
    return record;
  }

  /** A call's caller has its outcome. An unspent approval stays for the next try. It needs a transaction. */
  told(record: CallRecord): void {
    const { rows, inbox } = this.#parts;
    if (record.task || (record.replaceable && record.approved)) rows.write({ ...record, told: "yes" });
    else rows.remove(record.id);
    inbox.changes.announce();
  }

  wake(id: string): void {
    const { store, rows, log } = this.#parts;
    if (!this.#waker || this.#awaited.has(id)) return;
    const wake = async (record: CallRecord): Promise<void> => {
      const waker = this.#waker;
      if (!waker || this.#awaited.has(id)) return;
      // It may have been collected while its conversation was busy. Nothing else changes a call that has ended.
      const isUntold = await store.write(() => {
        if (!rows.head(id)?.wakes) return false;
        if (isWoken(record)) rows.write({ ...record, told: "waking" });
        return true;
      });
      if (!isUntold) return;
      await waker(record as Parameters<Waker>[0]);
      await store.write(() => {
        if (isWoken(record) && rows.head(id)) this.told(record);
        else if (rows.head(id)?.wakes) rows.write({ ...record, notified: true });
      });
    };
    const work = async (): Promise<void> => {
      const record = rows.read(id);
      if (record) await (this.#whenIdle ? this.#whenIdle(record, () => wake(record)) : wake(record));
    };
    this.#waking
      .attempt(id, work)
      .catch((error) =>
        log.warn(`The outcome of call ${id} has not reached its conversation yet: ${messageOf(error)}`),
      );
  }
}
