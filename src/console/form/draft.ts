import type { Json } from "../../serve/site/contract.ts";
import { type Field, fieldsIn, readField, typedFor } from "./fields.ts";

/** What has been typed into a form, and how that turns into JSON and back with nothing lost. */
export interface Draft {
  /** By name. A field that is not here holds its default. */
  typed: ReadonlyMap<string, string>;
  /** Members that came from JSON, and that the schema's own controls cannot show. Each gets a JSON field. */
  asJson: string[];
}

export const NO_DRAFT: Draft = { typed: new Map(), asJson: [] };

export function fieldsFor(schema: Json, { asJson }: Draft): Field[] {
  const fields = new Map(fieldsIn(schema).map((field) => [field.name, field]));
  for (const name of asJson) {
    fields.set(name, { name, schema: {}, required: false, ...fields.get(name), kind: "json", choices: [] });
  }
  return [...fields.values()];
}

export function typedIn({ typed }: Draft, field: Field): string {
  return typed.get(field.name) ?? typedFor(field, field.schema.default) ?? "";
}

export function valuesOf(schema: Json, draft: Draft): Json {
  return Object.fromEntries(
    fieldsFor(schema, draft).map((field) => [field.name, readField(field, typedIn(draft, field)).value]),
  );
}

/** A typo is written as it was typed, so the text is not JSON until that is mended. */
export function jsonOf(schema: Json, draft: Draft): string {
  const members = fieldsFor(schema, draft).flatMap((field) => {
    const typed = typedIn(draft, field);
    const { value, problem } = readField(field, typed);
    const text = JSON.stringify(value, null, 2) ?? (problem && typed);
    return text ? `  ${JSON.stringify(field.name)}: ${text.replaceAll("\n", "\n  ")}` : [];
  });
  return members.length > 0 ? `{\n${members.join(",\n")}\n}` : "{}";
}

export function draftOf(schema: Json, values: Json): Draft {
  const fields = new Map(fieldsIn(schema).map((field) => [field.name, field]));
  const typed = new Map([...fields.keys()].map((name) => [name, ""]));
  const asJson: string[] = [];
  for (const [name, value] of Object.entries(values)) {
    const field = fields.get(name);
    // An empty text field would be left out.
    const text = (field && typedFor(field, value)) || undefined;
    if (text === undefined) asJson.push(name);
    typed.set(name, text ?? JSON.stringify(value, null, 2));
  }
  return { typed, asJson };
}
