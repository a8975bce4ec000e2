import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject, membersOf, parseJson, valueAt } from "../../json.ts";

/** In a result's `_meta`, the `details` that the tool returned beside its content. */
export const DETAILS = "clawspan/details";

/** OpenClaw's tools report many failures as a success, with one of these as `details.status`. */
const FAILED = new Set([
  ...["error", "failed", "failure", "invalid", "timeout", "timed_out"],
  ...["blocked", "denied", "forbidden", "disabled", "unavailable", "approval-unavailable"],
  ...["aborted", "cancelled", "canceled", "killed"],
]);

function asText(value: unknown): JsonObject {
  return { type: "text", text: typeof value === "string" ? value : JSON.stringify(value) };
}

/** MCP carries a file as a resource. The hub repairs any other block that MCP does not know. */
function toBlock(block: unknown): unknown {
  if (!isObject(block) || typeof block.data !== "string" || /^(text|image|audio)$/.test(`${block.type}`)) return block;
  const { type: _type, data, mimeType, ...rest } = block;
  const uri = `openclaw:///${encodeURIComponent(`${rest.filename ?? rest.name ?? "file"}`.toWellFormed())}`;
  return { type: "resource", resource: { uri, mimeType, blob: data }, _meta: { "clawspan/file": rest } };
}

/** Gives the verdict of OpenClaw's `isToolResultError`, so that a client is told what an agent would be. */
function hasFailed(details: unknown): boolean {
  const { ok, success, status, error, timedOut, exitCode } = membersOf(details);
  const verdicts = [ok, success];
  if (verdicts.includes(false) || timedOut === true || error) return true;
  const state = typeof status === "string" ? status.trim().toLowerCase() : "";
  if (FAILED.has(state) && !verdicts.includes(true)) return true;
  // A command that ran to its end has answered, as `grep` does with 1.
  return state !== "completed" && typeof exitCode === "number" && exitCode !== 0;
}

/** An OpenClaw tool's result as an MCP one. */
export function toResult(result: unknown): JsonObject {
  if (!isObject(result) || !Array.isArray(result.content)) {
    return { content: result === undefined ? [] : [asText(result)] };
  }
  const { content: blocks, details, ...rest } = result;
  const content = blocks.length === 0 && details !== undefined ? [asText(details)] : blocks.map(toBlock);
  // A client may show structured content in place of the blocks, so it is set only where the two say the same.
  const same = content.length === 1 && isDeepStrictEqual(parseJson(`${valueAt(content[0], "text")}`), details);
  return {
    ...rest,
    content,
    ...(same && isObject(details) && { structuredContent: details }),
    ...(details !== undefined && { _meta: { ...membersOf(rest._meta), [DETAILS]: details } }),
    ...(hasFailed(details) && { isError: true }),
  };
}
