import { isObject } from "../json.ts";
import { skimmed } from "../lazy-strings.ts";
import { mapItems, mapKeys, mapMembers } from "./values.ts";

/** Every result comes here, so this walk makes nothing. A string of one-byte characters is not even read. */
function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value !== "object" || value === null) return true;
  if (Array.isArray(value)) return value.every(isWellFormed);
  const members = skimmed(value);
  for (const key in members) if (!key.isWellFormed() || !isWellFormed(members[key as never])) return false;
  return true;
}

function mended(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (Array.isArray(value)) return mapItems(value, mended);
  return isObject(value) ? mapKeys(mapMembers(value, mended), (key) => key.toWellFormed()) : value;
}

/**
 * Replaces each half of a character, at any depth, with U+FFFD. A provider that is sent one refuses every later turn.
 * What holds none stays the same object.
 */
export function wellFormed<T>(value: T): T {
  return isWellFormed(value) ? value : (mended(value) as T);
}
