import { isObject, type JsonObject, listOf, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { namesType } from "./document.ts";
import { ANNOTATIONS, both, valuesOf, withNote } from "./schema.ts";
import { clip, quote, without } from "./values.ts";

interface Merged {
  properties: Map<string, JsonObject>;
  required: Set<unknown>;
  /** What the properties cannot say. */
  notes: string[];
  /** The keywords that were not merged. */
  rest: JsonObject;
}

export const COMBINATORS = ["allOf", "anyOf", "oneOf"];

const rulesOf = (schema: JsonObject): JsonObject => without(schema, ...ANNOTATIONS);
const keyOf = (schema: JsonObject): string => JSON.stringify(rulesOf(schema));

/** One schema for the values that fit any of several. */
function either(schemas: JsonObject[]): JsonObject {
  const distinct = [...Map.groupBy(schemas, keyOf).values()].map(([first]) => first as JsonObject);
  const [first = {}] = distinct;
  if (distinct.length === 1) return first;
  const values = distinct.map((schema) => valuesOf(schema) ?? []);
  const strings = values.every((list) => list.length > 0 && list.every((value) => typeof value === "string"));
  return strings ? { type: "string", enum: [...new Set(values.flat())] } : { anyOf: distinct };
}

function leftOver({ rest, notes }: Merged): string[] {
  const rules = without(rulesOf(rest), "type");
  const { description } = rest;
  const told = Object.keys(rules).length > 0 ? [`Must also satisfy ${quote(rules)}.`] : [];
  return [...(typeof description === "string" ? [description] : []), ...told, ...notes];
}

/** Such as `{kind: {"const":"file"}, path, encoding?}`. A property's rules are spelled out where the merged ones differ. */
function describe(branch: Merged, shown: Map<string, string>): string {
  const fields = [...new Set([...branch.properties.keys(), ...branch.required])].map((name) => {
    const schema = branch.properties.get(`${name}`);
    const rules = schema && keyOf(schema) !== shown.get(`${name}`) ? `: ${quote(rulesOf(schema))}` : "";
    return `${name}${branch.required.has(name) ? "" : "?"}${rules}`;
  });
  return clip([`{${fields.join(", ")}}`, ...leftOver(branch)].join(" "), LIMITS.quotedChars);
}

function addAlternatives(merged: Merged, union: unknown, howMany: string): void {
  const objects = listOf(union).filter((branch) => branch !== false && namesType(membersOf(branch), "object"));
  const branches = objects.map((branch) => merge(membersOf(branch)));
  const [first] = branches;
  if (!first) return;
  const shown = new Map<string, string>();
  const declared = branches.flatMap((branch) => [...branch.properties]);
  for (const [name, entries] of Map.groupBy(declared, ([name]) => name)) {
    const property = merged.properties.getOrInsertComputed(name, () => either(entries.map(([, schema]) => schema)));
    shown.set(name, keyOf(property));
  }
  for (const name of first.required)
    if (branches.every(({ required }) => required.has(name))) merged.required.add(name);
  const lines = branches.map((branch) => `- ${describe(branch, shown)}`);
  merged.notes.push([`The arguments must fit ${howMany} of these (? marks an optional one):`, ...lines].join("\n"));
}

function merge(schema: JsonObject): Merged {
  const merged: Merged = {
    properties: new Map(Object.entries(membersOf(schema.properties)).map(([name, each]) => [name, membersOf(each)])),
    required: new Set(listOf(schema.required)),
    notes: [],
    rest: without(schema, "properties", "required", ...COMBINATORS),
  };
  for (const part of listOf(schema.allOf).filter(isObject).map(merge)) {
    for (const [name, property] of part.properties) {
      merged.properties.set(name, both(property, merged.properties.get(name) ?? {}));
    }
    for (const name of part.required) merged.required.add(name);
    for (const note of leftOver(part)) merged.notes.push(note);
  }
  addAlternatives(merged, schema.anyOf, "at least one");
  addAlternatives(merged, schema.oneOf, "exactly one");
  return merged;
}

/** Anthropic and OpenAI refuse a union at the root. This makes one object of it, and says the rest in words. */
export function asOneObject(root: JsonObject): JsonObject {
  const { rest, properties, required, notes } = merge(root);
  const object: JsonObject = {
    ...rest,
    properties: Object.fromEntries(properties),
    ...(required.size > 0 && { required: [...required] }),
  };
  return notes.length > 0 ? withNote(object, notes.join("\n")) : object;
}
