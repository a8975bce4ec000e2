import type { Progress, Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { InputRequest } from "../protocol.ts";
import { Recent } from "../recent.ts";
import { Deadline } from "../time.ts";

/** A call's side of its conversation with the server. */
export interface Listener {
  /** The same for calls whose questions all go to the same person. */
  party: unknown;
  /** Whose call it is, where that is wider than `party`. A call that they gave up does not cloud their next one. */
  person: string;
  /** Whose call it is, whatever the session. */
  sender: string;
  timeoutMs: number;
  signal?: AbortSignal;
  /** The definition of the tool being called. */
  tool?: Tool;
  logLevel?: string;
  /** What a 2026 server is told that it may ask during this call. */
  capabilities(): JsonObject;
  /** A `Fault` from here ends the call. `key` is a 2026 server's name for the question. */
  onRequest(request: InputRequest, signal: AbortSignal, key?: string): Promise<JsonObject>;
  onProgress?(progress: Progress): void;
  onLog?(params: JsonObject): void;
  /** The server runs the call as a task, and this is its latest word on it. */
  onTask?(statusMessage: string | undefined): void;
}

export function tooSlow(timeoutMs: number): Fault {
  return new Fault(
    "outcome-unknown",
    `it did not answer within ${timeoutMs} ms. Raise its "requestTimeoutMs" if it needs longer.`,
  );
}

type OnFail = (flight: Flight, reason: Fault) => void;

/** One call in flight, with its clock: progress restarts it, a question stops it, and it has a hard limit. */
export class Flight {
  readonly id: number;
  readonly listener: Listener;
  readonly startedAt = performance.now();
  taskId?: string;
  /** What ended the call before its answer came. */
  failure?: Fault;
  timedOut = false;
  landed = false;
  hasAsked = false;
  readonly #onFail: OnFail;
  /** Made on demand, since most calls never need one. */
  #abort?: AbortController;
  readonly #deadline: Deadline;
  #hardLimit: number;
  #pauses = 0;
  #pausedAt = 0;

  constructor(id: number, listener: Listener, onFail: OnFail) {
    this.#onFail = onFail;
    this.id = id;
    this.listener = listener;
    this.#hardLimit = this.startedAt + Math.max(listener.timeoutMs, LIMITS.callMs);
    this.#deadline = new Deadline(listener.timeoutMs, () => {
      this.timedOut = !this.asking && !this.failure;
      if (this.timedOut) this.fail(tooSlow(listener.timeoutMs));
    });
    if (listener.signal?.aborted) this.#cancel();
    else listener.signal?.addEventListener("abort", this.#cancel);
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
    if (this.asking || performance.now() < this.#hardLimit) this.#deadline.restart();
    else
      this.fail(
        new Fault("outcome-unknown", `it was still at work after ${LIMITS.callMs / 60_000} minutes, the limit.`),
      );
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
  async ask(request: InputRequest, withdrawn?: AbortSignal, key?: string): Promise<JsonObject> {
    this.hasAsked = true;
    const signal = withdrawn ? AbortSignal.any([withdrawn, this.signal]) : this.signal;
    try {
      return await this.paused(this.listener.onRequest(request, signal, key));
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

  land(): void {
    this.landed = true;
    this.#deadline.clear();
    this.listener.signal?.removeEventListener("abort", this.#cancel);
    // A question that outlives its call is withdrawn.
    if (this.asking) this.#cancel();
  }

  readonly #cancel = (): void => this.fail(new Fault("outcome-unknown", "the call was cancelled."));
}

function personOf({ listener }: Flight): unknown {
  return listener.person;
}

/** The calls in flight on one connection. */
export class Flights {
  readonly #all = new Map<unknown, Flight>();
  /** By person, until when a server may still be working on a call that was given up. */
  readonly #abandoned = new Map<unknown, number>();
  /** By person, until when a server may yet come out with the question of a call that ended without one. */
  readonly #unasked = new Recent<number>();
  readonly #senders = new Set<string>();
  #nextId = 1;

  start(listener: Listener, onFail: OnFail): Flight {
    const flight = new Flight(this.#nextId++, listener, onFail);
    this.#all.set(flight.id, flight);
    this.#senders.add(listener.sender);
    return flight;
  }

  end(flight: Flight): void {
    this.#all.delete(flight.id);
    if (flight.failure) {
      this.#forgetOld();
      this.#abandoned.set(personOf(flight), performance.now() + LIMITS.abandonedCallMs);
    }
    const { person } = flight.listener;
    if (flight.hasAsked) this.#unasked.delete(person);
    else this.#unasked.set(person, performance.now() + LIMITS.abandonedCallMs);
    flight.land();
  }

  failAll(reason: Fault): void {
    for (const flight of this.#all.values()) flight.fail(reason);
  }

  byId(id: unknown): Flight | undefined {
    return this.#all.get(id);
  }

  /**
   * The calls that a message of a 2025 server may belong to. Its stream or its task says which; failing that, it is
   * any of them if they are all one party's. Otherwise there is no telling, and the answer is none.
   */
  behind(streamOf: unknown, taskId: unknown): Flight[] {
    const all = [...this.#all.values()];
    if (taskId !== undefined && all.some((flight) => flight.taskId === taskId)) {
      return all.filter((flight) => flight.taskId === taskId);
    }
    if (streamOf !== undefined) return all.filter((flight) => flight.id === streamOf);
    this.#forgetOld();
    const [first] = all;
    if (!first || all.some(({ listener }) => listener.party !== first.listener.party)) return [];
    return this.#abandoned.keys().every((person) => person === personOf(first)) ? all : [];
  }

  /**
   * Whether a message that only `behind` ties to a call may be a late one from someone else's, which has ended. What
   * another sender left in the server is never ruled out. Another conversation of the same sender is, after a while.
   */
  mayBeAnothers(flight: Flight, streamOf: unknown, taskId: unknown): boolean {
    if (streamOf !== undefined || (taskId !== undefined && flight.taskId === taskId)) return false;
    const now = performance.now();
    const isOpen = ([person, until]: [string, number]): boolean => person !== flight.listener.person && until > now;
    return this.#senders.size > 1 || this.#unasked.entries().some(isOpen);
  }

  #forgetOld(): void {
    for (const [person, until] of this.#abandoned) if (until < performance.now()) this.#abandoned.delete(person);
  }
}
