import type { Progress, ServerCapabilities, Tool } from "@modelcontextprotocol/client";
import { setCommand } from "../advice.ts";
import { Fault } from "../errors.ts";
import { InFlight } from "../in-flight.ts";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { InputRequest } from "../protocol/input-request.ts";
import { Recent } from "../recent.ts";
import { Deadline } from "../time.ts";

export type ServerQuestion = InputRequest & {
  /** A 2026 server's name for it. */
  key?: string;
  /** It may stem from another person's call, so this call's own person must not see it. */
  doubtful?: boolean;
};

/** A remote server's session, as another process needs it to go on there. */
export interface RemoteSession {
  id: string;
  version: string;
  capabilities: ServerCapabilities;
}

/** A 2026 server's request for input, or a task. A 2025 server may know a task only within its session. */
export type Checkpoint = { inputRequired: JsonObject } | { taskId: unknown; session?: RemoteSession };

/** A call's side of its conversation with the server. */
export interface CallListener {
  /** The same for calls whose questions all go to the same person. */
  party: unknown;
  /** Whose call it is, where that is wider than `party`. A call that they gave up does not cloud their next one. */
  person: string;
  /** Whose call it is, whatever the session. */
  sender: string;
  timeoutMs: number;
  /** Takes the way to cancel the call. */
  onSent(cancel: () => void): void;
  /** The definition of the tool being called. */
  tool?: Tool;
  logLevel?: string;
  /** What a 2026 server is told that it may ask during this call. */
  capabilities(): JsonObject;
  /** A `Fault` from here ends the call. */
  onRequest(question: ServerQuestion, signal: AbortSignal): Promise<JsonObject>;
  onProgress?(progress: Progress): void;
  onLog?(params: JsonObject): void;
  /** Where the call could be taken up by another process. Without one, it no longer can. It is awaited. */
  onCheckpoint(checkpoint?: Checkpoint): Promise<void> | undefined;
  /** The server runs the call as a task, and this is its latest word on it. */
  onTask?(statusMessage: string | undefined): void;
  /** Whether the hub is stopping, and the next one will follow its task. */
  isHandedOn?(): boolean;
}

export function tooSlow(timeoutMs: number): Fault {
  return new Fault(
    "outcome-unknown",
    `it did not answer within ${timeoutMs} ms, so Clawspan cancelled the request. If it needs longer, use ${setCommand({ requestTimeoutMs: timeoutMs * 2 })}.`,
  );
}

type OnFail = (pending: PendingCall, reason: Fault) => void;

/** One call in flight, with its clock: progress restarts it, a question stops it, and it has a hard limit. */
export class PendingCall {
  readonly id: number;
  readonly listener: CallListener;
  readonly startedAt = performance.now();
  taskId?: string;
  /** What ended the call before its answer came. */
  failure?: Fault;
  timedOut = false;
  ended = false;
  hasAsked = false;
  readonly #onFail: OnFail;
  /** Made on demand, since most calls never need one. */
  #abort?: AbortController;
  readonly #deadline: Deadline;
  #lastChance?: Deadline;
  #hardLimit: number;
  #pauses = 0;
  #pausedAt = 0;
  readonly #cancel = (): void => this.fail(new Fault("outcome-unknown", "the call was cancelled."));

