import { listOf, membersOf } from "../../json-values.ts";
import type { Json } from "../../serve/site/contract.ts";

// Reads schemas and results. They come from a server, so any part of one may be anything.

export const stringOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** Sees through a local `$ref`, and through "this or null". */
export function plain(given: unknown, root: Json): Json {
  const field = membersOf(given);
  const branches = listOf(field.anyOf ?? field.oneOf).filter((branch) => membersOf(branch).type !== "null");
  const own = { ...(branches.length === 1 ? membersOf(branches[0]) : {}), ...field };
  const path = stringOf(own.$ref)?.split("/").slice(1);
  const merged = { ...membersOf(path?.reduce<unknown>((parent, key) => membersOf(parent)[key], root)), ...own };
  const types = [merged.type].flat().filter((type) => type !== "null");
  return { ...merged, type: types.length === 1 ? types[0] : undefined };
}
