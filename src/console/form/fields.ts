import { listOf, membersOf } from "../../json-values.ts";
import { numberOf, parseJson, parseNumber } from "../../parse-json.ts";
import { isFileReference } from "../../protocol/file-reference.ts";
import { type Choice, choicesOf, isSame, objection, YES_OR_NO } from "../../protocol/forms.ts";
import type { Json } from "../../serve/site/contract.ts";
import { plain, stringOf } from "./schema.ts";

// What a field holds is text, as it was typed, so that a typo is never lost. A choice is held as its JSON.

export interface Field {
  name: string;
  schema: Json;
  required: boolean;
  kind: "one" | "some" | "number" | "text" | "json";
  choices: Choice[];
}

/** A field's value, or what is wrong with it. With neither, it is left out. */
export interface Reading {
  value?: unknown;
  problem?: string;
}

/** The schema of a field of our own that holds one line, so that Enter sends its form. */
export const LINE = { type: "string", format: "line" };

const NOT_JSON = 'This is not JSON. Text goes in "double quotes".';

function controlFor(schema: Json, root: Json): Pick<Field, "kind" | "choices"> {
  const choices = schema.type === "boolean" ? YES_OR_NO : choicesOf(schema);
  const items = schema.type === "array" ? choicesOf(plain(schema.items, root)) : [];
  if (choices.length > 0) return { kind: "one", choices };
  if (items.length > 0) return { kind: "some", choices: items };
  if (schema.type === "number" || schema.type === "integer") return { kind: "number", choices };
  return { kind: schema.type === "string" ? "text" : "json", choices };
}

/** A field for each property of an object's schema. What has no control of its own is typed as JSON. */
export function fieldsIn(root: Json): Field[] {
  return Object.entries(membersOf(root.properties)).map(([name, given]) => {
    const schema = plain(given, root);
    return { name, schema, required: listOf(root.required).includes(name), ...controlFor(schema, root) };
  });
}

/** Those of a field's choices that it holds. */
export function chosenIn({ kind, choices }: Field, typed: string): Choice[] {
  const held = parseJson(typed);
  const isHeld = (value: unknown): boolean =>
    JSON.stringify(value) === typed || (kind === "some" ? listOf(held) : [held]).some((each) => isSame(each, value));
  return choices.filter(({ value }) => isHeld(value));
}

/** What a field holds for a value. Undefined if its control cannot show that. */
export function typedFor(field: Field, value: unknown): string | undefined {
  if (value === undefined) return "";
  const text = JSON.stringify(value);
  switch (field.kind) {
    case "one":
      return chosenIn(field, text).length > 0 ? text : undefined;
    case "some":
      return Array.isArray(value) && chosenIn(field, text).length === value.length ? text : undefined;
    case "number":
      return numberOf(value) === undefined ? undefined : text;
    case "text":
      return stringOf(value);
    case "json":
      return JSON.stringify(value, null, 2);
  }
}

function readSome(field: Field, typed: string): Reading {
  const { schema, required, choices } = field;
  const values = chosenIn(field, typed).map(({ value }) => value);
  const least = values.length > 0 || required ? (numberOf(schema.minItems) ?? 0) : 0;
  const most = numberOf(schema.maxItems) ?? choices.length;
  // To leave it out would bring back a default that was just unticked.
  const isEmptied = listOf(schema.default).length > 0 && !numberOf(schema.minItems);
  return {
    value: values.length > 0 || required || isEmptied ? values : undefined,
    problem: values.length < least || values.length > most ? `Choose ${least} to ${most}.` : undefined,
  };
}

function readText({ schema }: Field, typed: string): Reading {
  // `maxlength` would cut pasted text short without a word.
  const most = (isFileReference(typed) ? undefined : numberOf(schema.maxLength)) ?? Infinity;
  const isEmptied = Boolean(schema.default) && objection(schema, "") === undefined;
  return {
    value: typed || (isEmptied ? "" : undefined),
    problem: [...typed].length > most ? `Use at most ${most} characters.` : undefined,
  };
}

export function readField(field: Field, typed: string): Reading {
  if (field.kind === "one") return { value: chosenIn(field, typed)[0]?.value };
  if (field.kind === "some") return readSome(field, typed);
  if (field.kind === "text") return readText(field, typed);
  if (!typed.trim()) return {};
  if (field.kind === "number") return { value: parseNumber(typed), problem: objection(field.schema, typed) };
  const value = parseJson(typed);
  return { value, problem: value === undefined ? NOT_JSON : undefined };
}
