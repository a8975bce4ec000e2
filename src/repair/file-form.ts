import type { JsonObject } from "../json-values.ts";
import type { FileForm } from "../protocol/file-reference.ts";
import type { Place } from "./place.ts";

/** What is known of the parameter that a file is given for. */
export interface Parameter {
  place: Place;
  /** Its name, or for an item, that of its list. */
  name: string;
  /** The schemas of that list, which often hold the description. */
  list?: Place;
  /** The other arguments beside it. */
  siblings: JsonObject;
}

const FORMATS: [RegExp, FileForm][] = [
  [/^data-?ur[il]$/, "data-uri"],
  [/^(byte|base64|binary)$/, "base64"],
  [/^(file-?)?path$/, "path"],
];

const DATA_URI = /\bdata[ -]?ur[il]s?\b|\bdata:/;
const NO_DATA_URI = /\b(without|not?|exclud\w+|omit\w*|strip\w*)\b[^.]{0,40}\bdata([ -]?ur[il]|:)/;
const BASE64 = /\b(base[ -]?|b)64\b/;
const PATH_NAME = /\b(file)?(paths?|filenames?)$|\bfile names?$/;
const PATH_WORDS = /\b(file)?paths?\b|\blocal files?\b/;
const TEXT_NAME =
  /\b(contents?|text|body|message|markdown|md|html|xml|svg|csv|json|yaml|code|script|source|sql|query|prompt|diff|patch)$/;

/** `imageBase64` and `image_base64` both become `image base64`. */
const wordsOf = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/[^a-z\d]+/gi, " ")
    .trim()
    .toLowerCase();

function declared(facet: JsonObject): FileForm | undefined {
  if ("x-mcp-file" in facet || `${facet.pattern}`.startsWith("^data:")) return "data-uri";
  if (`${facet.contentEncoding}`.toLowerCase() === "base64") return "base64";
  return FORMATS.find(([format]) => format.test(`${facet.format}`))?.[1];
}

/** The form in which a parameter takes a file, if its schema tells. Keywords count most, then its name, then its description. */
export function fileFormOf({ place, name, list, siblings }: Parameter): FileForm | undefined {
  const facets = [...place.facets, ...(list?.facets ?? [])];
  const byKeyword = facets.map(declared).find(Boolean);
  if (byKeyword) return byKeyword;
  const words = wordsOf(name);
  const said = facets.map(({ title = "", description = "" }) => `${title}. ${description}`.toLowerCase()).join(" ");
  if (DATA_URI.test(words)) return "data-uri";
  if (BASE64.test(words)) return "base64";
  if (PATH_NAME.test(words)) return "path";
  const encoding = Object.entries(siblings).find(([key]) => /\bencoding$/.test(wordsOf(key)))?.[1];
  if (encoding !== undefined) return `${encoding}`.toLowerCase() === "base64" ? "base64" : "text";
  const isText = TEXT_NAME.test(words) || facets.some(({ contentMediaType }) => /^text\//.test(`${contentMediaType}`));
  if (DATA_URI.test(said) && !NO_DATA_URI.test(said)) return "data-uri";
  // As in "The content, or base64 for a binary file".
  const isEither = /\b(or|if|when|otherwise|binary files)\b/.test(said) && !PATH_WORDS.test(said);
  if (BASE64.test(said)) return isText && isEither ? undefined : "base64";
  if (isText && words !== "source") return "text";
  if (PATH_WORDS.test(said)) return "path";
  return isText ? "text" : undefined;
}
