import JSON5 from "json5";
import { isObject, type JsonObject } from "../json.ts";

// A server gets its arguments, variables and headers as text. So where a parser would change a number in one of those,
// such as 1234567890123456789 or 1.0, the config is read as if the number were in quotes.

/** The lists and the maps that hold such text, in every client's spelling. */
const LISTS = /^(args|command)$/;
const MAPS = /^(env|environment|headers|http_?headers)$/i;
/** The members of these have names that a user chose. */
const NAMED_MEMBERS = /^(servers|mcp|mcp_?servers|properties)$/i;

/** Strings and comments, which are passed over, and words. A word that is a key takes its sign along. */
const TOKENS = {
  json: /"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|\/\/[^\r\n]*|\/\*.*?\*\/|[\w$.+-]+/gs,
  toml: /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|#[^\n]*|[\w.:+-]+(?:[ \t]*=)?/gs,
};
const NUMBER = /^[+-]?(0[xob][\da-fA-F_]+|0X[\da-fA-F]+|\.?\d[\d_.]*([eE][+-]?[\d_]+)?|Infinity|NaN|inf|nan)$/;

function* numberPaths(value: unknown, path: string[]): Generator<string[]> {
  if (typeof value !== "object" || value === null) return;
  const [parent = "", key = ""] = ["", "", ...path].slice(-2);
  const holdsText = (isObject(value) ? MAPS : LISTS).test(key) && !NAMED_MEMBERS.test(parent);
  for (const [name, item] of Object.entries(value)) {
    if (typeof item === "object") yield* numberPaths(item, [...path, name]);
    else if (holdsText && (typeof item === "number" || typeof item === "bigint")) yield [...path, name];
  }
}

/** Parses a config with `parse`, and keeps the spelling of the numbers that a server gets. */
export function parseKeepingNumbers<T>(text: string, syntax: keyof typeof TOKENS, parse: (text: string) => T): T {
  const value = parse(text);
  const paths = [...numberPaths(value, [])];
  if (paths.length === 0) return value;
  const quoted = parse(text.replace(TOKENS[syntax], (token) => (NUMBER.test(token) ? `"${token}"` : token)));
  for (const path of paths) {
    const key = path.pop() ?? "";
    const holderIn = (root: T): JsonObject => path.reduce((each, step) => each[step] as JsonObject, root as JsonObject);
    const [holder, written] = [holderIn(value), holderIn(quoted)[key]];
    if (typeof holder[key] === "bigint" || `${holder[key]}` !== written) holder[key] = written;
  }
  return value;
}

function parseJson5(text: string): unknown {
  try {
    // OpenClaw writes plain JSON, which this reads many times faster. Every command starts by reading that file.
    return JSON.parse(text);
  } catch {
    return JSON5.parse(text);
  }
}

/** A config in JSON or JSON5. */
export function parseJsonConfig(text: string): unknown {
  return parseKeepingNumbers(text, "json", parseJson5);
}
