import { isObject, isWholeNumber, type JsonObject, listOf, membersOf, numberOf } from "../json.ts";
import { inWords, SCHEMA_LISTS, SCHEMA_MAPS, SINGLE_SCHEMAS, TYPES, typesOf } from "./schema.ts";
import { mapMembers, without } from "./values.ts";

/** What hand-written schemas and other languages call JSON's types. */
const TYPE_NAMES = new Map(
  Object.entries({ str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", list: "array" }),
);

type Test = (value: unknown) => boolean;

const isSchema: Test = (value) => isObject(value) || typeof value === "boolean";
const isNames: Test = (value) => Array.isArray(value) && value.every((name) => typeof name === "string");
const isDistinct = (values: unknown[]): boolean => new Set(values).size === values.length;
const each = (keywords: string[], test: Test): [string, Test][] => keywords.map((keyword) => [keyword, test]);

/** What 2020-12 asks of each keyword's value. Anthropic refuses a whole request over one that differs. */
const FORMS = new Map<string, Test>([
  ...each(["title", "description", "format", "pattern", "$ref"], (value) => typeof value === "string"),
  ...each(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], (value) => numberOf(value) !== undefined),
  ...each(["multipleOf"], (value) => (numberOf(value) ?? 0) > 0),
  ...each(
    ["Length", "Items", "Properties", "Contains"].flatMap((size) => [`min${size}`, `max${size}`]),
    (value) => isWholeNumber(value) && Number(value) >= 0,
  ),
  ...each(["uniqueItems", "deprecated", "readOnly", "writeOnly"], (value) => typeof value === "boolean"),
  ...each(["examples"], Array.isArray),
  ...each(["enum"], (value) => listOf(value).length > 0),
  ...each(["required"], isNames),
  ...each(["dependencies"], isObject),
  ...each(["dependentRequired"], (value) => isObject(value) && Object.values(value).every(isNames)),
  ...each(
    ["type"],
    (type) => type !== null && [type].flat().length > 0 && [type].flat().every((one) => TYPES.has(one)),
  ),
  ...each(SINGLE_SCHEMAS, isSchema),
  ...each(SCHEMA_LISTS, (value) => listOf(value).length > 0 && listOf(value).every(isSchema)),
  ...each(SCHEMA_MAPS, (value) => isObject(value) && Object.values(value).every(isSchema)),
]);

function typeName(type: unknown): unknown {
  return typeof type === "string" ? (TYPE_NAMES.get(type.toLowerCase()) ?? type.toLowerCase()) : type;
}

function withTypeNames(schema: JsonObject): JsonObject {
  const types = typesOf(schema);
  if (types.every((type) => TYPES.has(type)) && isDistinct(types)) return schema;
  const names = [...new Set(types.map(typeName))];
  return { ...schema, type: names.length === 1 ? names[0] : names };
}

/** SDK 1.x refuses a whole list of tools over one property that is not an object. */
function asObject(property: unknown): JsonObject {
  if (isObject(property)) return property;
  if (typeof property !== "string") return property === false ? { not: {} } : {};
  return TYPES.has(typeName(property)) ? { type: typeName(property) } : { description: property };
}

/** Draft 3 marks the property itself as required. */
function withProperties(schema: JsonObject): JsonObject {
  const properties = isObject(schema.properties) ? mapMembers(schema.properties, asObject) : schema.properties;
  const marked = Object.entries(membersOf(properties)).filter(([, property]) => membersOf(property).required === true);
  const required = [...listOf(schema.required), ...marked.map(([name]) => name)];
  const fitted = properties === schema.properties ? schema : { ...schema, properties };
  return marked.length === 0 && isDistinct(required) ? fitted : { ...fitted, required: [...new Set(required)] };
}

/** A closed tuple gets `maxItems`, because a draft-07 validator would apply `items: false` to every item. */
function withPrefixItems(schema: JsonObject): JsonObject {
  const { items, additionalItems, maxItems } = schema;
  if (!Array.isArray(items)) return schema;
  return {
    ...without(schema, "items", "additionalItems"),
    ...(items.length > 0 && { prefixItems: items }),
    ...(isObject(additionalItems) && { items: additionalItems }),
    ...(additionalItems === false && {
      maxItems: Math.min(items.length, numberOf(maxItems) ?? Infinity),
    }),
  };
}

function withDependents(schema: JsonObject): JsonObject {
  if (!isObject(schema.dependencies)) return schema;
  const groups = Map.groupBy(Object.entries(schema.dependencies), ([, value]) =>
    Array.isArray(value) ? "dependentRequired" : "dependentSchemas",
  );
  const split = [...groups].map(([keyword, entries]) => [keyword, Object.fromEntries(entries)]);
  return { ...without(schema, "dependencies"), ...Object.fromEntries(split) };
}

/** Draft 4 and OpenAPI 3.0 write an exclusive bound as a flag beside the bound. */
function withExclusive(schema: JsonObject, flag: string, bound: string): JsonObject {
  if (typeof schema[flag] !== "boolean") return schema;
  return schema[flag] && bound in schema ? { ...without(schema, bound), [flag]: schema[bound] } : without(schema, flag);
}

/** One schema, without its children, in the words of 2020-12. It means the same, and is the same object if it can be. */
export function modernise(schema: JsonObject): JsonObject {
  const bounded = withExclusive(withExclusive(schema, "exclusiveMinimum", "minimum"), "exclusiveMaximum", "maximum");
  const modern = withDependents(withPrefixItems(withProperties(withTypeNames(bounded))));
  return mapMembers(modern, (value, keyword) => {
    const empty = value === null && FORMS.has(keyword);
    const outdated = keyword === "id" || (keyword === "required" && typeof value === "boolean");
    return empty || outdated ? undefined : value;
  });
}

/** Moves keywords whose values mean nothing in any draft into the description. */
export function wellFormed(schema: JsonObject): JsonObject {
  return inWords(schema, ...Object.keys(schema).filter((keyword) => FORMS.get(keyword)?.(schema[keyword]) === false));
}
