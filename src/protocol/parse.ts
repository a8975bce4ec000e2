import { decode, type JsonText, partOf } from "../growing-bytes.ts";
import { isWholeNumber, nestsTooDeep, parseJson } from "../json.ts";
import { isObject, type JsonObject, membersOf } from "../json-values.ts";
import { EDGE_BYTES } from "../lines.ts";
import { beforeParsing } from "../slices.ts";
import { CODE, isId, type Message } from "./messages.ts";
import { parseResult } from "./verbatim.ts";

function textOf(value: unknown): string {
  return typeof value === "string" ? value : nestsTooDeep(value) ? "" : (JSON.stringify(value) ?? "");
}

function toMessage(value: unknown): Message | undefined {
  if (!isObject(value)) return undefined;
  // Some servers leave out `jsonrpc`. A line of a JSON log may have an id and a result too, but has more besides.
  if (!("jsonrpc" in value) && !Object.keys(value).every((key) => /^(id|result|error)$/.test(key))) return undefined;
  const { method, params, result, error } = value;
  // Some servers write "" for the id of a request that they could not read.
  const id = isId(value.id) && !(error && value.id === "") ? value.id : undefined;
  if (error) {
    const { code, message, data }: JsonObject = isObject(error) ? error : { message: error };
    const known = isWholeNumber(code) ? Number(code) : CODE.internal;
    return { jsonrpc: "2.0", id, error: { code: known, message: textOf(message ?? error), data } };
  }
  if (id !== undefined && "result" in value) {
    if (result === null || isObject(result)) return { jsonrpc: "2.0", id, result: result ?? {} };
    return { jsonrpc: "2.0", id, result: { content: [{ type: "text", text: textOf(result) }] } };
  }
  return typeof method === "string" ? { jsonrpc: "2.0", id, method, params: membersOf(params) } : undefined;
}

// Every serializer puts an answer's id first or last, so its two ends say what it is and where its result lies.
const VERSION = String.raw`"jsonrpc"\s*:\s*"2\.0"`;
const ID = String.raw`"id"\s*:\s*"?(\d+)"?`;
const HEAD = new RegExp(
  String.raw`^\s*\{\s*(?:${VERSION}\s*,\s*)?(?:${ID}\s*,\s*)?(?:${VERSION}\s*,\s*)?"(result|error)"\s*:`,
);
const TAIL = new RegExp(String.raw`(?:,\s*${VERSION}\s*)?(?:,\s*${ID}\s*)?(?:,\s*${VERSION}\s*)?\}\s*$`);
/** From this length on, an answer is worth passing on as it came. */
const LARGE_CHARS = 4096;

function idIn(start: RegExpExecArray | null, end: RegExpExecArray | null): number | undefined {
  const found = start && (start[1] ?? end?.[1]);
  return found ? Number(found) : undefined;
}

/** The id of an answer of which only the two ends were kept. */
export function idAtEdges(head: string, tail: string): number | undefined {
  return idIn(HEAD.exec(head), TAIL.exec(tail));
}

function largeAnswer(json: JsonText): Message | undefined {
  const start = HEAD.exec(partOf(json, 0, EDGE_BYTES));
  const end = TAIL.exec(partOf(json, -EDGE_BYTES));
  const id = idIn(start, end);
  if (start?.[2] !== "result" || !end || id === undefined) return undefined;
  const result = parseResult(json.slice(start[0].length, -end[0].length));
  return result && { jsonrpc: "2.0", id, result };
}

/** The JSON-RPC messages in a line, body or event: none if it holds something else. */
export function parseMessages(json: JsonText): Message[] {
  beforeParsing(json.length);
  const large = json.length >= LARGE_CHARS && largeAnswer(json);
  if (large) return [large];
  const text = decode(json);
  // A parse that fails costs as much as a whole call, and many bodies and lines are no JSON at all.
  if (!/^\s*[[{]/.test(text)) return [];
  const value = parseJson(text.trimStart());
  if (Array.isArray(value)) return value.flatMap((each) => toMessage(each) ?? []);
  const message = toMessage(value);
  return message ? [message] : [];
}
