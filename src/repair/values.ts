import { isObject, isRawNumber, type JsonObject, nestsTooDeep } from "../json.ts";
import { LIMITS } from "../limits.ts";

/** A member by a name that a stranger chose, which may be `constructor` or `__proto__`. */
export function own(value: unknown, key: string): unknown {
  return typeof value === "object" && value !== null && !isRawNumber(value) && Object.hasOwn(value, key)
    ? (value as JsonObject)[key]
    : undefined;
}

export function without(object: JsonObject, ...keys: string[]): JsonObject {
  // Every call of a 2026 client comes here, and a loop is several times as fast as entries or a rest pattern.
  const rest: JsonObject = Object.hasOwn(object, "__proto__") ? { ["__proto__"]: null } : {};
  for (const key in object) if (!keys.includes(key)) rest[key] = object[key];
  return rest;
}

/** Like `map`, but gives back the same list if no item changed. */
export function mapItems(items: unknown[], map: (item: unknown, index: number) => unknown): unknown[] {
  let copy: unknown[] | undefined;
  items.forEach((item, index) => {
    const mapped = map(item, index);
    if (mapped === item) return;
    copy ??= [...items];
    copy[index] = mapped;
  });
  return copy ?? items;
}

/** The same object if no member changed. A member that is mapped to `undefined` is left out. */
export function mapMembers(object: JsonObject, map: (value: unknown, key: string) => unknown): JsonObject {
  let copy: JsonObject | undefined;
  for (const key of Object.keys(object)) {
    const mapped = map(object[key], key);
    if (mapped === object[key]) continue;
    // The spread makes even `__proto__` an own member, so assigning to it is safe.
    copy ??= { ...object };
    if (mapped === undefined) delete copy[key];
    else copy[key] = mapped;
  }
  return copy ?? object;
}

/** Replaces strings at any depth. What holds no changed one stays the same object. */
export function replaceStrings<T>(value: T, replace: (text: string) => string): T {
  if (typeof value === "string") return replace(value) as T;
  if (Array.isArray(value)) return mapItems(value, (item) => replaceStrings(item, replace)) as T;
  return (isObject(value) ? mapMembers(value, (member) => replaceStrings(member, replace)) : value) as T;
}

/** The same object if no key changed. */
export function mapKeys(object: JsonObject, map: (key: string) => string): JsonObject {
  if (Object.keys(object).every((key) => map(key) === key)) return object;
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [map(key), value]));
}

/** At most `maxChars` of a text, with an ellipsis if it was cut. It never ends in half a character. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return maxChars < 1 ? "" : `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** A value as a note shows it. */
export function quote(value: unknown): string {
  return nestsTooDeep(value, LIMITS.schemaNesting) ? "…" : clip(JSON.stringify(value) ?? "null", LIMITS.quotedChars);
}

/** What is left of `room` after a value's keys and strings. It stops counting when none is left. */
export function roomAfter(value: unknown, room: number, depth = 0): number {
  if (typeof value === "string") return room - value.length;
  if (typeof value !== "object" || value === null || isRawNumber(value)) return room - 1;
  let left = depth > LIMITS.schemaNesting ? -1 : room;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && left >= 0; at++) left = roomAfter(value[at], left - 4, depth + 1);
  } else {
    for (const key in value) {
      if (left < 0) break;
      left = roomAfter((value as JsonObject)[key], left - key.length - 4, depth + 1);
    }
  }
  return left;
}
