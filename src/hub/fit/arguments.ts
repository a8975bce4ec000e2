import { isObject, isRawNumber, type JsonObject, membersOf, parseJson } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { namesIn } from "./aliases.ts";
import { itemSchema, type SchemaDocument, typeOf } from "./document.ts";
import { misfit } from "./misfit.ts";
import { mapItems, mapKeys, mapMembers, own } from "./values.ts";

const LOOKS_LIKE_JSON = /^\s*[[{]/;

/** Most values are plain strings and numbers, for which the schema is never read. */
function isSettled(value: unknown): boolean {
  return typeof value === "string" ? !LOOKS_LIKE_JSON.test(value) : typeof value !== "object" || isRawNumber(value);
}

function memberSchemas(facets: JsonObject[], key: string): unknown[] {
  const declared = facets.map((facet) => own(facet.properties, key)).filter((schema) => schema !== undefined);
  if (declared.length > 0) return declared;
  // A server's patterns are never run, so any of them may be the one that matches.
  return facets.flatMap(({ patternProperties, additionalProperties }) =>
    patternProperties
      ? [...Object.values(membersOf(patternProperties)), additionalProperties ?? true]
      : (additionalProperties ?? []),
  );
}

/** Maps a model's arguments to what the server's own schema asks for. Arguments that need nothing stay the same object. */
export function restoreArguments(
  args: JsonObject,
  document: SchemaDocument,
  realNames: Map<string, string>,
): JsonObject {
  /** `schemas` are those that may apply to the value. With none, anything goes. */
  const excludes = (schemas: unknown[], type: string): boolean =>
    schemas.length > 0 && !schemas.some((schema) => document.admits(schema, type));

  const unwrap = (text: string, schemas: unknown[]): unknown => {
    const parsed = excludes(schemas, "string") ? parseJson(text) : undefined;
    return parsed === undefined || excludes(schemas, typeOf(parsed)) ? text : parsed;
  };

  const realName = (key: string, object: JsonObject, facets: JsonObject[]): string => {
    const real = realNames.get(key);
    if (real === undefined || Object.hasOwn(object, real)) return key;
    // In a free-form object the alias is just a key.
    return facets.some((facet) => own(facet.properties, real) ?? namesIn(facet).includes(real)) ? real : key;
  };

  const visit = (given: unknown, schemas: unknown[], mend: boolean, depth: number): unknown => {
    if (schemas.length === 0 || depth > LIMITS.schemaNesting) return given;
    const value = mend && typeof given === "string" ? unwrap(given, schemas) : given;
    if (!isObject(value) && !Array.isArray(value)) return value;
    const facets = [...new Set(schemas.flatMap((schema) => document.facets(schema)))];
    if (!isObject(value)) {
      const itemSchemas = (index: number): unknown[] => facets.flatMap((facet) => itemSchema(facet, index) ?? []);
      return mapItems(value as unknown[], (item, index) =>
        isSettled(item) ? item : visit(item, itemSchemas(index), mend, depth + 1),
      );
    }
    const named = realNames.size > 0 ? mapKeys(value, (key) => realName(key, value, facets)) : value;
    return mapMembers(named, (member, key) => {
      if (isSettled(member)) return member;
      if (member !== null) return visit(member, memberSchemas(facets, key), mend, depth + 1);
      const unwanted = mend && excludes(memberSchemas(facets, key), "null");
      return unwanted && !schemas.every((schema) => document.required(schema).includes(key)) ? undefined : null;
    });
  };

  if (realNames.size === 0 && Object.values(args).every(isSettled)) return args;
  const named = realNames.size > 0 ? (visit(args, [document.root], false, 0) as JsonObject) : args;
  const mended = visit(named, [document.root], true, 0) as JsonObject;
  // What one alternative of a union refuses, another may take as it is.
  return mended === named || misfit(named, document) ? mended : named;
}
