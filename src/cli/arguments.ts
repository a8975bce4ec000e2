import JSON5 from "json5";
import { Fault, messageOf } from "../errors.ts";
import { isObject, type JsonObject, valueAt } from "../json.ts";

function typesOf(schema: unknown): unknown[] {
  if (!isObject(schema)) return [];
  const branches = [schema.anyOf, schema.oneOf].flat().flatMap(typesOf);
  const listed = Array.isArray(schema.enum) ? schema.enum.map((value) => typeof value) : [];
  return [schema.type ?? [], branches, listed].flat();
}

/** `zip=01234` stays text where the tool takes text. Anything else is read as JSON if it can be. */
function coerce(text: string, schema: unknown): unknown {
  if (typesOf(schema).includes("string")) return text;
  try {
    const value: unknown = JSON.parse(text);
    // An id too long for a number would be rounded.
    return /^-?\d+$/.test(text) && !Number.isSafeInteger(value) ? text : value;
  } catch {
    return text;
  }
}

/** A call's arguments from the command line: one JSON object, `key=value` pairs, or both. */
export function parseArguments(words: string[], inputSchema?: unknown, allText = false): JsonObject {
  const entries = words.flatMap((word): [string, unknown][] => {
    if (word.trimStart().startsWith("{")) {
      try {
        return Object.entries(JSON5.parse<JsonObject>(word));
      } catch (error) {
        throw new Fault("usage", `The arguments are not valid JSON: ${messageOf(error).replace("JSON5: ", "")}.`);
      }
    }
    const [, key, text = ""] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (!key) throw new Fault("usage", `"${word}" is neither key=value nor a JSON object.`);
    return [[key, allText ? text : coerce(text, valueAt(inputSchema, "properties", key))]];
  });
  return Object.fromEntries(entries);
}

/** The words of a chat message. Quotes hold a value together, the curled ones of a phone too; an apostrophe is a letter. */
export function wordsIn(text: string): string[] {
  const words = text.match(/(?:["“„«][^"“”»]*["“”»]|\S)+/g) ?? [];
  return words.map((word) => word.replace(/["“„«]([^"“”»]*)["“”»]/g, "$1"));
}
