import { isObject, isRawNumber, isWholeNumber, type JsonObject, parseJson } from "../json.ts";
import { skimmed } from "../lazy-strings.ts";
import { LIMITS } from "../limits.ts";
import { namesIn } from "./aliases.ts";
import { type SchemaDocument, typeOf } from "./document.ts";
import { misfit } from "./misfit.ts";
import { Place } from "./place.ts";
import { takesOnlyIntegers } from "./schema.ts";
import { mapItems, mapKeys, mapMembers, own } from "./values.ts";

/** A list, an object, a number as JSON writes it, or one of JSON's three words in any case. */
const LOOKS_LIKE_JSON = /^\s*[[{]|^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?|true|false|null)$/i;
const WORD = /^[a-z]+$/i;

/** Most values are plain strings and numbers, for which the schema is never read. */
function isSettled(value: unknown): boolean {
  return typeof value === "string" ? !LOOKS_LIKE_JSON.test(value) : typeof value !== "object" || isRawNumber(value);
}

/** Maps a model's arguments to what the server's own schema asks for. Arguments that need nothing stay the same object. */
export function restoreArguments(
  args: JsonObject,
  document: SchemaDocument,
  realNames: Map<string, string>,
): JsonObject {
  const unwrap = (text: string, place: Place): unknown => {
    const parsed = place.excludes("string") ? parseJson(WORD.test(text) ? text.toLowerCase() : text) : undefined;
    if (parsed === undefined || place.excludes(typeOf(parsed))) return text;
    return typeOf(parsed) === "number" && !isWholeNumber(parsed) && takesOnlyIntegers(place.facets) ? text : parsed;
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

  if (realNames.size === 0 && Object.values(skimmed(args)).every(isSettled)) return args;
  const root = new Place([document.root], document);
  const named = realNames.size > 0 ? (visit(args, root, false, 0) as JsonObject) : args;
  const mended = visit(named, root, true, 0) as JsonObject;
  // What one alternative of a union refuses, another may take as it is.
  return mended === named || misfit(named, document) ? mended : named;
}
