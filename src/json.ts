import { createHash } from "node:crypto";
import { LIMITS } from "./limits.ts";

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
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

/** The value of a JSON text, or undefined if it is not one. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
