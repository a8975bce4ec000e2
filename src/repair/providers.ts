import { type JsonObject, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { inWords, typesOf, withNote } from "./schema.ts";
import { clip, without } from "./values.ts";

/** Whether a pattern is valid in JavaScript, and needs no lookaround, back reference or Unicode property. */
function isPortable(pattern: string): boolean {
  if (/\\[pPk1-9]|\(\?<?[=!]/.test(pattern.replace(/\\[\\(]/g, "_"))) return false;
  try {
    // Only parsed: a server's pattern is never run here.
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

/** OpenAI refuses a request over a pattern that its own engine cannot compile. */
export function withPortablePatterns(schema: JsonObject): JsonObject {
  const { pattern, patternProperties } = schema;
  const fitted = Object.keys(membersOf(patternProperties)).every(isPortable)
    ? schema
    : inWords(schema, "patternProperties", "additionalProperties", "unevaluatedProperties");
  if (typeof pattern !== "string" || isPortable(pattern)) return fitted;
  return withNote(without(fitted, "pattern"), `Must match the pattern ${clip(pattern, LIMITS.quotedChars)}`);
}

/** OpenAI refuses an array that has no `items`. */
export function withItems(schema: JsonObject): JsonObject {
  if ("items" in schema || !typesOf(schema).includes("array")) return schema;
  return { ...inWords(schema, "unevaluatedItems"), items: {} };
}

const KEYWORDS_OF = new Map<unknown, string[]>([
  ["object", ["properties", "patternProperties", "additionalProperties", "required"]],
  ["array", ["prefixItems", "items", "minItems", "maxItems"]],
]);

/** Gemini refuses a list of types on the items of an array, and beside `properties` or `items`. */
export function withOneType(schema: JsonObject, isItem: boolean): JsonObject {
  const types = schema.type;
  if (!Array.isArray(types) || !(isItem || types.some((type) => KEYWORDS_OF.has(type)))) return schema;
  if (types.length === 1) return { ...schema, type: types[0] };
  const others = types.filter((type) => type !== "null");
  if (isItem && others.length === 1) return withNote<JsonObject>({ ...schema, type: others[0] }, "May also be null.");
  if ("anyOf" in schema) return inWords(schema, "type");
  const moved = (type: unknown): string[] => (KEYWORDS_OF.get(type) ?? []).filter((keyword) => keyword in schema);
  const anyOf = types.map((type) => ({ type, ...Object.fromEntries(moved(type).map((key) => [key, schema[key]])) }));
  return { ...without(schema, "type", "nullable", ...types.flatMap(moved)), anyOf };
}
