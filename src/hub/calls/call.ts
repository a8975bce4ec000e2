import { randomInt, randomUUID } from "node:crypto";
import type { Progress } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject } from "../../json-values.ts";
import type { Checkpoint } from "../../sources/pending-calls.ts";
import { settlesWithin } from "../../time.ts";
import { type Caller, SESSION_ENDED } from "../caller.ts";
import type { Question, Session } from "../session.ts";
import { type Aim, type CallRecord, type CallState, hasFailed, makerOf, type Outcome, resultOf } from "./record.ts";
import type { CallResult } from "./routed-call.ts";

/** A question that waits for a caller who polls. */
export interface OpenQuestion {
  question: Question;
  resolve(answer: JsonObject): void;
  reject(error: unknown): void;
}

export interface CallContext {
  hubKind: string;
  /** How long a caller waits for the owner before it is told that the call does. */
  patienceMs: number;
  /** Writes a call's record, with `alongside` in the same transaction. */
  save(call: Call, alongside?: () => void): Promise<void>;
  /** The words for a caller whose call goes on without it. */
  unfinished(record: CallRecord): Outcome;
  /** Shows a conversation's call that has reported progress, or has then ended. */
  showProgress(record: CallRecord): void;
}

/** No two of these look alike, so that an id can be typed on a phone. */
const ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789";

