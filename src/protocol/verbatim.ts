import { isUtf8 } from "node:buffer";
import { isObject, type JsonObject } from "../json.ts";
import { parseJsonWithKeys } from "../parse-json.ts";
import { unfolded } from "../repeated-strings.ts";

// To write a large result as JSON again costs more than all else that the hub does with it. Every rule still sees the
// parsed result. If none has changed it, it goes out as it came. So a result is copied, never edited in place.

/** A part of a message, ready to write. */
export type Piece = string | Buffer;

/** By each member that is an object, the result that it came in, and its JSON less the closing brace. */
const origins = new WeakMap<object, { result: JsonObject; opening: Piece }>();

/** As `parseJson`, for a result that is likely to be passed on. With the text's `bytes`, it need not be encoded again. */
export function parseResult(text: string, bytes?: Buffer): JsonObject | undefined {
  const { value: result, repeatsKeys } = parseJsonWithKeys(text);
  if (!isObject(result)) return undefined;
  const source = bytes && isUtf8(bytes) ? bytes : text;
  // No rule has seen the first of two members with one key. A line break would end the line or event that carries it.
  if (repeatsKeys || source.includes("\n") || source.includes("\r")) return result;
  const origin = { result, opening: source.slice(0, source.lastIndexOf("}")) };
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
