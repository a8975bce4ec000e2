import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Store } from "../../store/store.ts";
import type { Call, CallContext } from "./call.ts";
import { type CallStore, topicOf } from "./call-store.ts";
import type { Inbox } from "./inbox.ts";
import type { Outcomes } from "./outcomes.ts";
import { type Aim, datedOutcome, type Outcome, outcomeOf } from "./record.ts";

interface Parts {
  store: Store;
  rows: CallStore;
  inbox: Inbox;
  outcomes: Outcomes;
  context: CallContext;
  /** This hub's calls that have not ended. */
  live: Iterable<Call>;
}

/** Has a call stand for an identical one that goes on without its caller, so that it is neither asked about nor run twice. */
export class IdenticalCalls {
  readonly #parts: Parts;
  /** The holders and servers that have such a call, so that an ordinary one need not look in the store. */
  #topics?: Set<string>;
  /** By key, this hub's calls from the moment that they decide to wait. */
  readonly #waiting = new Map<string, Call>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.inbox.changes.listen(() => {
      this.#topics = undefined;
    });
  }

  mayExist(holder: string, server: string): boolean {
    const { store, rows } = this.#parts;
    this.#topics ??= new Set(store.tryRead(() => rows.topics()));
    return this.#topics.size > 0 && this.#topics.has(topicOf(holder, server));
  }

  /**
   * Nothing if there is no such call. Otherwise it resolves to what its caller is to be told, or to nothing if this call
   * takes the other's place. With `waits`, this call is about to go to the inbox, and later ones find it.
   */
  join(call: Call, waits: boolean): Promise<Outcome | undefined> | undefined {
    const { store, rows } = this.#parts;
    const key = rows.keyOf(call.record.maker, call.record.aim as Aim);
    const ahead = this.#waiting.get(key);
    if (ahead && ahead !== call && !ahead.record.outcome) return this.#follow(call, ahead);
    const head = store.tryRead(() => rows.withKey(key));
    if (head) return this.#follow(call, head.id);
    if (waits) this.#waiting.set(key, call);
    return undefined;
  }

  ended(call: Call): void {
    for (const [key, each] of this.#waiting) if (each === call) this.#waiting.delete(key);
  }

  async #follow(call: Call, other: Call | string): Promise<Outcome | undefined> {
    const { store, inbox, outcomes, context, live } = this.#parts;
    while (typeof other !== "string" && !other.stored && !other.record.outcome) await other.changed();
    const id = typeof other === "string" ? other : other.record.id;
    const own = typeof other === "string" ? [...live].find(({ record }) => record.id === id) : other;
    let items: string[] = [];
    const began = performance.now();
    const stopAwaiting = outcomes.await(id);
    try {
      for (let deadline = began + context.patienceMs; !call.cancelled; await inbox.changes.next(call.signal)) {
        const record = own?.record ?? this.#parts.rows.read(id);
        if (record?.outcome) {
          const taken = await store.write(() => outcomes.take(id));
          if (record.replaceable) return void call.approve(taken?.approved);
          // Calls that waited together share the outcome.
          return datedOutcome(record);
        }
        if (!record) return outcomeOf(collectedElsewhere(id, items.map((item) => inbox.get(item)?.ending).at(-1)));
        items = record.items;
        // A conversation is woken, so it need not wait for work that may take long.
        if (
          call.caller.goesToBackground &&
          record.state === "running" &&
          performance.now() > began + context.patienceMs
        )
          return context.unfinished(record);
        if (!record.waitsFor.some((item) => inbox.get(item)?.status === "open")) {
          // An answer whose hub is not there does not keep the caller waiting for ever.
          if (own || record.state === "running")
            deadline = performance.now() + context.patienceMs + LIMITS.configPollMs;
        }
        if (performance.now() >= deadline) return context.unfinished(record);
      }
      throw call.cancelled;
    } finally {
      stopAwaiting();
    }
  }
}

/** The call that this one waited for has ended in another hub, and is gone from the store. */
function collectedElsewhere(id: string, ending = ""): Fault {
  return new Fault(
    "expired",
    `This call was not sent: an identical one, ${id}, stood for it and has ended. ${ending}`.trim(),
  );
}
