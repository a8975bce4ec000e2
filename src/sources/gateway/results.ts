import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject, membersOf, parseJson, valueAt } from "../../json.ts";

/** In a result's `_meta`, the `details` that the tool returned beside its content. */
export const DETAILS = "clawspan/details";

/** OpenClaw's tools report many failures as a success, with one of these as `details.status`. */
const FAILED = /^(error|fail(ed|ure)|timeout|timed_out|blocked|denied|forbidden|unavailable|disabled|aborted|invalid)$/;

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

function hasFailed(details: unknown): boolean {
  const { ok, success, status, error } = membersOf(details);
  const verdict = ok ?? success;
  return typeof verdict === "boolean" ? !verdict : Boolean(error) || FAILED.test(`${status}`);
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
