import type { Tool } from "@modelcontextprotocol/client";
import { isObject, type JsonObject, listOf, membersOf, numberOf } from "../json.ts";
import { SchemaDocument } from "../repair/document.ts";
import { typesOf } from "../repair/schema.ts";
import { clip, quote } from "../repair/values.ts";

const LONGEST = 1200;
/** Schemas read for one attempt, which bounds the work where references multiply. */
const STEPS = 400;
const ENUM_VALUES = 12;
const LITERAL_CHARS = 40;

interface Detail {
  /** Levels of objects that are spelled out. */
  levels: number;
  /** Characters of a required and of an optional parameter's description. */
  hints: [number, number];
}

/** From the fullest to the barest. The first that fits is used. */
const DETAILS: Detail[] = [
  { levels: 4, hints: [120, 60] },
  { levels: 3, hints: [80, 0] },
  { levels: 2, hints: [0, 0] },
  { levels: 1, hints: [0, 0] },
];

const literal = (value: unknown): string => clip(quote(value), LITERAL_CHARS);
const union = (types: string[]): string => [...new Set(types)].join(" | ");

function range({ minimum, maximum }: JsonObject): string {
  const [least, most] = [minimum, maximum]
    .map(numberOf)
    .map((bound) => (typeof bound === "number" && Math.abs(bound) < 1e9 ? bound : ""));
  return least === "" && most === "" ? "" : `(${least}..${most})`;
}

function parametersOf(document: SchemaDocument, { levels, hints }: Detail): string {
  let steps = STEPS;
  const open = new Set<JsonObject>();

  const fields = (schema: JsonObject, level: number): string => {
    const required = new Set(listOf(schema.required));
    const entries = Object.entries(membersOf(schema.properties));
    // Required ones first, so that a cut never hides them.
    const sorted = entries.toSorted(([a], [b]) => Number(required.has(b)) - Number(required.has(a)));
    const shown = sorted.slice(0, Math.max(1, steps)).map(([name, property]) => {
      const { default: preset, description } = membersOf(property);
      const room = level > 0 ? 0 : hints[required.has(name) ? 0 : 1];
      const words = typeof description === "string" ? description.slice(0, room * 2) : "";
      const hint = clip(words.replace(/\s+/g, " ").trim(), room);
      const value = preset === undefined || preset === null ? "" : ` = ${literal(preset)}`;
      const key = /^[\w.$-]+$/.test(name) ? name : quote(name);
      return `${key}${required.has(name) ? "" : "?"}: ${type(property, level + 1)}${value}${hint && ` /* ${hint} */`}`;
    });
    return shown.join(", ");
  };

  const named = (schema: JsonObject, name: unknown, level: number): string => {
    if (name === "object") {
      if (Object.keys(membersOf(schema.properties)).length > 0)
        return level < levels ? `{${fields(schema, level)}}` : "{…}";
      return isObject(schema.additionalProperties)
        ? `{[key]: ${type(schema.additionalProperties, level + 1)}}`
        : "object";
    }
    if (name !== "array") return `${name}${typeof schema.format === "string" ? `(${schema.format})` : range(schema)}`;
    const tuple = listOf(schema.prefixItems ?? schema.items).slice(0, ENUM_VALUES);
    if (tuple.length > 0) return `[${tuple.map((item) => type(item, level)).join(", ")}]`;
    const item = type(schema.items, level);
    return item.includes(" | ") && !/^\{[^{}]*\}$/.test(item) ? `(${item})[]` : `${item}[]`;
  };

  const spell = (schema: JsonObject, level: number): string => {
    const values = "const" in schema ? [schema.const] : listOf(schema.enum);
    if (values.length > 0) {
      const more = values.length > ENUM_VALUES ? [`…${values.length - ENUM_VALUES} more`] : [];
      return union([...values.slice(0, ENUM_VALUES).map(literal), ...more]);
    }
    const parts = (list: unknown): string[] =>
      listOf(list)
        .slice(0, ENUM_VALUES)
        .map((part) => type(part, level));
    if (schema.$ref) return type(document.resolve(schema.$ref), level);
    const types = typesOf(schema).filter((name) => typeof name === "string");
    if (schema.properties && types.length === 0) return named(schema, "object", level);
    const alternatives = schema.properties ? [] : parts(schema.anyOf ?? schema.oneOf).filter((part) => part !== "any");
    if (alternatives.length > 0) return union(alternatives);
    if (types.length > 0) return union(types.map((name) => named(schema, name, level)));
    return parts(schema.allOf).join(" & ") || "any";
  };

  const type = (schema: unknown, level: number): string => {
    if (!isObject(schema)) return "any";
    if (--steps < 0 || open.has(schema)) return "…";
    open.add(schema);
    const spelled = spell(schema, level);
    open.delete(schema);
    return spelled;
  };

  const { root } = document;
  return Object.keys(membersOf(root.properties)).length > 0 || !(root.anyOf ?? root.oneOf ?? root.allOf ?? root.$ref)
    ? fields(root, 0)
    : type({ ...root, type: undefined, properties: undefined }, 0);
}

/** How to call a tool, on one line: `files__read(path: string, limit?: integer(1..) = 100)`. `…` marks what is left out. */
export function signature(tool: Tool): string {
  const document = new SchemaDocument(tool.inputSchema);
  let parameters = "";
  for (const detail of DETAILS) {
    parameters = parametersOf(document, detail);
    if (parameters.length <= LONGEST) break;
  }
  return `${tool.name}(${clip(parameters, LONGEST)})`;
}
