import { type JsonObject, membersOf } from "../json.ts";
import { ANNOTATIONS } from "./schema.ts";
import { mapMembers, without } from "./values.ts";

// A strict client throws away a result that does not fit its output schema, although the call has run. So clients get a
// schema that still says all that the server promised, and that refuses nothing.

/** Beside `properties` these would refuse a result, and anywhere else they would mean something different. */
const CLOSING = ["additionalProperties", "unevaluatedProperties"];

const isRule = (keyword: string): boolean => !ANNOTATIONS.includes(keyword) && !keyword.startsWith("x-");

/** The schema's rules as the first of two alternatives. The second takes anything. */
function orAnything(schema: JsonObject): JsonObject {
  const rules = mapMembers(schema, (value, keyword) => (isRule(keyword) ? value : undefined));
  const keywords = Object.keys(rules);
  return keywords.length === 0 ? schema : { ...without(schema, ...keywords), anyOf: [rules, {}] };
}

/** An output schema that takes any value. One for objects takes any object, and keeps its properties in place. */
export function opened(schema: JsonObject): JsonObject {
  const { type, properties, ...rest } = schema;
  if (type !== "object") return orAnything(schema);
  if (properties === undefined) return { type, ...orAnything(rest) };
  return {
    type,
    properties: mapMembers(membersOf(properties), (property) => orAnything(membersOf(property))),
    ...orAnything(without(rest, ...CLOSING)),
  };
}
