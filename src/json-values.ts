import { isRawNumber } from "./parse-json.ts";

// Looks at JSON values. The console's page uses this too, so it needs nothing of Node.

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isRawNumber(value);
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function membersOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** The value at a path of keys, if every step is an object. */
export function valueAt(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (let at = 0; at < path.length; at++) found = isObject(found) ? found[path[at] as string] : undefined;
  return found;
}
