import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject } from "../json.ts";
import { mapItems, mapMembers, quote, without } from "./values.ts";

export const TYPES = new Set<unknown>(["string", "number", "integer", "boolean", "object", "array", "null"]);

/** Keywords that say nothing about which values are valid. */
export const ANNOTATIONS = ["title", "description", "default", "examples", "deprecated", "$comment"];

export const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
export const SCHEMA_LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
export const SINGLE_SCHEMAS = [
  ...["items", "contains", "unevaluatedItems", "additionalProperties", "unevaluatedProperties", "propertyNames"],
  ...["not", "if", "then", "else"],
];
const MAPS = new Set([...SCHEMA_MAPS, "dependencies"]);
const OTHERS = new Set([...SCHEMA_LISTS, ...SINGLE_SCHEMAS, "additionalItems"]);

/** Maps the schemas right below one, and never a default or a name that looks like a keyword. Copies only on change. */
export function mapChildren(schema: JsonObject, map: (child: JsonObject, keyword: string) => unknown): JsonObject {
  return mapMembers(schema, (value, keyword) => {
    const visit = (child: unknown): unknown => (isObject(child) ? map(child, keyword) : child);
    if (MAPS.has(keyword)) return isObject(value) ? mapMembers(value, visit) : value;
    if (!OTHERS.has(keyword)) return value;
    return Array.isArray(value) ? mapItems(value, visit) : visit(value);
  });
}

/** The types that a schema names. Empty if it names none. */
export function typesOf({ type }: JsonObject): unknown[] {
  return type === undefined ? [] : Array.isArray(type) ? type : [type];
}

export function takesOnlyIntegers(schemas: JsonObject[]): boolean {
  const types = schemas.flatMap(typesOf);
  return types.includes("integer") && !types.includes("number");
}

/** The values that a schema lists. Undefined if it lists none. */
export function valuesOf(schema: JsonObject): unknown[] | undefined {
  return "const" in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;
}

export function withNote<T extends { description?: unknown }>(described: T, note: string): T {
  const { description } = described;
  return {
    ...described,
    description: typeof description === "string" && description ? `${description}\n${note}` : note,
  };
}

/** Moves keywords out of a schema and into its description, so that the model still knows what the server will check. */
export function inWords(schema: JsonObject, ...keywords: string[]): JsonObject {
  const present = keywords.filter((keyword) => keyword in schema);
  if (present.length === 0) return schema;
  const rules = Object.fromEntries(present.map((keyword) => [keyword, schema[keyword]]));
  return withNote(without(schema, ...present), `Must also satisfy ${quote(rules)}.`);
}

/** Keywords whose meaning depends on their neighbours, so that two schemas' sets cannot be mixed. */
const GROUPS = [
  ["properties", "patternProperties", "additionalProperties"],
  ["prefixItems", "items"],
  ["if", "then", "else"],
];

/** One schema for the values that fit both. The first one's annotations win. */
export function both(first: JsonObject, second: JsonObject): JsonObject {
  const clashes = (key: string): boolean =>
    key in first && !ANNOTATIONS.includes(key) && !isDeepStrictEqual(first[key], second[key]);
  const mixes = (group: string[]): boolean => [first, second].every((each) => group.some((key) => key in each));
  if (!Object.keys(second).some(clashes) && !GROUPS.some(mixes)) return { ...second, ...first };
  return { ...first, allOf: Array.isArray(first.allOf) ? [...first.allOf, second] : [second] };
}
