import JSON5 from "json5";
import { Fault, syntaxProblem } from "../errors.ts";
import { SchemaDocument, typeOf } from "../hub/fit/document.ts";
import { isLongInteger, type JsonObject, membersOf, parseJson, valueAt } from "../json.ts";

/** `zip=01234` stays text where the tool takes text. Anything else is read as JSON if it can be. */
function coerce(text: string, schema: unknown, document: SchemaDocument): unknown {
  const admits = (type: string): boolean => document.admits(schema, type);
  const typed = !admits("string") || !admits("number") || !admits("object");
  if (typed && admits("string")) return text;
  const value = parseJson(typed && /^(true|false)$/i.test(text) ? text.toLowerCase() : text);
  if (value !== undefined && admits(typeOf(value))) return typed || !isLongInteger(value) ? value : text;
  if (!typed || !admits("array") || text.startsWith("[")) return text;
  // One value where a list is wanted.
  const [items] = document.facets(schema).flatMap((facet) => facet.items ?? []);
  return [document.admits(items, "string") ? text : (value ?? text)];
}

function parseLoosely(text: string): JsonObject {
  return JSON5.parse(text, (key, value) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    throw new Error(`"${key}" would be rounded; write strict JSON, or ${key}=…`);
  });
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

/** The words of a chat message. Quotes hold a value together, the curled ones of a phone too; an apostrophe is a letter. */
export function wordsIn(text: string): string[] {
  const words = text.match(/(?:["“„«][^"“”»]*["“”»]|\S)+/g) ?? [];
  return words.map((word) => word.replace(/["“„«]([^"“”»]*)["“”»]/g, "$1"));
}
