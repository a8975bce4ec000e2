import { isRawNumber } from "../parse-json.ts";
import type { Json } from "../serve/site/contract.ts";
import { json } from "./format.ts";

// Reads schemas and results. They come from a server, so any part of one may be anything.

export interface Choice {
  value: unknown;
  label: string;
}

export const objectIn = (value: unknown): Json =>
  value instanceof Object && !Array.isArray(value) && !isRawNumber(value) ? (value as Json) : {};
export const textIn = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
export const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** Sees through a local `$ref`, and through "this or null". */
export function plain(given: unknown, root: Json): Json {
  const field = objectIn(given);
  const branches = listIn(field.anyOf ?? field.oneOf).filter((branch) => objectIn(branch).type !== "null");
  const own = { ...(branches.length === 1 ? objectIn(branches[0]) : {}), ...field };
  const path = textIn(own.$ref)?.split("/").slice(1);
  const merged = { ...objectIn(path?.reduce<unknown>((parent, key) => objectIn(parent)[key], root)), ...own };
  const types = [merged.type].flat().filter((type) => type !== "null");
  return { ...merged, type: types.length === 1 ? types[0] : undefined };
}

/** The values of an enumeration, in any of the ways that MCP writes one. Empty for any other field. */
export function choicesOf(field: Json): Choice[] {
  const label = (title: unknown, value: unknown): string => textIn(title) ?? textIn(value) ?? json(value);
  const listed = listIn(field.enum).map((value, at) => ({ value, label: label(listIn(field.enumNames)[at], value) }));
  const branches = listIn(field.oneOf ?? field.anyOf).map(objectIn);
  if (branches.length === 0 || !branches.every((branch) => "const" in branch)) return listed;
  return branches.map((branch) => ({ value: branch.const, label: label(branch.title, branch.const) }));
}