  constructor(id: number, listener: CallListener, onFail: OnFail) {
    this.#onFail = onFail;
    this.id = id;
    this.listener = listener;
    this.#hardLimit = this.startedAt + Math.max(listener.timeoutMs, LIMITS.callMs);
    this.#deadline = new Deadline(listener.timeoutMs, () => {
      this.timedOut = !this.asking && !this.failure;
      if (this.timedOut) this.fail(tooSlow(listener.timeoutMs));
    });
    listener.onSent(this.#cancel);
  }

  /** Its reason is the `Fault` that ended the call. */
  get signal(): AbortSignal {
    this.#abort ??= new AbortController();
    if (this.failure) this.#abort.abort(this.failure);
    return this.#abort.signal;
  }

  get asking(): boolean {
    return this.#pauses > 0;
  }

  /** The server has shown that it is still at work. */
  alive(): void {
    if (this.asking || performance.now() < this.#hardLimit) return void this.#deadline.restart();
    // After a suspend, the answer may be right behind this sign of life.
    const late = new Fault(
      "outcome-unknown",
      `it was still at work after ${LIMITS.callMs / 3_600_000} hours, the limit, so Clawspan cancelled the call.`,
    );
    this.#lastChance ??= new Deadline(LIMITS.closeStepMs, () => this.fail(late));
  }

  async paused<T>(wait: Promise<T>): Promise<T> {
    if (this.#pauses++ === 0) this.#pausedAt = performance.now();
    try {
      return await wait;
    } finally {
      if (--this.#pauses === 0) this.#hardLimit += performance.now() - this.#pausedAt;
      this.#deadline.restart();
    }
  }

  /** Puts one of the server's requests to the caller. */
  async ask(question: ServerQuestion, withdrawn?: AbortSignal): Promise<JsonObject> {
    this.hasAsked = true;
    const signal = withdrawn ? AbortSignal.any([withdrawn, this.signal]) : this.signal;
    try {
      return await this.paused(this.listener.onRequest(question, signal));
    } catch (error) {
      if (error instanceof Fault) this.fail(error);
      throw error;
    }
  }

  fail(reason: Fault): void {
    if (this.failure) return;
    this.failure = reason;
    this.#abort?.abort(reason);
    this.#onFail(this, reason);
  }

  end(): void {
    this.ended = true;
    this.#deadline.clear();
    this.#lastChance?.clear();
    // A question that outlives its call is withdrawn.
    if (this.asking) this.#cancel();
  }
}

function personOf({ listener }: PendingCall): unknown {
  return listener.person;
}

/** The calls in flight on one connection. */
export class PendingCalls {
  readonly #all = new InFlight<PendingCall>();
  /** By person, until when a server may still be working on a call that was given up. */
  readonly #abandoned = new Map<unknown, number>();
  /** By person, until when a server may yet come out with the question of a call that ended without one. */
  readonly #unasked = new Recent<{ until: number }>();
  readonly #senders = new Set<string>();
  #nextId = 1;

  start(listener: CallListener, onFail: OnFail): PendingCall {
    const pending = new PendingCall(this.#nextId++, listener, onFail);
    this.#all.set(pending.id, pending);
    this.#senders.add(listener.sender);
    return pending;
  }

  end(pending: PendingCall): void {
    this.#all.take(pending.id);
    if (pending.failure) {
      this.#forgetOld();
      this.#abandoned.set(personOf(pending), performance.now() + LIMITS.abandonedCallMs);
    }
    const { person } = pending.listener;
    const [known, until] = [this.#unasked.get(person), performance.now() + LIMITS.abandonedCallMs];
    if (pending.hasAsked) this.#unasked.delete(person);
    else if (known) known.until = until;
    else this.#unasked.set(person, { until });
    pending.end();
  }

  /** The `lastWords` of a process that several senders have used may quote any of them, so none is told them. */
  failAll(reason: Fault, lastWords?: string): void {
    const isPrivate = lastWords && this.#senders.size > 1;
    const told = isPrivate
      ? new Fault(reason.kind, reason.message.replace(lastWords, " Its log has its stderr."))
      : reason;
    for (const pending of this.#all.values()) pending.fail(told);
  }

  /** Whether the server has a task that another hub will follow. */
  get anyHandedOn(): boolean {
    return this.#all.values().some(({ taskId, listener }) => taskId !== undefined && listener.isHandedOn?.());
  }

  /** Whether a call that has not been given up began before a time. */
  anyBegunBefore(time: number): boolean {
    return this.#all.values().some(({ startedAt, failure }) => !failure && startedAt < time);
  }

  byId(id: unknown): PendingCall | undefined {
    return this.#all.get(id);
  }

  /**
   * The calls that a message of a 2025 server may belong to. Its stream or its task says which; failing that, it is
   * any of them if they are all one party's. Otherwise there is no telling, and the answer is none.
   */
  behind(streamOf: unknown, taskId: unknown): PendingCall[] {
    const all = [...this.#all.values()];
    if (taskId !== undefined && all.some((pending) => pending.taskId === taskId)) {
      return all.filter((pending) => pending.taskId === taskId);
    }
    if (streamOf !== undefined) return all.filter((pending) => pending.id === streamOf);
    this.#forgetOld();
    const [first] = all;
    if (!first || all.some((pending) => personOf(pending) !== personOf(first))) return [];
    // A call that waits for an answer is not the one that asks, if another is there.
    const working = all.filter((pending) => !pending.asking);
    const candidates = working.length > 0 ? working : all;
    if (candidates.some(({ listener }) => listener.party !== candidates[0]?.listener.party)) return [];
    return this.#abandoned.keys().every((person) => person === personOf(first)) ? candidates : [];
  }

  /**
   * Whether a message that only `behind` ties to a call may be a late one from someone else's, which has ended. What
   * another sender left in the server is never ruled out. Another conversation of the same sender is, after a while.
   */
  mayBeAnothers(pending: PendingCall, streamOf: unknown, taskId: unknown): boolean {
    if (streamOf !== undefined || (taskId !== undefined && pending.taskId === taskId)) return false;
    const now = performance.now();
    const isOpen = ([person, { until }]: [string, { until: number }]): boolean =>
      person !== pending.listener.person && until > now;
    return this.#senders.size > 1 || this.#unasked.entries().some(isOpen);
  }

  #forgetOld(): void {
    for (const [person, until] of this.#abandoned) if (until < performance.now()) this.#abandoned.delete(person);
  }
}
