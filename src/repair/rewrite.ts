import { isObject, type JsonObject, nestsTooDeep } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { modernise, wellFormed } from "./dialect.ts";
import type { SchemaDocument } from "./document.ts";
import { both, inWords, mapChildren, TYPES, withNote } from "./schema.ts";
import { mapMembers, quote, without } from "./values.ts";

/** A definition of at most this many characters costs no more than a note that points to it. */
const NOTE_CHARS = 80;

/** Repairs one 2020-12 schema, whose children are done. `keyword` is the one that it stands under. */
export type Rule = (schema: JsonObject, keyword: string) => JsonObject;

export interface SchemaRules {
  /** Those that keep the meaning. */
  exact: Rule[];
  /** Those that may move a constraint into the description. */
  loose: Rule[];
}

/** What only references need. A copy of an `$id` or an `$anchor` would be an error. */
const SCAFFOLDING = new Set(["$defs", "definitions", "$id", "$anchor", "$schema"]);

/** A looser schema under one of these makes its parent stricter, so the group goes into the description. */
const INVERTING = new Map([
  ["not", ["not"]],
  ["if", ["if", "then", "else", "unevaluatedProperties"]],
  ["contains", ["maxContains"]],
]);

function withoutInversion(schema: JsonObject, keyword: string): JsonObject {
  if (keyword !== "oneOf") return inWords(schema, ...(INVERTING.get(keyword) ?? []));
  const open = both(without(schema, "oneOf"), { anyOf: schema.oneOf });
  return withNote(open, "Exactly one of the alternatives must fit.");
}

/** For each definition, the schema nearest the root that refers to it. One that stands in the open needs none. */
function nearestUses(document: SchemaDocument): Map<unknown, JsonObject> {
  const uses = new Map<unknown, JsonObject>();
  const shown = new Set<JsonObject>();
  const referring: JsonObject[] = [];
  const show = (schema: JsonObject): JsonObject => {
    if (shown.has(schema)) return schema;
    shown.add(schema);
    if (schema.$ref) referring.push(schema);
    return mapChildren(schema, (child, keyword) => (SCAFFOLDING.has(keyword) ? child : show(child)));
  };
  show(document.root);
  for (const schema of referring) {
    const target = document.resolve(schema.$ref);
    if (!isObject(target) || shown.has(target)) continue;
    uses.set(target, schema);
    show(target);
  }
  return uses;
}

const withoutScaffolding = (schema: JsonObject): JsonObject =>
  mapMembers(schema, (value, key) => (SCAFFOLDING.has(key) ? undefined : value));

/** One pass over a schema that inlines its references, brings it to 2020-12, and applies rules to each part. */
export class Rewrite {
  /** Without `$schema`. */
  readonly schema: JsonObject;
  /** Whether anything was wrong, beyond there being references. */
  repaired = false;
  /** Whether it would have grown too large with every reference inlined. */
  readonly shortened: boolean;
  readonly references = new Set<string>();
  readonly #document: SchemaDocument;
  readonly #rules: SchemaRules;
  /** In a shortened schema, the one place where each definition is spelled out. */
  readonly #places?: Map<unknown, JsonObject>;
  readonly #open = new Set<JsonObject>();
  /** Characters that inlining may still add. It is worked out at the first reference. */
  #room?: number;
  #losses = 0;

  /** Inlines every reference if the size allows, and otherwise each definition once. */
  static of(document: SchemaDocument, rules: SchemaRules): Rewrite {
    const whole = new Rewrite(document, rules);
    return (whole.#room ?? 0) >= 0 ? whole : new Rewrite(document, rules, nearestUses(document));
  }

  private constructor(document: SchemaDocument, rules: SchemaRules, places?: Map<unknown, JsonObject>) {
    this.#document = document;
    this.#rules = rules;
    this.#places = places;
    this.shortened = places !== undefined;
    this.#open.add(document.root);
    this.schema = this.#visit(document.root, "", 0);
  }

  #visit(original: JsonObject, keyword: string, depth: number): JsonObject {
    const modern = this.#apply(modernise, withoutScaffolding(original), keyword, false);
    const loosened = new Set<string>();
    let schema = mapChildren(this.#apply(wellFormed, modern, keyword, true), (child, under) => {
      const before = this.#losses;
      const visited = this.#visit(child, under, depth + 1);
      if (this.#losses > before) loosened.add(under);
      return visited;
    });
    for (const under of loosened) schema = withoutInversion(schema, under);
    for (const rule of this.#rules.exact) schema = this.#apply(rule, schema, keyword, false);
    for (const rule of this.#rules.loose) schema = this.#apply(rule, schema, keyword, true);
    if (typeof schema.$ref !== "string") return schema;
    const [target, note] = this.#follow(schema.$ref, original, keyword, depth + 1);
    const inlined = both(without(schema, "$ref"), target);
    return note ? withNote(inlined, note) : inlined;
  }

  #apply(rule: Rule, schema: JsonObject, keyword: string, loose: boolean): JsonObject {
    const fitted = rule(schema, keyword);
    if (fitted === schema) return schema;
    this.repaired = true;
    if (loose) this.#losses++;
    return fitted;
  }

  /** What stands in for the reference at `place`, and a note on it. */
  #follow(reference: string, place: JsonObject, keyword: string, depth: number): [JsonObject, string?] {
    const document = this.#document;
    this.references.add(reference);
    const target = document.resolve(reference);
    if (typeof target === "boolean") return [target ? {} : { not: {} }];
    const name = quote(reference);
    if (!isObject(target)) {
      this.repaired = true;
      return this.#outline({}, `Must fit ${name}, which the server left out.`);
    }
    if (this.#open.has(target)) return this.#outline(target, `Recursive: same shape as ${name}.`);
    const json = document.jsonOf(target);
    const once = this.#places && (json.length > NOTE_CHARS || json.includes('"$ref"'));
    if (once && this.#places?.get(target) !== place) return this.#outline(target, `Same shape as ${name}.`);
    if (nestsTooDeep(target, Math.max(0, LIMITS.schemaNesting - 2 * depth))) {
      this.repaired = true;
      return this.#outline(target, `Must fit ${name}, which nests too deeply to show.`);
    }
    if (!this.#spend(json.length)) return this.#outline(target, `Must fit ${name}, which is too large to show.`);
    this.#open.add(target);
    const inlined = this.#visit(target, keyword, depth);
    this.#open.delete(target);
    return [inlined, once ? `This is ${name}.` : undefined];
  }

  /** The type alone, with a note in the place of the rest. */
  #outline({ type }: JsonObject, note: string): [JsonObject, string] {
    const outline = TYPES.has(type) ? { type, ...(type === "array" && { items: {} }) } : {};
    this.#losses++;
    // A shortened schema has one note for each reference, so only a whole one can have too many.
    if (!this.shortened) this.#spend(JSON.stringify(withNote<JsonObject>(outline, note)).length);
    return [outline, note];
  }

  /** Whether there was room for so many characters. */
  #spend(chars: number): boolean {
    const { root } = this.#document;
    this.#room ??=
      LIMITS.schemaGrowth * this.#document.jsonOf(root).length - JSON.stringify(withoutScaffolding(root)).length;
    this.#room -= chars;
    return this.#room >= 0;
  }
}
