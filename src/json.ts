import { createHash } from "node:crypto";
import { LIMITS } from "./limits.ts";

export type JsonObject = Record<string, unknown>;

const { rawJSON, isRawJSON } = JSON as unknown as {
  rawJSON(source: string): object;
  isRawJSON(value: unknown): boolean;
};

/** Whether a value is an integer that `parseJson` has kept as its digits. `JSON.stringify` writes it as it came. */
export const isLongInteger = isRawJSON;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isLongInteger(value);
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function membersOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** The value at a path of keys, if every step is an object. */
export function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), value);
}

/** A copy of `value` with every string in it replaced. */
export function mapStrings<T>(value: T, replace: (text: string, path: string[]) => string, path: string[] = []): T {
  if (typeof value === "string") return replace(value, path) as T;
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, replace, [...path, `${index}`])) as T;
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapStrings(item, replace, [...path, key])]);
  return Object.fromEntries(entries) as T;
}

/** A hex digest that does not depend on the order of keys. */
export function digest(value: unknown): string {
  const sorted = (_key: string, item: unknown): unknown =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => compareText(a, b))) : item;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex");
}

/** An order that is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function nestsTooDeep(value: unknown, levels: number = LIMITS.nesting): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => nestsTooDeep(item, levels - 1));
  for (const key in value) if (nestsTooDeep((value as JsonObject)[key], levels - 1)) return true;
  return false;
}

function holdsRounded(value: unknown, levels: number = LIMITS.nesting): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null || levels === 0) return false;
  if (Array.isArray(value)) return value.some((item) => holdsRounded(item, levels - 1));
  for (const key in value) if (holdsRounded((value as JsonObject)[key], levels - 1)) return true;
  return false;
}

/** A bound in a schema has to stay a number, and loses nothing by being rounded. */
const BOUND = /^(exclusiveM|m)(inimum|aximum)$|^max(Length|Items|Properties)$/;

/** The value of a JSON text, or undefined if it is not one. An integer too long for a number keeps its digits. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    if (!holdsRounded(value) || nestsTooDeep(value)) return value;
    return JSON.parse(text, (key, member: unknown, { source = "" }: { source?: string } = {}) =>
      holdsRounded(member, 0) && /^-?\d+$/.test(source) && !BOUND.test(key) ? rawJSON(source) : member,
    );
  } catch {
    return undefined;
  }
}
