import { createHash } from "node:crypto";
import { isObject, type JsonObject } from "./json-values.ts";
import { skimmed } from "./lazy-strings.ts";
import { LIMITS } from "./limits.ts";
import { isRawNumber, losesDigits, parseJson, type RawNumber } from "./parse-json.ts";

export { isObject, type JsonObject, listOf, membersOf, valueAt } from "./json-values.ts";
export { isRawNumber, isWholeNumber, losesDigits, numberOf, parseJson, parseNumber } from "./parse-json.ts";

/** A copy of `value` with every string in it replaced. */
export function mapStrings<T>(value: T, replace: (text: string, path: string[]) => string, path: string[] = []): T {
  if (typeof value === "string") return replace(value, path) as T;
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, replace, [...path, `${index}`])) as T;
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapStrings(item, replace, [...path, key])]);
  return Object.fromEntries(entries) as T;
}

/** Each string in a value, with the keys that lead to it. */
export function stringsIn(value: unknown): { path: string[]; text: string }[] {
  const found: { path: string[]; text: string }[] = [];
  mapStrings(value, (text, path) => {
    found.push({ path, text });
    return text;
  });
  return found;
}

function digestWith(value: unknown, keepsDigits: (key: string, number: RawNumber) => boolean): string {
  function sorted(this: JsonObject, key: string, item: unknown): unknown {
    const given = this[key];
    if (isRawNumber(given)) return keepsDigits(key, given) ? item : given.valueOf();
    return isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => compareText(a, b))) : item;
  }
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex");
}

/** A hex digest that depends neither on the order of keys nor on how a number is spelled. */
export function digest(value: unknown): string {
  return digestWith(value, (_key, number) => losesDigits(number));
}

/** TOML has integers that are too large for a number, and so for JSON. In a list, undefined would pass for null. */
const asJson = (value: unknown): unknown =>
  JSON.parse(JSON.stringify({ value }, (_key, item) => (typeof item === "bigint" ? `${item}n` : item)));

export const same = (a: unknown, b: unknown): boolean => digest(asJson(a)) === digest(asJson(b));

const BOUND = /^(exclusiveM|m)(inimum|aximum)$|^max(Length|Items|Properties)$/;

/** The digest under which a tool's definition is stored, as in a grant. Bounds and fractions count as doubles there. */
export function definitionDigest(definition: unknown): string {
  return digestWith(definition, (key, { source }) => /^-?\d{16,}$/.test(source) && !BOUND.test(key));
}

/** An order that is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function nestsTooDeep(value: unknown, levels: number = LIMITS.nesting): boolean {
  if (typeof value !== "object" || value === null || isRawNumber(value)) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => nestsTooDeep(item, levels - 1));
  const members = skimmed(value as JsonObject);
  for (const key in members) if (nestsTooDeep(members[key], levels - 1)) return true;
  return false;
}

/** The value of a text that is a JSON object or list. */
export function jsonIn(text: string): unknown {
  return /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
}