export const newId = (): string => Array.from({ length: 7 }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");

/**
 * One call, from its start to its outcome. It belongs to the hub: its caller waits at it, and may leave before it ends.
 * An ordinary call is never stored. Every change of state is made here.
 */
export class Call {
  /** As the call path sees the caller. Once that has left, it can be neither asked nor told anything. */
  readonly caller: Caller;
  #questions?: Map<string, OpenQuestion>;
  /** A hub before this one began it. */
  readonly resumed: boolean;
  readonly #given: Caller;
  readonly #context: CallContext;
  readonly #record: CallRecord;
  #stored: boolean;
  #attached: boolean;
  /** Since when it has waited in the inbox. */
  #heldSince?: number;
  #waits = 0;
  /** How long its caller waits while it runs, and since when it has. */
  #foreground?: { ms: number; since: number };
  #usedKeys?: Set<string>;
  #isTask = false;
  #cancelled?: Fault;
  #onCancel?: () => void;
  #abort?: AbortController;
  #change?: PromiseWithResolvers<void>;

  /** With a `record`, it is one that a hub before this one stored. */
  constructor(caller: Caller, context: CallContext, record?: CallRecord) {
    const now = Date.now();
    this.resumed = record !== undefined;
    this.#given = caller;
    this.#context = context;
    this.#stored = record !== undefined;
    this.#attached = record === undefined;
    this.#record = record ?? {
      id: "",
      state: "running",
      createdAt: now,
      updatedAt: now,
      maker: makerOf(caller),
      hubKind: context.hubKind,
      items: [],
      waitsFor: [],
      // Every call gets these, and to add them later would take longer.
      aim: undefined,
      sentAt: undefined,
      outcome: undefined,
      replaceable: undefined,
      approved: undefined,
    };
    this.caller = { ...caller };
    if (caller.signal) this.caller.signal = undefined;
    if (caller.polls) this.caller.ask = (question) => this.#askLater(question);
    if (caller.signal?.aborted) this.#onLeft();
    else caller.signal?.addEventListener("abort", this.#onLeft);
  }

  get record(): Readonly<CallRecord> {
    return this.#record;
  }

  /** By the key under which a caller who polls answers. */
  get questions(): Map<string, OpenQuestion> {
    this.#questions ??= new Map();
    return this.#questions;
  }

  get stored(): boolean {
    return this.#stored;
  }

  /** Whether its caller still waits for it. */
  get attached(): boolean {
    return this.#attached;
  }

  /** Whether its server runs it as a task. */
  get isTask(): boolean {
    return this.#isTask;
  }

  get statusMessage(): string | undefined {
    const waiting = this.#heldSince !== undefined && this.#context.unfinished(this.#record);
    return waiting && "fault" in waiting ? waiting.fault.message : this.#record.progress?.message;
  }

  /** Fires when it is cancelled, with the reason. It is made on demand, since most calls never need one. */
  get signal(): AbortSignal {
    this.#abort ??= new AbortController();
    if (this.#cancelled) this.#abort.abort(this.#cancelled);
    return this.#abort.signal;
  }

  get cancelled(): Fault | undefined {
    return this.#cancelled;
  }

  // What a face does.

  /** Resolves at the next change of any kind. */
  changed(): Promise<void> {
    this.#change ??= Promise.withResolvers();
    return this.#change.promise;
  }

  /** Resolves to true when it has ended or `isEnough` says so, and to false when it is to go on without its caller. */
  async wait(isEnough?: () => boolean): Promise<boolean> {
    const began = performance.now();
    while (!this.#record.outcome && !isEnough?.()) {
      const isHeld = this.#heldSince !== undefined;
      const { ms = Infinity, since = 0 } = this.#waits === 0 && !this.#cancelled ? (this.#foreground ?? {}) : {};
      const until = isHeld ? Math.max(began, this.#heldSince as number) + this.#context.patienceMs : since + ms;
      if (until === Infinity) await this.changed();
      else if (until > performance.now()) await settlesWithin(this.changed(), until - performance.now());
      else if (isHeld || (await this.#toBackground())) return false;
    }
    return true;
  }

  /** What its caller is to be told now. If it has not ended, it goes on without them. */
  collect(): CallResult {
    const { outcome } = this.#record;
    if (!outcome) this.detach();
    return resultOf(outcome ?? this.#context.unfinished(this.#record));
  }

  async result(): Promise<CallResult> {
    await this.wait(() => !this.#attached);
    return this.collect();
  }

  /** Answers to questions that are not open are ignored. */
  answer(answers: JsonObject): void {
    for (const [key, { resolve }] of this.questions) {
      const answer = answers[key];
      if (!isObject(answer)) continue;
      this.questions.delete(key);
      resolve(answer);
    }
  }

  cancel(reason = new Fault("cancelled", "the call was cancelled.")): void {
    if (this.#record.outcome || this.#cancelled) return;
    this.#cancelled = reason;
    this.#abort?.abort(reason);
    this.#onCancel?.();
    this.#touch();
  }

  /** Stores it for a client that will ask after it, also after a restart. Resolves to the id of that task. */
  async keepAsTask(): Promise<string> {
    const record = this.#identified;
    record.task = randomUUID();
    // It works without the store, for as long as this hub does.
    await this.store().catch(() => {});
    return `${record.id}.${record.task}`;
  }

  /** Its id, which an ordinary call gets only when it is asked for. */
  identify(): string {
    return this.#identified.id;
  }

  /** Its caller's request has been cancelled. Unless that is because the session ended, they have taken the call back. */
  callerLeft(reason: unknown): void {
    if (this.#record.outcome || !this.#attached) return;
    if (reason === SESSION_ENDED) this.leave();
    else this.cancel();
  }

  /** Its caller has left. A call that can be come back to goes on, and any other ends. */
  leave(): void {
    if (this.#record.collectable || this.#record.task) this.detach();
    else this.cancel();
  }

  detach(): void {
    this.#attached = false;
    this.#given.signal?.removeEventListener("abort", this.#onLeft);
    Object.assign(this.caller, {
      ask: undefined,
      watchesInbox: false,
      onProgress: undefined,
      onLog: undefined,
      onTask: undefined,
    });
    this.#touch();
  }

  // What the call path does.

  /** Its own session has ended, so it goes on in another. */
  moveTo(session: Session): void {
    Object.assign(this.caller, { session, can: { ...this.caller.can, roots: undefined } });
  }

  aimAt(aim: Aim): void {
    this.#record.aim = aim;
  }

  /** It is free to run. With 0, its caller waits however long that takes. */
  goToBackgroundAfter(ms: number): void {
    if (!this.#given.goesToBackground || ms === 0) return;
    this.#foreground = { ms, since: performance.now() };
    this.#touch();
  }

  /** It waits for a person: `held` before it is sent, and `asking` after. */
  startWaiting(state: "held" | "asking"): void {
    this.#waits++;
    this.#enter(state);
  }

  stopWaiting(): void {
    if (--this.#waits > 0) return;
    this.#heldSince = undefined;
    if (this.#foreground) this.#foreground.since = performance.now();
    // A held call stays so in the store until the moment that it is sent.
    if (this.#record.state === "asking") this.#enter("running");
    else this.#touch();
  }

  /** Stores it with an inbox item, which `post` writes. Resolves to the item's id. */
  async addItem(post: (id: string) => void): Promise<string> {
    const record = this.#identified;
    const id = record.items.length === 0 ? record.id : `${record.id}-${record.items.length + 1}`;
    record.items.push(id);
    record.waitsFor.push(id);
    await this.store(() => post(id)).catch((error) => {
      record.waitsFor = record.waitsFor.filter((each) => each !== id);
      throw error;
    });
    return id;
  }

  /** A server that waits in mid-call is about to get an answer. A restart must not take it for one that never did. */
  async passOn(item: string): Promise<void> {
    const record = this.#record;
    if (record.state !== "asking" || record.checkpoint) return;
    record.waitsFor = record.waitsFor.filter((each) => each !== item);
    await this.store().catch(() => {});
  }

  /** From here on it is the inbox that it waits for, and not a person whom its caller has asked. */
  makeCollectable(): void {
    this.#record.collectable = true;
  }

  startPatience(): void {
    this.#heldSince ??= performance.now();
    this.#touch();
  }

  noteState(leansOnState: boolean): void {
    this.#record.leansOnState = leansOnState;
  }

  approve(approved: string | undefined): void {
    this.#record.approved = approved;
  }

  /** Its server stopped waiting for an answer, and this came of it. Only the owner can have it run again. */
  holdForRerun(firstOutcome: Outcome): void {
    Object.assign(this.#record, { firstOutcome, checkpoint: undefined, waitsFor: [] });
    this.#enter("held");
  }

  /** Once this has settled, no restart can send it again. */
  beforeSending(): Promise<void> | undefined {
    const record = this.#record;
    if (!record.checkpoint) {
      record.sentAt = Date.now();
      if (this.#stored) Object.assign(record, { waitsFor: [], firstOutcome: undefined });
      this.#enter("running");
    }
    return this.#stored ? this.store() : undefined;
  }

  /** Its server turned it away unread. */
  refused(): void {
    this.#record.sentAt = undefined;
  }

  onSent(cancel: () => void): void {
    this.#onCancel = cancel;
    if (this.#cancelled) cancel();
  }

  /** Without a checkpoint, the answers so far are about to go out. */
  reach(checkpoint: Checkpoint | undefined): Promise<void> | undefined {
    this.#record.checkpoint = checkpoint;
    if (!checkpoint) this.#record.waitsFor = [];
    return this.#stored ? this.store() : undefined;
  }

  reportProgress(progress: Progress): void {
    this.caller.onProgress?.(progress);
    this.#showProgress(progress);
  }

  /** A call's progress must keep growing, so this stays far below the server's own first step. */
  reportInstall(message: string, seconds: number): void {
    this.caller.onProgress?.({ progress: seconds / 1e6, message });
    this.#showProgress({ message });
  }

  reportTask(message: string | undefined): void {
    this.caller.onTask?.(message);
    if (this.#isTask && message === this.#record.progress?.message) return;
    this.#isTask = true;
    if (message) this.#showProgress({ ...this.#record.progress, message });
    this.#touch();
  }

  async store(alongside?: () => void): Promise<void> {
    const wasStored = this.#stored;
    this.#identified.origin ??= this.#given.origin?.();
    // Whatever happens while this write is under way is written too.
    this.#stored = true;
    await this.#context.save(this, alongside).catch((error) => {
      this.#stored = wasStored;
      throw error;
    });
  }

  end(outcome: Outcome, replaceable: boolean): void {
    const record = this.#record;
    const kind = "fault" in outcome ? outcome.fault.kind : undefined;
    record.outcome = outcome;
    record.replaceable = replaceable;
    if (this.#stored || record.checkpoint)
      Object.assign(record, { checkpoint: undefined, firstOutcome: undefined, waitsFor: [] });
    if (!replaceable) record.approved = undefined;
    this.#heldSince = this.#onCancel = undefined;
    if (this.#cancelled?.kind === "cancelled" && kind) this.#enter("cancelled");
    else if (kind && !record.sentAt) this.#enter("not run");
    else if (kind === "outcome-unknown" || kind === "session-doubted") this.#enter("unknown");
    else this.#enter(hasFailed(outcome) ? "failed" : "done");
    if (record.progress && record.origin) this.#context.showProgress(record);
  }

  /** False if it cannot be stored, and so keeps its caller, or has ended meanwhile. */
  async #toBackground(): Promise<boolean> {
    const { collectable } = this.#record;
    this.#foreground = undefined;
    this.#record.collectable = true;
    return this.store().then(
      () => !this.#record.outcome && !this.#cancelled,
      () => {
        this.#record.collectable = collectable;
        return false;
      },
    );
  }

  #showProgress({ progress, total, message }: Partial<Progress>): void {
    const record = this.#record;
    record.progress = { progress, total, message: typeof message === "string" ? message : undefined };
    if (this.#given.origin) this.#identified.origin ??= this.#given.origin();
    if (record.origin) this.#context.showProgress(record);
  }

  readonly #onLeft = (): void => this.callerLeft(this.#given.signal?.reason);

  get #identified(): CallRecord {
    this.#record.id ||= newId();
    return this.#record;
  }

  #askLater(question: Question): Promise<JsonObject> {
    const { signal, key: wanted = "input" } = question;
    signal.throwIfAborted();
    this.#usedKeys ??= new Set();
    const key = this.#usedKeys.has(wanted) ? `${wanted}-${this.#usedKeys.size}` : wanted;
    const { promise, resolve, reject } = Promise.withResolvers<JsonObject>();
    const withdraw = (): void => reject(signal.reason);
    signal.addEventListener("abort", withdraw);
    this.#usedKeys.add(key);
    this.questions.set(key, { question, resolve, reject });
    // Questions that are asked together travel together.
    setImmediate(() => this.#touch());
    return promise.finally(() => {
      signal.removeEventListener("abort", withdraw);
      this.questions.delete(key);
      this.#touch();
    });
  }

  #enter(state: CallState): void {
    if (this.#record.state === state) return;
    this.#record.state = state;
    this.#touch();
  }

  #touch(): void {
    this.#record.updatedAt = Date.now();
    this.#change?.resolve();
    this.#change = undefined;
  }
}
