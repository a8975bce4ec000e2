import { isObject, isRawNumber, type JsonObject, listOf, membersOf, parseJson } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { namesIn } from "./aliases.ts";
import { itemSchema, type SchemaDocument, typeOf } from "./document.ts";
import { misfit } from "./misfit.ts";
import { mapItems, mapKeys, mapMembers, own } from "./values.ts";

/** A list or an object, or an integer that is so long that only text could carry it here. */
const LOOKS_LIKE_JSON = /^\s*[[{]|^-?\d{16,}$/;

/** Most values are plain strings and numbers, for which the schema is never read. */
function isSettled(value: unknown): boolean {
  return typeof value === "string" ? !LOOKS_LIKE_JSON.test(value) : typeof value !== "object" || isRawNumber(value);
}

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
class Place {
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
    const place = this.#members.get(name) ?? new Place(memberSchemas(this.facets, key), this.#document);
    this.#members.set(name, place);
    return place;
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

/** Maps a model's arguments to what the server's own schema asks for. Arguments that need nothing stay the same object. */
export function restoreArguments(
  args: JsonObject,
  document: SchemaDocument,
  realNames: Map<string, string>,
): JsonObject {
  const unwrap = (text: string, place: Place): unknown => {
    const parsed = place.excludes("string") ? parseJson(text) : undefined;
    return parsed === undefined || place.excludes(typeOf(parsed)) ? text : parsed;
  };

  const realName = (key: string, object: JsonObject, facets: JsonObject[]): string => {
    const real = realNames.get(key);
    if (real === undefined || Object.hasOwn(object, real)) return key;
    // In a free-form object the alias is just a key.
    return facets.some((facet) => own(facet.properties, real) ?? namesIn(facet).includes(real)) ? real : key;
  };

  const visit = (given: unknown, place: Place, mend: boolean, depth: number): unknown => {
    if (place.schemas.length === 0 || depth > LIMITS.schemaNesting) return given;
    const value = mend && typeof given === "string" ? unwrap(given, place) : given;
    if (Array.isArray(value)) {
      return mapItems(value, (item, index) =>
        isSettled(item) ? item : visit(item, place.item(index), mend, depth + 1),
      );
    }
    if (!isObject(value)) return value;
    const named = realNames.size > 0 ? mapKeys(value, (key) => realName(key, value, place.facets)) : value;
    return mapMembers(named, (member, key) => {
      if (isSettled(member)) return member;
      if (member !== null) return visit(member, place.member(key), mend, depth + 1);
      return mend && place.member(key).excludes("null") && !place.requires(key) ? undefined : null;
    });
  };

  if (realNames.size === 0 && Object.values(args).every(isSettled)) return args;
  const root = new Place([document.root], document);
  const named = realNames.size > 0 ? (visit(args, root, false, 0) as JsonObject) : args;
  const mended = visit(named, root, true, 0) as JsonObject;
  // What one alternative of a union refuses, another may take as it is.
  return mended === named || misfit(named, document) ? mended : named;
}
