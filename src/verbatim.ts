import { isObject, type JsonObject, parseJson } from "./json.ts";

// To write a large result as JSON again costs more than all else that the hub does with it. Every rule still sees the
// parsed result. If none has changed it, the text that it came as goes out. So a result is copied, never edited in place.

/** By each member that is an object, the result that it came in. A shallow copy of the result has these too. */
const origins = new WeakMap<object, { result: JsonObject; text: string }>();

/** As `parseJson`, for a result that is likely to be passed on. */
export function parseResult(text: string): JsonObject | undefined {
  const result = parseJson(text);
  if (!isObject(result)) return undefined;
  // A line break would end the line or the event that carries it.
  if (text.includes("\n") || text.includes("\r")) return result;
  const origin = { result, text: text.trim() };
  for (const member of Object.values(result)) if (member instanceof Object) origins.set(member, origin);
  return result;
}

/** The JSON of a result in pieces, if it is one from `parseResult`, with at most some members added. */
export function verbatim(result: JsonObject): string[] | undefined {
  const origin = origins.get(Object.values(result).find((member) => origins.has(member as object)) as object);
  if (!origin || Object.entries(origin.result).some(([key, member]) => result[key] !== member)) return undefined;
  const added = Object.entries(result).filter(([key]) => !Object.hasOwn(origin.result, key));
  const rest = JSON.stringify(Object.fromEntries(added));
  return rest === "{}" ? [origin.text] : [origin.text.slice(0, -1), `,${rest.slice(1)}`];
}
