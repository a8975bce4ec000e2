import { type JsonObject, listOf, membersOf } from "../json.ts";
import { itemSchema, type SchemaDocument } from "./document.ts";
import { own } from "./values.ts";

function memberSchemas(facets: JsonObject[], key: string): unknown[] {
  const declared = facets.map((facet) => own(facet.properties, key)).filter((schema) => schema !== undefined);
  if (declared.length > 0) return declared;
  // A server's patterns are never run, so any of them may be the one that matches.
  return facets.flatMap(({ patternProperties, additionalProperties }) =>
    patternProperties
      ? [...Object.values(membersOf(patternProperties)), additionalProperties ?? true]
      : (additionalProperties ?? []),
  );
}

/** The schemas that may apply at one place in the arguments. The rows of a list share theirs, so it is read once. */
export class Place {
  /** With none, anything goes. */
  readonly schemas: unknown[];
  readonly facets: JsonObject[];
  readonly #document: SchemaDocument;
  readonly #members = new Map<string | undefined, Place>();
  readonly #items: Place[] = [];
  readonly #tupleLength: number;
  readonly #excluded = new Map<string, boolean>();
  #required?: Set<unknown>[];

  constructor(schemas: unknown[], document: SchemaDocument) {
    this.schemas = schemas;
    this.#document = document;
    this.facets = [...new Set(schemas.flatMap((schema) => document.facets(schema)))];
    this.#tupleLength = this.facets.reduce(
      (most, { items, prefixItems }) => Math.max(most, listOf(items).length, listOf(prefixItems).length),
      0,
    );
  }

  member(key: string): Place {
    // All the members that no schema declares are alike.
    const name =
      this.#members.has(key) || this.facets.some((facet) => own(facet.properties, key) !== undefined) ? key : undefined;
    return this.#members.getOrInsertComputed(name, () => new Place(memberSchemas(this.facets, key), this.#document));
  }

  item(index: number): Place {
    const at = Math.min(index, this.#tupleLength);
    this.#items[at] ??= new Place(
      this.facets.flatMap((facet) => itemSchema(facet, at) ?? []),
      this.#document,
    );
    return this.#items[at];
  }

  excludes(type: string): boolean {
    const known =
      this.#excluded.get(type) ??
      (this.schemas.length > 0 && !this.schemas.some((schema) => this.#document.admits(schema, type)));
    this.#excluded.set(type, known);
    return known;
  }

  requires(key: string): boolean {
    this.#required ??= this.schemas.map((schema) => new Set(this.#document.required(schema)));
    return this.#required.every((names) => names.has(key));
  }
}
