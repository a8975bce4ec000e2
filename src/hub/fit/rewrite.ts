import { isObject, type JsonObject, nestsTooDeep } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { modernise, wellFormed } from "./dialect.ts";
import type { SchemaDocument } from "./document.ts";
import { both, inWords, mapChildren, TYPES, withNote } from "./schema.ts";
import { mapMembers, quote, without } from "./values.ts";

/** References followed in a row. Each is tried in turn, until the schema stays within `inlinedChars`. */
const REFERENCE_HOPS = [16, 4, 2, 1, 0];

/** Repairs one 2020-12 schema, whose children are done. `keyword` is the one that it stands under. */
export type Rule = (schema: JsonObject, keyword: string) => JsonObject;

export interface Rules {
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

/** One pass over a schema that inlines its references, brings it to 2020-12, and applies rules to each part. */
export class Rewrite {
  /** Without `$schema`. */
  readonly schema: JsonObject;
  /** Whether anything was wrong, beyond there being references. */
  repaired = false;
  readonly references = new Set<string>();
  readonly #document: SchemaDocument;
  readonly #rules: Rules;
  readonly #hops: number;
  readonly #open = new Set<JsonObject>();
  #room: number = LIMITS.inlinedChars;
  #losses = 0;

  /** Follows references as far as the size allows. */
  static of(document: SchemaDocument, rules: Rules): Rewrite {
    const attempts = REFERENCE_HOPS.values().map((hops) => new Rewrite(document, rules, hops));
    return attempts.find((attempt) => attempt.#room >= 0) as Rewrite;
  }

  private constructor(document: SchemaDocument, rules: Rules, hops: number) {
    this.#document = document;
    this.#rules = rules;
    this.#hops = hops;
    this.#open.add(document.root);
    this.schema = this.#visit(document.root, "", 0);
  }

  #visit(original: JsonObject, keyword: string, depth: number): JsonObject {
    const bare = mapMembers(original, (value, key) => (SCAFFOLDING.has(key) ? undefined : value));
    const modern = this.#apply(modernise, bare, keyword, false);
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
    const [target, note] = this.#follow(schema.$ref, keyword, depth + 1);
    const inlined = both(without(schema, "$ref"), target);
    if (!note) return inlined;
    this.#losses++;
    return withNote(inlined, note);
  }

  #apply(rule: Rule, schema: JsonObject, keyword: string, loose: boolean): JsonObject {
    const fitted = rule(schema, keyword);
    if (fitted === schema) return schema;
    this.repaired = true;
    if (loose) this.#losses++;
    return fitted;
  }

  /** What stands in for a reference, and a note if that is not all of its target. */
  #follow(reference: string, keyword: string, depth: number): [JsonObject, string?] {
    this.references.add(reference);
    const target = this.#document.resolve(reference);
    if (typeof target === "boolean") return [target ? {} : { not: {} }];
    if (!isObject(target) || this.#room < 0) {
      this.repaired = true;
      return [{}, `Must fit the schema ${quote(reference)}, which the server did not include.`];
    }
    const outline = TYPES.has(target.type) ? { type: target.type, ...(target.type === "array" && { items: {} }) } : {};
    if (this.#open.has(target))
      return [outline, `Recursive: has the same shape as ${quote(reference)}, which holds it.`];
    if (this.#open.size > this.#hops || nestsTooDeep(target, Math.max(0, LIMITS.schemaNesting - 2 * depth))) {
      this.repaired = true;
      return [outline, `Must fit the schema ${quote(reference)}, which is too large to show.`];
    }
    this.#room -= JSON.stringify(target).length;
    this.#open.add(target);
    const inlined = this.#visit(target, keyword, depth);
    this.#open.delete(target);
    return [inlined];
  }
}
