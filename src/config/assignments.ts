import JSON5 from "json5";
import type * as z from "zod";
import { Fault } from "../errors.ts";
import { isObject, type JsonObject, listOf, valueAt } from "../json.ts";
import { plural } from "../plural.ts";
import { parseOptions, type Remark } from "./options.ts";
import { SERVER_ALIASES, schemaOf } from "./schema.ts";
import { typedSecretRef } from "./variables.ts";

// `key=value`, as `set` and `add --set` take it.

/** Options whose keys are the user's own, and may have dots. */
const MAPS = /^(env|headers|approval|auth\.params)\.(.+)$/s;
/** Short forms that an object can take the place of, with nothing lost. */
const SHORT_FORMS: JsonObject = { sandbox: [true, false], auth: ["oauth"], approval: ["never"] };
/** Lists in whose items a comma is a character like any other. */
const WHOLE_ITEMS = /^(args|roots|customTools|sandbox\.(read|write))$/;
const LOCAL_ONLY = /^(args|env|cwd)$/;
const REMOTE_ONLY = /^(url|headers|apiKey|sslVerify|clientCert|clientKey|caCert|o?auth)$/;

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
  if (/^(\w+:\/\/)?…$/.test(text)) throw new Fault("usage", `${key}: put a value in the place of "…".`);
  const [, map, member] = MAPS.exec(key) ?? [];
  const path = map && member ? [...map.split("."), member] : key.split(".");
  // A phone makes a dash of two hyphens.
  return { path, sign, text: path[0] === "args" ? text.replace(/(?<=^|[,["'])[—–](?=[a-z])/g, "--") : text };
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
  const option = path.join(".");
  const items: unknown[] = WHOLE_ITEMS.test(option) ? [text] : (readings(text).find(Array.isArray) ?? [text]);
  if (sign === "+") return option === "args" ? [...list, text] : [...new Set([...list, ...items])];
  if (!new Set(items).isSubsetOf(new Set(list.map(String)))) throw new Fault("usage", `${option} does not have that.`);
  return list.filter((each) => !items.includes(`${each}`));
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

/** Throws if an assignment that the schema takes would do nothing, or the opposite of what was meant. */
function checkEffect(result: JsonObject, { path, sign, text }: Assignment): void {
  const [option = ""] = path;
  const include = valueAt(result, "toolFilter", "include");
  if (path[1] === "include" && Array.isArray(include) && include.length === 0) {
    const ways = "To offer them all, use toolFilter.include=, and to offer none, enabled=false";
    throw new Fault("usage", `An empty toolFilter.include hides no tool. ${ways}.`);
  }
  if (text === "" || sign === "-") return;
  if (result.command && REMOTE_ONLY.test(option)) {
    const way = option === "url" ? "Take that out with command=" : `It takes a key as env.NAME=\${KEY}`;
    throw new Fault("usage", `${option} has no effect on a server with a "command". ${way}.`);
  }
  if (result.url && !result.command && LOCAL_ONLY.test(option))
    throw new Fault("usage", `${option} has no effect on a server with a "url". It takes apiKey and headers.Name.`);
}

/**
 * `options` with each `key=value` applied. A dotted key goes deeper, an empty value removes an option, and a value is
 * read as the type that its option takes. They are a server's, unless there is another `schema`.
 */
export function assign(options: JsonObject, words: string[], schema: z.ZodType = schemaOf(options)): JsonObject {
  const assignments = words.map(parse);
  const result = assignments.reduce((before, each) => applied(before, each, schema), options);
  for (const each of assignments) checkEffect(result, each);
  return result;
}

/** The options that `words` name, each once. */
export function optionsIn(words: string[]): string[] {
  return [...new Set(words.map((word) => parse(word).path.join(".")))];
}
