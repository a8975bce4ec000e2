import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../errors.ts";
import { isObject, type JsonObject, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { parseInputRequest } from "../protocol/input-request.ts";
import { CODE, RpcError } from "../protocol/messages.ts";
import type { PendingCall } from "./pending-calls.ts";

// A call can take many requests: round trips for input, and tasks. Each of these sees one through to its result.

/** Sends one request of a call. With `detached`, it goes out even though the call has ended. */
export type Send = (method: string, params: JsonObject, detached?: boolean) => Promise<JsonObject>;

const POLL_MS = { usual: 1000, least: 50 };
const ENDED = new Set(["completed", "failed", "cancelled"]);

function pause(pending: PendingCall, suggested: unknown): Promise<void> {
  const ms = Math.min(Math.max(Number(suggested) || POLL_MS.usual, POLL_MS.least), pending.listener.timeoutMs / 2);
  return sleep(ms, undefined, { signal: pending.signal });
}

async function answerAll(pending: PendingCall, requests: [string, unknown][]): Promise<JsonObject> {
  const answer = async ([key, request]: [string, unknown]): Promise<[string, JsonObject]> => {
    const { method, params } = membersOf(request);
    return [key, await pending.ask({ ...parseInputRequest(method, params), key })];
  };
  return Object.fromEntries(await Promise.all(requests.map(answer)));
}

function report(pending: PendingCall, task: JsonObject): void {
  pending.alive();
  pending.listener.onTask?.(typeof task.statusMessage === "string" ? task.statusMessage : undefined);
}

async function following(
  pending: PendingCall,
  task: JsonObject,
  send: Send,
  follow: () => Promise<JsonObject>,
): Promise<JsonObject> {
  pending.taskId = `${task.taskId}`;
  report(pending, task);
  try {
    return await follow();
  } catch (error) {
    send("tasks/cancel", { taskId: task.taskId }, true).catch(() => {});
    // The task was under way, so no later refusal means that the call may be sent again.
    const resendable =
      error instanceof RpcError
        ? [CODE.missingCapability, CODE.urlElicitationRequired].some((code) => code === error.code)
        : error instanceof Fault && error.kind !== "awaiting";
    throw resendable ? new Fault("outcome-unknown", messageOf(error)) : error;
  }
}

/** 2025: the result is one long request, and the polls beside it show that the task is alive. */
export async function callAsTask(pending: PendingCall, params: JsonObject, send: Send): Promise<JsonObject> {
  const created = await send("tools/call", { ...params, task: {} });
  const { task } = created;
  if (!isObject(task)) return created;
  const { taskId } = task;
  let waiting = true;
  const poll = async (): Promise<void> => {
    for (let latest = task; waiting && !ENDED.has(`${latest.status}`); report(pending, latest)) {
      await pause(pending, latest.pollInterval);
      if (waiting) latest = await send("tasks/get", { taskId });
    }
  };
  return following(pending, task, send, () => {
    poll().catch(() => {});
    return send("tasks/result", { taskId }).finally(() => {
      waiting = false;
    });
  });
}

async function pollTask(pending: PendingCall, created: JsonObject, send: Send): Promise<JsonObject> {
  const { taskId } = created;
  const answered = new Set<string>();
  for (;;) {
    const task = await send("tasks/get", { taskId });
    report(pending, task);
    if (task.status === "completed") return membersOf(task.result);
    if (task.status === "cancelled") throw new Fault("outcome-unknown", "it cancelled the task.");
    if (task.status === "failed") {
      const { code, message, data } = isObject(task.error) ? task.error : task;
      throw new RpcError(Number(code) || CODE.internal, `${message ?? task.statusMessage ?? "The task failed."}`, data);
    }
    const open = Object.entries(membersOf(task.inputRequests)).filter(([key]) => !answered.has(key));
    for (const [key] of open) answered.add(key);
    if (open.length > 0) await send("tasks/update", { taskId, inputResponses: await answerAll(pending, open) });
    else await pause(pending, task.pollIntervalMs);
  }
}

/** 2026: the request is sent again with the answers, until it yields a result or a task. */
export async function callInRounds(
  pending: PendingCall,
  method: string,
  params: JsonObject,
  send: Send,
): Promise<JsonObject> {
  let reply = await send(method, params);
  for (let round = 1; reply.resultType === "input_required"; round++) {
    if (round > LIMITS.inputRounds)
      throw new Fault("limit", `it still wanted input after ${LIMITS.inputRounds} rounds.`);
    const requests = Object.entries(membersOf(reply.inputRequests));
    if (requests.length === 0) await pause(pending, POLL_MS.least * round);
    const inputResponses = requests.length > 0 ? await answerAll(pending, requests) : undefined;
    reply = await send(method, { ...params, inputResponses, requestState: reply.requestState });
  }
  const last = reply;
  const { resultType: _type, ...result } =
    last.resultType === "task" ? await following(pending, last, send, () => pollTask(pending, last, send)) : last;
  return result;
}
