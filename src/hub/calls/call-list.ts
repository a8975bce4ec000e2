import { Fault } from "../../errors.ts";
import type { InFlight } from "../../in-flight.ts";
import type { JsonObject } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { pauseWhenSpent } from "../../slices.ts";
import type { Store } from "../../store/store.ts";
import type { TokenHolder } from "../session.ts";
import type { Call } from "./call.ts";
import type { CallStore } from "./call-store.ts";
import type { Inbox } from "./inbox.ts";
import type { Outcomes } from "./outcomes.ts";
import { type CallRecord, hasEnded, type Outcome, resultOf } from "./record.ts";

interface Parts {
  store: Store;
  rows: CallStore;
  inbox: Inbox;
  outcomes: Outcomes;
  /** This hub's calls that have not ended. */
  live: InFlight<Call>;
}

/** As much of a call as a client's task needs. It may run in another hub, or have ended in one. */
export type Task = Pick<Call, "record" | "questions" | "statusMessage" | "changed" | "answer" | "cancel" | "collect">;

interface Selection {
  records: CallRecord[];
  /** Says so, if some were left out. */
  notes: string[];
}

export const cancelledOnRequest = (): Fault =>
  new Fault("cancelled", "Clawspan cancelled the call, as it was asked to.");

/** Finds calls by their ids, in this hub and in the store, to show, cancel or collect them. */
export class CallList {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Those that are held or running, and the latest that are uncollected. Oldest first. */
  async select(isWanted: (record: CallRecord) => boolean = () => true): Promise<Selection> {
    const { rows, live } = this.#parts;
    const isListed = (record: CallRecord): boolean => (!record.outcome || record.told !== "yes") && isWanted(record);
    const own = [...live].filter(({ record, caller }) => record.aim && !caller.look);
    const seen = new Set(own.map((call) => call.identify()));
    const records = own.map(({ record }) => record).filter(isListed);
    /** False if it has left some out. */
    const add = async (ids: Iterable<string>, most = Infinity): Promise<boolean> => {
      const full = records.length + most;
      for (const id of ids) {
        await pauseWhenSpent();
        const record = seen.has(id) ? undefined : rows.read(id);
        seen.add(id);
        if (!record || !isListed(record)) continue;
        if (records.length === full) return false;
        records.push(record);
      }
      return true;
    };
    await add(rows.due().flatMap(({ id, state }) => (hasEnded(state) ? [] : id)));
    const isWhole = await add(rows.uncollected(), LIMITS.listedOutcomes);
    return {
      records: records.sort((a, b) => a.createdAt - b.createdAt),
      notes: isWhole ? [] : [`Only the latest ${LIMITS.listedOutcomes} uncollected calls are listed.`],
    };
  }

  get(id: string): CallRecord | undefined {
    return this.#live(id)?.record ?? this.#parts.rows.read(id);
  }

  runsHere(id: string): boolean {
    return this.#live(id) !== undefined;
  }

  /** Its caller is told, as of any other outcome. One that runs in another hub ends when that hub sees the request. */
  async cancel(id: string): Promise<void> {
    const { store, rows, inbox } = this.#parts;
    const own = this.#live(id);
    if (own) return own.cancel(cancelledOnRequest());
    await store.write(() => rows.askToCancel(id));
    inbox.changes.announce();
  }

  /** Resolves to a call once it has ended, or as it is after `ms`. */
  ended(id: string, ms: number, signal?: AbortSignal): Promise<CallRecord | undefined> {
    const isOver = (record?: CallRecord): boolean => !record || !!record.outcome;
    return this.#parts.inbox.changes.until(() => this.get(id), isOver, ms, signal);
  }

  /** As `ended`, for the call's own conversation. An outcome that it gets this way wakes nobody. */
  async collect(id: string, ms: number, signal?: AbortSignal): Promise<CallRecord | undefined> {
    const { store, outcomes } = this.#parts;
    const stopAwaiting = outcomes.await(id);
    try {
      const record = await this.ended(id, ms, signal);
      if (record?.outcome && !signal?.aborted) await store.write(() => outcomes.told(record));
      return record;
    } finally {
      stopAwaiting();
    }
  }

  /** The task that `keepAsTask` named so, for the token that it was given to. */
  task(taskId: unknown, { token }: TokenHolder): Task | undefined {
    const [id = "", secret] = `${taskId}`.split(".");
    let last = this.get(id);
    if (!last?.task || last.task !== secret || last.maker.token.token !== token) return undefined;
    const current = (): CallRecord => {
      if (!last?.outcome) last = this.get(id) ?? last;
      return last as CallRecord;
    };
    return (
      this.#live(id) ?? {
        get record() {
          return current();
        },
        questions: new Map(),
        statusMessage: undefined,
        changed: () => this.#parts.inbox.changes.next(),
        answer: (_answers: JsonObject) => {},
        cancel: () => void this.cancel(id).catch(() => {}),
        collect: () => resultOf(current().outcome as Outcome),
      }
    );
  }

  #live(id: string): Call | undefined {
    return id ? this.#parts.live.values().find(({ record }) => record.id === id) : undefined;
  }
}
