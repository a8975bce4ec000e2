import { type JsonObject, listOf, membersOf, valueAt } from "../json-values.ts";
import { isWholeNumber, parseNumber } from "../parse-json.ts";

// The fields of an elicitation form, for the faces that put one to a person. The console's page is one.

export interface Field {
  name: string;
  schema: JsonObject;
  required: boolean;
}

export interface Choice {
  value: unknown;
  label: string;
}

export function fieldsOf(params: JsonObject): Field[] {
  const required = listOf(valueAt(params, "requestedSchema", "required"));
  return Object.entries(membersOf(valueAt(params, "requestedSchema", "properties"))).map(([name, schema]) => ({
    name,
    schema: membersOf(schema),
    required: required.includes(name),
  }));
}

/** MCP has three ways to write an enum: bare, with `enumNames`, and as titled constants, which win. */
export function choicesOf(schema: unknown): Choice[] {
  const { enum: values, enumNames, oneOf, anyOf } = membersOf(schema);
  const labelOf = (title: unknown, value: unknown): string =>
    typeof title === "string" ? title : typeof value === "string" ? value : JSON.stringify(value);
  const titled = listOf(oneOf ?? anyOf)
    .map(membersOf)
    .filter((each) => each.type !== "null");
  if (titled.length > 0 && titled.every((each) => "const" in each)) {
    return titled.map((each) => ({ value: each.const, label: labelOf(each.title, each.const) }));
  }
  return listOf(values).map((value, at) => ({ value, label: labelOf(listOf(enumNames)[at], value) }));
}

export function outside(amount: number, least: unknown, most: unknown, unit = ""): string | undefined {
  if (amount < Number(least ?? -Infinity)) return `At least ${least}${unit}.`;
  return amount > Number(most ?? Infinity) ? `At most ${most}${unit}.` : undefined;
}

function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && `${new Date(text).toJSON()}`.startsWith(text);
}

function isTime(text: string): boolean {
  return (
    /^.{10}T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(text) && isDate(text.slice(0, 10)) && !!Date.parse(text)
  );
}

export const FORMATS = new Map<unknown, { example: string; fits(text: string): boolean }>([
  ["email", { example: "name@example.com", fits: (text) => /^[^\s@]+@[^\s@]+$/.test(text) }],
  ["uri", { example: "https://example.com", fits: (text) => URL.canParse(text) }],
  ["date", { example: "2030-12-31", fits: isDate }],
  ["date-time", { example: "2030-12-31T09:30:00Z", fits: isTime }],
]);

/** What is wrong with typed text as the value of a string or number field. */
export function objection(schema: JsonObject, typed: string): string | undefined {
  if (schema.type === "integer" || schema.type === "number") {
    const number = parseNumber(typed);
    if (schema.type === "integer" && !isWholeNumber(number)) return "Enter a whole number.";
    return number === undefined ? "Enter a number." : outside(Number(number), schema.minimum, schema.maximum);
  }
  const format = FORMATS.get(schema.format);
  if (format && !format.fits(typed)) return `Write it like ${format.example}.`;
  return outside([...typed].length, schema.minLength, schema.maxLength, " characters");
}
