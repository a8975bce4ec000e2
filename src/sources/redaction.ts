import type { Secrets } from "../config/secrets.ts";
import { isObject, type JsonObject } from "../json.ts";
import { isFailure, type Message } from "../protocol/messages.ts";

/** Members that go back to the server, or tie a message to a call. Nobody else is shown them. */
const OPAQUE = ["requestState", "nextCursor", "taskId", "progressToken", "requestId"];
/** Members that hold a server's remarks, wherever they stand: never a caller's data, and never sent back. */
const REMARKS = ["message", "statusMessage", "error"];

function withMember(object: JsonObject, key: string, value: unknown): JsonObject {
  return value === object[key] ? object : { ...object, [key]: value };
}

function withRemarksRedacted(given: JsonObject, secrets: Secrets): JsonObject {
  return REMARKS.reduce((object, key) => withMember(object, key, secrets.redactAll(object[key])), given);
}

/** A 2026 server puts its questions, and a task's own result, inside a result. */
function redactResult(given: JsonObject, secrets: Secrets): JsonObject {
  if (isFailure(given)) return secrets.redactAll(given);
  let result = secrets.redactResult(given);
  if (result.taskId !== undefined) result = withRemarksRedacted(result, secrets);
  if (isObject(result.task)) result = withMember(result, "task", withRemarksRedacted(result.task, secrets));
  if (isObject(result.result) && isFailure(result.result)) {
    result = withMember(result, "result", secrets.redactAll(result.result));
  }
  if (!isObject(result.inputRequests)) return result;
  const requests = Object.entries(result.inputRequests).map(([key, request]) => [
    key,
    isObject(request) && isObject(request.params)
      ? withMember(request, "params", withRemarksRedacted(request.params, secrets))
      : request,
  ]);
  return { ...result, inputRequests: Object.fromEntries(requests) };
}

function redactParams({ method, params = {} }: Message, secrets: Secrets): JsonObject {
  if (method === "notifications/message") return secrets.redactAll(params);
  // A form's choices and a resource's URI have to stay what they are.
  return withRemarksRedacted(secrets.redactResult(params), secrets);
}

/**
 * Every message of a server passes here. Errors, logs and progress lose every secret. A success loses only long
 * credentials, since a short one may be a word of the data. A message with no secret keeps its very objects.
 */
export function redactMessage(message: Message, secrets: Secrets): Message {
  if (message.error) return { ...message, error: secrets.redactAll(message.error) };
  const part = message.result ? "result" : "params";
  const given = message[part] ?? {};
  const redacted = message.result ? redactResult(given, secrets) : redactParams(message, secrets);
  if (redacted === given) return message;
  const kept = OPAQUE.filter((key) => key in given).map((key) => [key, given[key]]);
  return { ...message, [part]: { ...redacted, ...Object.fromEntries(kept) } };
}
