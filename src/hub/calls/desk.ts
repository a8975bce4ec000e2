import { randomBytes, randomUUID } from "node:crypto";
import { Fault } from "../../errors.ts";
import type { JsonObject } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { settlesWithin } from "../../time.ts";
import type { Site } from "../site.ts";

/** A question that its caller could not be asked, left for the owner. */
export interface Slip {
  id: string;
  server: string;
  /** The tool, prompt or resource of the call, and its arguments. */
  subject: string;
  arguments: unknown;
  /** The sender or agent, if known. */
  caller?: string;
  /** As in `elicitation/create`. */
  params: JsonObject;
  askedAt: number;
}

interface Entry {
  slip: Slip;
  answered: PromiseWithResolvers<void>;
  answer?: JsonObject;
  /** The call that is using the answer. */
  claimant?: object;
}

/**
 * Where questions wait for the owner. An answer is kept under the exact call and question that it was given for, and
 * serves one call. A call that ends on a further question gives back the answers that it has used so far.
 */
export class Desk {
  readonly #site: Site;
  readonly #entries = new Map<string, Entry>();

  constructor(site: Site) {
    this.#site = site;
  }

  get empty(): boolean {
    return this.#entries.size === 0;
  }

  get waiting(): Slip[] {
    return this.#live().flatMap(({ slip, answer }) => (answer ? [] : slip));
  }

  /** False if the question has been answered already, or has expired. */
  answer(id: string, answer: JsonObject): boolean {
    const entry = this.#live().find(({ slip }) => slip.id === id);
    if (!entry || entry.answer) return false;
    entry.answer = answer;
    entry.answered.resolve();
    return true;
  }

  /** Resolves to the answer if there is one or it comes soon. Otherwise it throws the link. */
  async ask(
    key: string,
    question: Omit<Slip, "id" | "askedAt">,
    claimant: object,
    signal?: AbortSignal,
  ): Promise<JsonObject> {
    if (!this.#site.address) {
      throw new Fault("awaiting", "it needs an answer from a person. Run this in a terminal, or with a hub running.");
    }
    this.#live();
    let entry = this.#entries.get(key);
    if (!entry || entry.claimant) entry = this.#post(key, question);
    await settlesWithin(entry.answered.promise, LIMITS.answerWaitMs, signal);
    if (entry.claimant) return this.ask(key, question, claimant, signal);
    if (!entry.answer || signal?.aborted) throw this.#awaiting(entry.slip);
    entry.claimant = claimant;
    return entry.answer;
  }

  /** Throws the link again while a question whose key begins with `call` has no answer. */
  async checkAnswered(call: string, signal?: AbortSignal): Promise<void> {
    this.#live();
    const [, entry] = this.#entries.entries().find(([key, { answer }]) => !answer && key.startsWith(call)) ?? [];
    if (entry && !(await settlesWithin(entry.answered.promise, LIMITS.answerWaitMs, signal)))
      throw this.#awaiting(entry.slip);
  }

  /** For a caller who is at the desk already. The question is there for as long as its call waits. */
  async hold(question: Omit<Slip, "id" | "askedAt">, signal: AbortSignal): Promise<JsonObject> {
    const key = randomUUID();
    const entry = this.#post(key, question);
    await settlesWithin(entry.answered.promise, LIMITS.questionMs, signal);
    this.#entries.delete(key);
    return entry.answer ?? { action: "cancel" };
  }

  /** Ends a call's claims: its answers are spent, unless it has to come again. */
  release(claimant: object, spent: boolean): void {
    for (const [key, entry] of this.#entries) {
      if (entry.claimant !== claimant) continue;
      if (spent) this.#entries.delete(key);
      else entry.claimant = undefined;
    }
  }

  #awaiting({ id }: Slip): Fault {
    return new Fault(
      "awaiting",
      `awaiting_approval. This call needs an answer from the owner. Give them this link: ${this.#site.address?.url}/question?id=${id}\n` +
        "Only they can answer there. When they have, make the same call again, with the same arguments.",
    );
  }

  #post(key: string, question: Omit<Slip, "id" | "askedAt">): Entry {
    const live = this.#live();
    const own = live.filter(({ slip }) => slip.caller === question.caller);
    if (live.length >= LIMITS.waitingQuestions || own.length >= LIMITS.waitingQuestionsPerCaller) {
      throw new Fault("limit", "too many questions are waiting for the owner already, who finds them in the console.");
    }
    const slip = { ...question, id: randomBytes(12).toString("base64url"), askedAt: Date.now() };
    const entry = { slip, answered: Promise.withResolvers<void>() };
    this.#entries.set(key, entry);
    return entry;
  }

  #live(): Entry[] {
    for (const [key, { slip }] of this.#entries)
      if (Date.now() - slip.askedAt > LIMITS.slipMs) this.#entries.delete(key);
    return [...this.#entries.values()];
  }
}
