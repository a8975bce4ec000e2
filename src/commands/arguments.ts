import JSON5 from "json5";
import { Fault, syntaxProblem } from "../errors.ts";
import { isRawNumber, type JsonObject, losesDigits, membersOf, parseJson, parseNumber, valueAt } from "../json.ts";
import { SchemaDocument, typeOf } from "../repair/document.ts";

/** `zip=01234` stays text where the tool takes text. Anything else is read as JSON if it can be. */
function coerce(text: string, schema: unknown, document: SchemaDocument): unknown {
  const admits = (type: string): boolean => document.admits(schema, type);
  const typed = !admits("string") || !admits("number") || !admits("object");
  if (typed && admits("string")) return text;
  const value = parseJson(typed && /^(true|false)$/i.test(text) ? text.toLowerCase() : text);
  if (value !== undefined && admits(typeOf(value)))
    return typed || !(losesDigits(value) && /^-?\d+$/.test(text)) ? value : text;
  if (!typed || !admits("array") || text.startsWith("[")) return text;
  // One value where a list is wanted.
  const [items] = document.facets(schema).flatMap((facet) => facet.items ?? []);
  return [document.admits(items, "string") ? text : (value ?? text)];
}

/** JSON5 gives no number's spelling, so one that it would change is refused. */
function parseLoosely(text: string): JsonObject {
  const value: JsonObject = JSON5.parse(text);
  const bare = text.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs, "");
  const [changed] = bare.match(/(?<![\w$])(?:[\d.][\w.+-]*|Infinity|NaN)(?!\s*:|[\w.+-])/g)?.filter(isChanged) ?? [];
  if (changed) throw new Error(`${changed} would not arrive as written; write strict JSON, or key=${changed}`);
  return value;
}

function isChanged(number: string): boolean {
  const parsed = parseNumber(number);
  return parsed === undefined ? !Number.isSafeInteger(Number(number)) : isRawNumber(parsed);
}

/** A call's arguments from the command line: one JSON object, `key=value` pairs, or both. */
export function parseArguments(words: string[], inputSchema?: unknown, allText = false): JsonObject {
  const document = new SchemaDocument(membersOf(inputSchema));
  const entries = words.flatMap((word): [string, unknown][] => {
    if (word.trimStart().startsWith("{")) {
      try {
        return Object.entries((parseJson(word) as JsonObject | undefined) ?? parseLoosely(word));
      } catch (error) {
        throw new Fault("usage", `The arguments are not valid JSON: ${syntaxProblem(error)}.`);
      }
    }
    const [, key, text = ""] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (!key) throw new Fault("usage", `"${word}" is neither key=value nor a JSON object.`);
    return [[key, allText ? text : coerce(text, valueAt(inputSchema, "properties", key), document)]];
  });
  return Object.fromEntries(entries);
}
