import { type JsonObject, listOf, membersOf, valueAt } from "../json-values.ts";
import { isWholeNumber, numberOf, parseNumber } from "../parse-json.ts";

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

export const YES_OR_NO: Choice[] = [
  { value: true, label: "Yes" },
  { value: false, label: "No" },
];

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

export const isSame = (one: unknown, other: unknown): boolean => (numberOf(one) ?? one) === (numberOf(other) ?? other);

function problemWith(schema: JsonObject, value: unknown): string | undefined {
  if (schema.type === "array") {
    if (!Array.isArray(value)) return "Give a list.";
    const [problem] = value.flatMap((item) => problemWith(membersOf(schema.items), item) ?? []);
    return problem ?? outside(value.length, schema.minItems, schema.maxItems, " of them");
  }
  const choices = choicesOf(schema);
  if (choices.length > 0) {
    const listed = choices.map((choice) => JSON.stringify(choice.value)).join(", ");
    return choices.some((choice) => isSame(choice.value, value)) ? undefined : `Choose one of ${listed}.`;
  }
  if (schema.type === "boolean") return typeof value === "boolean" ? undefined : "Give true or false.";
  if (schema.type === "string") return typeof value === "string" ? objection(schema, value) : "Give text.";
  const isNumeric = schema.type === "integer" || schema.type === "number";
  return isNumeric ? objection(schema, numberOf(value) === undefined ? "" : `${value}`) : undefined;
}

/**
 * The content to send for a form, or what is wrong with it. A field that is left out takes its default. One that is
 * `null`, or optional and empty, was emptied on purpose, and is left out.
 */
export function checkContent(params: JsonObject, given: JsonObject = {}): { content: JsonObject; problem?: string } {
  const content = new Map(Object.entries(given));
  let problem: string | undefined;
  for (const { name, schema, required } of fieldsOf(params)) {
    const value = content.has(name) ? content.get(name) : schema.default;
    const isEmpty = value === undefined || value === null || (value === "" && !required && content.has(name));
    // A server's own default is taken as it is.
    const wrong = isEmpty ? required && "This needs an answer." : content.has(name) && problemWith(schema, value);
    if (wrong) problem ??= `"${name}": ${wrong}`;
    if (isEmpty) content.delete(name);
    else content.set(name, value);
  }
  return { content: Object.fromEntries(content), problem };
}
