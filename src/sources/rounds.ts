import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../errors.ts";
import { isObject, type JsonObject, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { parseInputRequest } from "../protocol/input-request.ts";
import { CODE, RpcError } from "../protocol/messages.ts";
import { backoff } from "../time.ts";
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

/** Whether a request about a task may work if it is made again. The task itself goes on meanwhile. */
function isPassing(error: unknown): boolean {
  return error instanceof Fault && ["unreachable", "outcome-unknown", "busy"].includes(error.kind);
}

/** Makes a request about a task until the server answers it, or the call ends. */
async function persistently(pending: PendingCall, request: () => Promise<JsonObject>): Promise<JsonObject> {
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      if (pending.failure || !isPassing(error)) throw error;
      await sleep(backoff(LIMITS.reconnectMs, failures), undefined, { signal: pending.signal });
    }
  }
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
    await pending.listener.onCheckpoint({ taskId: task.taskId });
    return await follow();
  } catch (error) {
    if (pending.failure) send("tasks/cancel", { taskId: task.taskId }, true).catch(() => {});
    // The task was under way, so no later refusal means that the call may be sent again.
    const resendable =
      error instanceof RpcError
        ? [CODE.missingCapability, CODE.urlElicitationRequired].some((code) => code === error.code)
        : error instanceof Fault;
    throw resendable ? new Fault("outcome-unknown", messageOf(error)) : error;
  }
}

/** 2025: the result is one long request, and the polls beside it show that the task is alive. */
function awaitTask(pending: PendingCall, task: JsonObject, send: Send): Promise<JsonObject> {
  const { taskId } = task;
  let waiting = true;
  const poll = async (): Promise<void> => {
    for (let latest = task; waiting && !ENDED.has(`${latest.status}`); report(pending, latest)) {
      await pause(pending, latest.pollInterval);
      if (waiting) latest = await persistently(pending, async () => (waiting ? send("tasks/get", { taskId }) : latest));
    }
  };
  return following(pending, task, send, () => {
    poll().catch(() => {});
    return persistently(pending, () => send("tasks/result", { taskId })).finally(() => {
      waiting = false;
    });
  });
}

export async function callAsTask(pending: PendingCall, params: JsonObject, send: Send): Promise<JsonObject> {
  const created = await send("tools/call", { ...params, task: {} });
  return isObject(created.task) ? awaitTask(pending, created.task, send) : created;
}

/** Follows a task that an earlier connection began. */
export async function resumeTask(
  pending: PendingCall,
  taskId: unknown,
  modern: boolean,
  send: Send,
): Promise<JsonObject> {
  const task = await persistently(pending, () => send("tasks/get", { taskId })).catch((error) => {
    throw new Fault("outcome-unknown", `its task could not be taken up again: ${messageOf(error)}`);
  });
  return modern ? following(pending, task, send, () => pollTask(pending, task, send)) : awaitTask(pending, task, send);
}

async function pollTask(pending: PendingCall, created: JsonObject, send: Send): Promise<JsonObject> {
  const { taskId } = created;
  const answered = new Set<string>();
  for (;;) {
    const task = await persistently(pending, () => send("tasks/get", { taskId }));
    report(pending, task);
    if (task.status === "completed") return membersOf(task.result);
    if (task.status === "cancelled") throw new Fault("outcome-unknown", "it cancelled the task.");
    if (task.status === "failed") {
      const { code, message, data } = isObject(task.error) ? task.error : task;
      throw new RpcError(Number(code) || CODE.internal, `${message ?? task.statusMessage ?? "The task failed."}`, data);
    }
    const open = Object.entries(membersOf(task.inputRequests)).filter(([key]) => !answered.has(key));
    for (const [key] of open) answered.add(key);
    const inputResponses = open.length > 0 && (await answerAll(pending, open));
    if (inputResponses) await persistently(pending, () => send("tasks/update", { taskId, inputResponses }));
    else await pause(pending, task.pollIntervalMs);
  }
}

/** 2026: the request is sent again with the answers, until it yields a result or a task. */
export async function callInRounds(
  pending: PendingCall,
  method: string,
  params: JsonObject,
  send: Send,
  inputRequired?: JsonObject,
): Promise<JsonObject> {
  let reply = inputRequired ?? (await send(method, params));
  for (let round = 1; reply.resultType === "input_required"; round++) {
    if (round > LIMITS.inputRounds)
      throw new Fault("limit", `it still wanted input after ${LIMITS.inputRounds} rounds.`);
    const requests = Object.entries(membersOf(reply.inputRequests));
    if (requests.length === 0) await pause(pending, POLL_MS.least * round);
    await pending.listener.onCheckpoint({ inputRequired: reply });
    const inputResponses = requests.length > 0 ? await answerAll(pending, requests) : undefined;
    await pending.listener.onCheckpoint();
    reply = await send(method, { ...params, inputResponses, requestState: reply.requestState }).catch((error) => {
      // An earlier round has run, so this refusal does not mean that the call may start again.
      throw error instanceof Fault ? new Fault("outcome-unknown", error.message) : error;
    });
  }
  const last = reply;
  const { resultType: _type, ...result } =
    last.resultType === "task" ? await following(pending, last, send, () => pollTask(pending, last, send)) : last;
  return result;
}
