import { randomUUID } from "node:crypto";
import { isObject, type JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { InputRequest } from "../protocol/input-request.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, RpcError } from "../protocol/messages.ts";
import { errorOf } from "./requests.ts";

export interface OpenQuestion {
  method: string;
  params: JsonObject;
  signal: AbortSignal;
  settle: PromiseWithResolvers<JsonObject>;
  /** It has been put to a 2025 client. */
  sent?: boolean;
}

/** A call that can outlive the request that began it: a task, or a 2026 call that waits for the client's answers. */
export class Job {
  /** By the key under which the client answers. */
  readonly questions = new Map<string, OpenQuestion>();
  outcome?: Pick<Message, "result" | "error">;
  /** The server runs it as a task. */
  lasting = false;
  /** Where its progress and logs go just now. */
  audience?: { send(message: Message): void };
  readonly #abort = new AbortController();
  readonly #createdAt = Date.now();
  #updatedAt = this.#createdAt;
  #statusMessage?: string;
  #usedKeys?: Set<string>;
  #change?: PromiseWithResolvers<void>;

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  get status(): string {
    if (this.signal.aborted) return "cancelled";
    if (this.outcome) return this.outcome.error ? "failed" : "completed";
    return this.questions.size > 0 ? "input_required" : "working";
  }

  /** The members that a task has in both eras. */
  describe(taskId: string): JsonObject {
    return {
      taskId,
      status: this.status,
      statusMessage: this.outcome?.error?.message ?? this.#statusMessage,
      createdAt: new Date(this.#createdAt).toISOString(),
      lastUpdatedAt: new Date(this.#updatedAt).toISOString(),
    };
  }

  /** Its result, once it has an outcome. */
  result(): JsonObject {
    const { result, error } = this.outcome ?? {};
    if (error) throw new RpcError(error.code, error.message, error.data);
    return result as JsonObject;
  }

  follow(call: Promise<JsonObject>): void {
    call.then(
      (result) => this.#end({ result }),
      (error) => this.#end({ error: errorOf(error) }),
    );
  }

  /** Resolves at the next change of any kind. */
  changed(): Promise<void> {
    this.#change ??= Promise.withResolvers();
    return this.#change.promise;
  }

  ask({ method, params }: InputRequest, signal: AbortSignal, wantedKey = "input"): Promise<JsonObject> {
    signal.throwIfAborted();
    this.#usedKeys ??= new Set();
    const key = this.#usedKeys.has(wantedKey) ? `${wantedKey}-${this.#usedKeys.size}` : wantedKey;
    this.#usedKeys.add(key);
    const settle = Promise.withResolvers<JsonObject>();
    const withdraw = (): void => settle.reject(signal.reason);
    signal.addEventListener("abort", withdraw);
    this.questions.set(key, { method, params, signal, settle });
    // Questions that are asked together travel together.
    setImmediate(() => this.#touch());
    return settle.promise.finally(() => {
      signal.removeEventListener("abort", withdraw);
      this.questions.delete(key);
      this.#touch();
    });
  }

  /** Answers to questions that are not open are ignored. */
  answer(answers: JsonObject): void {
    for (const [key, { settle }] of this.questions) {
      const answer = answers[key];
      if (!isObject(answer)) continue;
      this.questions.delete(key);
      settle.resolve(answer);
    }
  }

  readonly report = (statusMessage: string | undefined): void => {
    if (this.lasting && statusMessage === this.#statusMessage) return;
    this.lasting = true;
    this.#statusMessage = statusMessage;
    this.#touch();
  };

  readonly cancel = (): void => {
    if (this.outcome) return;
    this.#end({ error: { code: CODE.internal, message: "The call was cancelled." } });
    this.#abort.abort();
  };

  #end(outcome: Job["outcome"]): void {
    this.outcome ??= outcome;
    this.#touch();
  }

  #touch(): void {
    this.#updatedAt = Date.now();
    this.#change?.resolve();
    this.#change = undefined;
  }
}

/** The jobs that one client can come back to, under names that cannot be guessed. */
export class Jobs {
  readonly #all = new Map<unknown, { job: Job; expiry: NodeJS.Timeout }>();

  get entries(): [string, Job][] {
    return Array.from(this.#all, ([name, { job }]) => [`${name}`, job]);
  }

  /** Throws unless there is room for one more. The oldest finished job makes way. */
  makeRoom(): void {
    if (this.#all.size < LIMITS.jobs) return;
    const [finished] = this.entries.find(([, job]) => job.outcome) ?? [];
    if (!this.take(finished))
      throw new RpcError(CODE.internal, `${LIMITS.jobs} calls are waiting, which is the limit.`);
  }

  keep(job: Job, ms: number, name: string = randomUUID()): string {
    this.#all.set(name, { job, expiry: setTimeout(() => this.take(name)?.cancel(), ms).unref() });
    return name;
  }

  task(taskId: unknown): Job {
    const kept = this.#all.get(taskId);
    if (!kept) throw new RpcError(CODE.invalidParams, "There is no such task. It may have expired.");
    return kept.job;
  }

  take(name: unknown): Job | undefined {
    const kept = this.#all.get(name);
    this.#all.delete(name);
    clearTimeout(kept?.expiry);
    return kept?.job;
  }

  close(): void {
    for (const name of this.#all.keys()) this.take(name)?.cancel();
  }
}
