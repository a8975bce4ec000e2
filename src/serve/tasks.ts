import type { Call } from "../hub/calls/call.ts";
import type { Task } from "../hub/calls/call-list.ts";
import type { Session } from "../hub/session.ts";
import type { JsonObject } from "../json-values.ts";
import { LIMITS } from "../limits.ts";
import { CODE, type Message, RpcError } from "../protocol/messages.ts";
import type { Face } from "./face.ts";
import type { ClientCall } from "./methods.ts";
import { findTask } from "./methods.ts";

/** The members that a task has in both eras. */
export function describeTask(taskId: unknown, { record, questions, statusMessage }: Task): JsonObject {
  const { state, outcome, createdAt, updatedAt } = record;
  const error = outcome && "error" in outcome ? outcome.error : undefined;
  const ended = state === "cancelled" ? state : error ? "failed" : "completed";
  return {
    taskId,
    status: outcome ? ended : questions.size > 0 ? "input_required" : "working",
    statusMessage: error?.message ?? statusMessage,
    createdAt: new Date(createdAt).toISOString(),
    lastUpdatedAt: new Date(updatedAt).toISOString(),
  };
}

/** A call that its client comes back to. */
export interface KeptCall<Known extends Task = Call> extends ClientCall<Known> {
  /** Where its progress and logs go just now. */
  outlet?: { send(message: Message): void };
}

/** Cancels a task, and resolves when it has ended. */
export async function cancelTask({ call }: KeptCall<Task>): Promise<void> {
  call.cancel();
  while (!call.record.outcome) await call.changed();
}

/** The calls that one client can come back to, under names that cannot be guessed: tasks, or rounds of input. */
export class KeptCalls {
  readonly #all = new Map<unknown, { kept: KeptCall; expiry: NodeJS.Timeout }>();

  get entries(): [string, KeptCall][] {
    return Array.from(this.#all, ([name, { kept }]) => [`${name}`, kept]);
  }

  /** Throws unless there is room for one more. The oldest that has ended makes way. */
  makeRoom(): void {
    if (this.#all.size < LIMITS.tasks) return;
    const [ended] = this.entries.find(([, { call }]) => call.record.outcome) ?? [];
    if (!this.take(ended)) throw new RpcError(CODE.internal, `${LIMITS.tasks} calls are waiting, which is the limit.`);
  }

  keep(kept: KeptCall, ms: number, name: string): string {
    this.#all.set(name, { kept, expiry: setTimeout(() => this.take(name)?.call.leave(), ms).unref() });
    return name;
  }

  async keepTask(kept: KeptCall): Promise<string> {
    return this.keep(kept, LIMITS.taskMs, await kept.call.keepAsTask());
  }

  task(taskId: unknown, face: Face, session: Session): KeptCall<Task> {
    const found = this.#all.get(taskId)?.kept ?? findTask(face, taskId, session);
    if (!found) throw new RpcError(CODE.invalidParams, "There is no such task. It may have expired.");
    return found;
  }

  take(name: unknown): KeptCall | undefined {
    const found = this.#all.get(name);
    this.#all.delete(name);
    clearTimeout(found?.expiry);
    return found?.kept;
  }

  close(): void {
    for (const name of this.#all.keys()) this.take(name)?.call.leave();
  }
}
