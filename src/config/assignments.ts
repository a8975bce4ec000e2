import JSON5 from "json5";
import type * as z from "zod";
import { Fault } from "../errors.ts";
import { isObject, type JsonObject, listOf, valueAt } from "../json.ts";
import { plural } from "../plural.ts";
import { parseOptions, type Remark } from "./options.ts";
import { gatewaySchema, SERVER_ALIASES, serverSchema } from "./schema.ts";
import { typedSecretRef } from "./variables.ts";

// `key=value`, as `set` and `add --set` take it.

/** Options whose keys are the user's own, and may have dots. */
const MAPS = /^(env|headers|approval|auth\.params)\.(.+)$/s;
/** Short forms that an object can take the place of, with nothing lost. */
const SHORT_FORMS: JsonObject = { sandbox: [true, false], auth: ["oauth"], approval: ["never"] };

interface Assignment {
  path: string[];
  /** `+` adds to a list, and `-` takes from it. */
  sign: string;
  text: string;
}

function parse(word: string): Assignment {
  const [, key, sign = "", text = ""] = /^([^=]+?)([+-]?)=(.*)$/s.exec(word) ?? [];
  // It may be a key, so it is not quoted.
  if (!key) throw new Fault("usage", "Expected key=value. Put a value with spaces in quotes.");
  const [, map, member] = MAPS.exec(key) ?? [];
  return { path: map && member ? [...map.split("."), member] : key.split("."), sign, text };
}

function withValue(parent: JsonObject, [key = "", ...rest]: string[], value: unknown): JsonObject {
  const { [key]: old, ...others } = parent;
  if (rest.length === 0) return value === undefined ? others : { ...parent, [key]: value };
  if (isObject(old)) return { ...parent, [key]: withValue(old, rest, value) };
  if (value === undefined) return parent;
  if (old !== undefined && !listOf(SHORT_FORMS[key]).includes(old))
    throw new Fault("usage", `${key} has no members, so ${[key, ...rest].join(".")} cannot be set. Set all of ${key}.`);
  return { ...parent, [key]: withValue({}, rest, value) };
}

/** What a text may stand for, the likeliest first. */
function readings(text: string): unknown[] {
  try {
    const value: unknown = JSON5.parse(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
    if (typeof value === "boolean") return [value, text, [text]];
    return typeof value === "object" ? [text, value] : [text, value, [text]];
  } catch {
    return /^[[{]/.test(text) ? [text] : [text, text.split(",").map((each) => each.trim())];
  }
}

function changedList(old: unknown, { path, sign, text }: Assignment): unknown[] {
  const list = [old ?? []].flat();
  if (sign === "+") return path[0] !== "args" && list.includes(text) ? list : [...list, text];
  if (!list.some((each) => `${each}` === text)) throw new Fault("usage", `${path.join(".")} does not have that.`);
  return list.filter((each) => `${each}` !== text);
}

/** `args.1=x` sets one item of a list, and with no value takes it out. */
function withItem(list: unknown[], { path, text }: Assignment): unknown[] {
  const at = Number(path.at(-1));
  if (at in list) return text === "" ? list.toSpliced(at, 1) : list.with(at, text);
  throw new Fault(
    "usage",
    `${path.join(".")} is not there: that list has ${plural(list.length, "item")}, counted from 0.`,
  );
}

/** Another spelling of an option would still count once the option was removed. */
function withoutAliases(entry: JsonObject, option: string | undefined): JsonObject {
  const isAlias = (key: string): boolean => (key === "disabled" ? "enabled" : SERVER_ALIASES.get(key)) === option;
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !isAlias(key)));
}

function applied(before: JsonObject, assignment: Assignment, schema: z.ZodType): JsonObject {
  const { path, sign, text } = assignment;
  const options = withoutAliases(before, path[0]);
  const [parent, old] = [valueAt(before, ...path.slice(0, -1)), valueAt(before, ...path)];
  if (Array.isArray(parent) && !sign) {
    const whole = { path: path.slice(0, -1), sign, text: JSON.stringify(withItem(parent, assignment)) };
    return applied(before, whole, schema);
  }
  if (text === "" && !sign && old !== undefined) return withValue(options, path, undefined);
  const isAbout = (remark: Remark): boolean => remark.path.every((key, at) => key === (path[at] ?? key));
  const isText = path.length > 1 && (path[0] === "env" || path[0] === "headers");
  const ref = typedSecretRef(text);
  const values = sign ? [changedList(old, assignment)] : ref || isText ? [ref ?? text] : readings(text);
  const tries = values.map((value) => {
    const result = withValue(options, path, value);
    const { wrong, unknown } = parseOptions(schema, result);
    return { result, wrong: wrong.filter(isAbout), unknown: unknown.filter(isAbout) };
  });
  // `-5` for a time-out is told that it is too small, not that it is text.
  const isMistyped = ({ message }: Remark): boolean => /^expected \w+, received/.test(message);
  const best =
    tries.find(({ wrong }) => wrong.length === 0) ?? tries.find(({ wrong }) => !wrong.some(isMistyped)) ?? tries[0];
  // A variable's value is checked when it is filled in.
  const remarks = [...(best?.unknown ?? []), ...(text === "" || ref || text.includes("${") ? [] : (best?.wrong ?? []))];
  if (!best || remarks.length > 0)
    throw new Fault("usage", remarks.map((remark) => `${remark.path.join(".")}: ${remark.message}.`).join(" "));
  return text === "" && !sign ? options : best.result;
}

/**
 * `options` with each `key=value` applied. A dotted key goes deeper, an empty value removes an option, and a value is
 * read as the type that its option takes. They are a server's, unless there is another `schema`.
 */
export function assign(options: JsonObject, words: string[], schema?: z.ZodType): JsonObject {
  const isGateway = `${options.transport ?? options.type}`.toLowerCase() === "openclaw";
  return words
    .map(parse)
    .reduce((result, each) => applied(result, each, schema ?? (isGateway ? gatewaySchema : serverSchema)), options);
}

/** The options that `words` name, each once. */
export function optionsIn(words: string[]): string[] {
  return [...new Set(words.map((word) => parse(word).path.join(".")))];
}
