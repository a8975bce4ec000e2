import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../errors.ts";
import { isObject, type JsonObject, membersOf, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { CODE, RpcError } from "../protocol.ts";
import type { Flight } from "./flight.ts";

// A call can take many requests: round trips for input, and tasks. Each of these sees one through to its result.

/** Sends one request of a call. With `detached`, it goes out even though the call has ended. */
export type Send = (method: string, params: JsonObject, detached?: boolean) => Promise<JsonObject>;

const POLL_MS = { usual: 1000, least: 50 };
const ENDED = new Set(["completed", "failed", "cancelled"]);

function pause(flight: Flight, suggested: unknown): Promise<void> {
  const ms = Math.min(Math.max(Number(suggested) || POLL_MS.usual, POLL_MS.least), flight.listener.timeoutMs / 2);
  return sleep(ms, undefined, { signal: flight.signal });
}

async function answerAll(flight: Flight, requests: [string, unknown][]): Promise<JsonObject> {
  const answer = async ([key, request]: [string, unknown]): Promise<[string, JsonObject]> => {
    const params = valueAt(request, "params");
    const method = `${valueAt(request, "method")}`;
    return [key, await flight.ask({ method, params: membersOf(params) }, undefined, key)];
  };
  return Object.fromEntries(await Promise.all(requests.map(answer)));
}

function report(flight: Flight, task: JsonObject): void {
  flight.alive();
  flight.listener.onTask?.(typeof task.statusMessage === "string" ? task.statusMessage : undefined);
}

async function following(
  flight: Flight,
  task: JsonObject,
  send: Send,
  follow: () => Promise<JsonObject>,
): Promise<JsonObject> {
  flight.taskId = `${task.taskId}`;
  report(flight, task);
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
export async function callAsTask(flight: Flight, params: JsonObject, send: Send): Promise<JsonObject> {
  const created = await send("tools/call", { ...params, task: {} });
  const { task } = created;
  if (!isObject(task)) return created;
  const { taskId } = task;
  let waiting = true;
  const poll = async (): Promise<void> => {
    for (let latest = task; waiting && !ENDED.has(`${latest.status}`); report(flight, latest)) {
      await pause(flight, latest.pollInterval);
      if (waiting) latest = await send("tasks/get", { taskId });
    }
  };
  return following(flight, task, send, () => {
    poll().catch(() => {});
    return send("tasks/result", { taskId }).finally(() => {
      waiting = false;
    });
  });
}

async function pollTask(flight: Flight, created: JsonObject, send: Send): Promise<JsonObject> {
  const { taskId } = created;
  const answered = new Set<string>();
  for (;;) {
    const task = await send("tasks/get", { taskId });
    report(flight, task);
    if (task.status === "completed") return membersOf(task.result);
    if (task.status === "cancelled") throw new Fault("outcome-unknown", "it cancelled the task.");
    if (task.status === "failed") {
      const { code, message, data } = isObject(task.error) ? task.error : task;
      throw new RpcError(Number(code) || CODE.internal, `${message ?? task.statusMessage ?? "The task failed."}`, data);
    }
    const open = Object.entries(membersOf(task.inputRequests)).filter(([key]) => !answered.has(key));
    for (const [key] of open) answered.add(key);
    if (open.length > 0) await send("tasks/update", { taskId, inputResponses: await answerAll(flight, open) });
    else await pause(flight, task.pollIntervalMs);
  }
}

/** 2026: the request is sent again with the answers, until it yields a result or a task. */
export async function callInRounds(
  flight: Flight,
  method: string,
  params: JsonObject,
  send: Send,
): Promise<JsonObject> {
  let reply = await send(method, params);
  for (let round = 1; reply.resultType === "input_required"; round++) {
    if (round > LIMITS.inputRounds)
      throw new Fault("limit", `it still wanted input after ${LIMITS.inputRounds} rounds.`);
    const requests = Object.entries(membersOf(reply.inputRequests));
    if (requests.length === 0) await pause(flight, POLL_MS.least * round);
    const inputResponses = requests.length > 0 ? await answerAll(flight, requests) : undefined;
    reply = await send(method, { ...params, inputResponses, requestState: reply.requestState });
  }
  const last = reply;
  const { resultType: _type, ...result } =
    last.resultType === "task" ? await following(flight, last, send, () => pollTask(flight, last, send)) : last;
  return result;
}
