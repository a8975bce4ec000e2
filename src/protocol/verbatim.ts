import { randomUUID } from "node:crypto";
import type { JsonText } from "../growing-bytes.ts";
import { isObject, type JsonObject, nestsTooDeep, valueAt } from "../json.ts";
import { parseBytes } from "../parse-bytes.ts";
import { parseJsonExactly } from "../parse-json.ts";
import { nextMark } from "../repeat-marks.ts";
import { unfolded } from "../repeated-strings.ts";
import { toJson } from "./long-text.ts";
import type { Message } from "./messages.ts";

// To write large results and arguments as JSON again costs more than all else that the hub does with them. Every rule
// still sees them parsed. If none has changed them, they go out as they came. So they are copied, never edited in place.

/** A part of a message, ready to write. */
export type Piece = string | Buffer;

/** By each member that is an object, the result that it came in, and its JSON less the closing brace. */
const origins = new WeakMap<object, { result: JsonObject; opening: Piece }>();

/** By a request's arguments, their JSON. */
const argumentSources = new WeakMap<object, Buffer>();

/** It would end the line or event that carries the message. */
const hasLineBreak = (json: string): boolean => json.includes("\n") || json.includes("\r");

/** As `parseJson`, for a result that is likely to be passed on. */
export function parseResult(json: JsonText): JsonObject | undefined {
  const parsed = typeof json === "string" ? { ...parseJsonExactly(json), text: json } : parseBytes(json);
  const { value: result, isExact, text } = parsed;
  if (!isObject(result)) return undefined;
  // No rule has seen the first of two members with one key.
  if (!isExact || hasLineBreak(text)) return result;
  const origin = { result, opening: json.slice(0, json.lastIndexOf("}")) };
  for (const member of Object.values(result)) if (member instanceof Object) origins.set(member, origin);
  return result;
}

/** The JSON of a result, if it is one from `parseResult` or a shallow copy, with at most some members added. */
export function verbatim(result: JsonObject): Piece[] | undefined {
  const origin = origins.get(Object.values(result).find((member) => origins.has(member as object)) as object);
  if (!origin || Object.entries(origin.result).some(([key, member]) => result[key] !== member)) return undefined;
  const added = Object.entries(result).filter(([key]) => !Object.hasOwn(origin.result, key));
  const rest = JSON.stringify(Object.fromEntries(added));
  return [...unfolded(origin.opening), rest === "{}" ? "}" : `,${rest.slice(1)}`];
}

/** A request's JSON before its arguments, and after them. */
function aroundArguments(request: Message): Buffer[] | undefined {
  const standIn = randomUUID();
  const outer = { ...request, params: { ...request.params, arguments: standIn } };
  if (nestsTooDeep(outer)) return undefined;
  return JSON.stringify(outer)
    .split(`"${standIn}"`)
    .map((part) => Buffer.from(part));
}

/** As `parseJson`, for the bytes of a large request. */
export function parseRequest(bytes: Buffer): unknown {
  const { value, isExact, text } = parseBytes(bytes);
  const args = valueAt(value, "params", "arguments");
  if (!isObject(args) || !isExact || hasLineBreak(text) || nextMark(bytes, 0) !== -1) return value;
  // If the rest of the request is spelled as we would spell it, what lies between is the arguments.
  const [before, after] = aroundArguments(value as Message) ?? [];
  if (!before?.equals(bytes.subarray(0, before.length)) || !after?.equals(bytes.subarray(-after.length))) return value;
  argumentSources.set(args, bytes.subarray(before.length, -after.length));
  return value;
}

/** The JSON of a message to a server. A large one comes in pieces, to be written in turn. */
export function jsonFor(message: Message): string | Buffer[] {
  const source = argumentSources.get(message.params?.arguments as object);
  return (source && aroundArguments(message)?.toSpliced(1, 0, source)) ?? toJson(message);
}
