import { isObject, type JsonObject, listOf, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { SchemaDocument } from "./document.ts";
import { inWords, withNote } from "./schema.ts";
import { mapItems, mapKeys, mapMembers, quote } from "./values.ts";

/** The property names that Anthropic takes. */
const ACCEPTED = /^[\w.-]{1,64}$/;
const SUFFIX_ROOM = 8;

/** The names that one schema speaks of. */
export function namesIn(schema: JsonObject): unknown[] {
  const dependents = [schema.dependentRequired, schema.dependencies].flatMap((map) => Object.values(membersOf(map)));
  const maps = [schema.properties, schema.dependentRequired, schema.dependentSchemas, schema.dependencies];
  return [...maps.flatMap((map) => Object.keys(membersOf(map))), ...[schema.required, ...dependents].flatMap(listOf)];
}

/** An alias for each property name that a provider refuses. It is used nowhere else in the document. */
export function aliasesIn({ all }: SchemaDocument): Map<string, string> {
  const aliases = new Map<string, string>();
  const refused = all.flatMap((schema) =>
    Object.keys(membersOf(schema.properties)).filter((name) => !ACCEPTED.test(name)),
  );
  const taken = new Set(refused.length > 0 ? all.flatMap(namesIn) : []);
  let count = 1;
  for (const name of new Set(refused)) {
    const words = name
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .match(/[\w.-]+/g) ?? ["field"];
    const plain = words.join("_").slice(0, LIMITS.nameLength - SUFFIX_ROOM);
    let alias = plain;
    while (taken.has(alias)) alias = `${plain}_${++count}`;
    taken.add(alias);
    aliases.set(name, alias);
  }
  return aliases;
}

/** One 2020-12 schema, without its children, under the aliases. */
export function withAliases(schema: JsonObject, aliases: Map<string, string>): JsonObject {
  if (aliases.size === 0) return schema;
  const alias = (name: unknown): string => aliases.get(name as string) ?? (name as string);
  const names = (list: unknown): unknown => mapItems(listOf(list), alias);
  const labelled = (property: unknown, name: string): unknown =>
    aliases.has(name) && isObject(property) ? withNote(property, `Stands for ${quote(name)}.`) : property;
  return mapMembers(schema, (value, keyword) => {
    if (keyword === "required") return names(value);
    if (!isObject(value)) return value;
    if (keyword === "properties") return mapKeys(mapMembers(value, labelled), alias);
    if (keyword === "dependentRequired") return mapKeys(mapMembers(value, names), alias);
    return keyword === "dependentSchemas" ? mapKeys(value, alias) : value;
  });
}

/** A rule for names would refuse the aliases. */
export function withoutNameRules(schema: JsonObject, aliases: Map<string, string>): JsonObject {
  return aliases.size > 0 ? inWords(schema, "propertyNames") : schema;
}
