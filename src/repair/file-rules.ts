import { isObject, type JsonObject } from "../json.ts";
import { SchemaDocument } from "./document.ts";
import { fileFormOf } from "./file-form.ts";
import { Place } from "./place.ts";
import { inWords, mapChildren } from "./schema.ts";
import { mapMembers } from "./values.ts";

/** The rules for a file's content or path, which a reference to that file need not meet. */
const RULES = ["pattern", "format", "minLength"];

function takesFile(schema: JsonObject, name: string): boolean {
  const place = new Place([schema], new SchemaDocument(schema));
  return (fileFormOf({ place, name, siblings: {} }) ?? "text") !== "text";
}

/** OpenClaw checks arguments before Clawspan sees them, so a file's rules are told in words, and left to its server. */
export function withFileRulesInWords(schema: JsonObject, name = ""): JsonObject {
  const own = RULES.some((rule) => rule in schema) && takesFile(schema, name) ? inWords(schema, ...RULES) : schema;
  const below = mapChildren(own, (child, keyword) =>
    keyword === "properties" ? child : withFileRulesInWords(child, name),
  );
  if (!isObject(below.properties)) return below;
  const properties = mapMembers(below.properties, (child, key) =>
    isObject(child) ? withFileRulesInWords(child, key) : child,
  );
  return properties === below.properties ? below : { ...below, properties };
}
