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
  [/^(byte|base64)$/, "base64"],
  [/^(file-?)?path$/, "path"],
];

const DATA_URI = /\bdata[ -]?ur[il]s?\b|\bdata:([\w<[{]|['"`]? (ur[il]|prefix|scheme))/;
const BASE64 = /\b(base[ -]?|b)64\b/;
const NEGATION = String.raw`\b(without|not?|never|don't|instead of|rather than|exclud\w+|omit\w*|strip\w*)\b[^.,;]{0,30}`;
const NO_DATA_URI = new RegExp(`${NEGATION}(${DATA_URI.source})`);
const NO_BASE64 = new RegExp(NEGATION + BASE64.source);

const PATH_NAME = /\b(file)?paths?$/;
const PATH_WORDS = /\b(file)?paths?\b|\blocal files?\b/;
/** Names and descriptions of a path that is not that of a file to read here. */
const OTHER_PATH_NAME =
  /\b(dir|directory|folder|repo|repository|project|workspace|root|base|out|output|save|dest|destination|remote|url|api|route|json|x)\b/;
const OTHER_PATH_WORDS = new RegExp(
  [
    String.raw`\b(dir|directory|folder|url|api|route|json|request|endpoint|remote|destination|output) ?paths?\b`,
    String.raw`\bpath (to|of) (the |an? )?(\w+ )?(directory|folder|repository)\b`,
    String.raw`\b(in|within) (the |an? )?(repo|repository|bucket|vault)\b|\bpath where\b|\bbe saved\b|\bto save\b`,
  ].join("|"),
);

const TEXT_NAME =
  /\b(contents?|text|body|message|markdown|md|html|xml|svg|csv|json|yaml|script|sql|query|prompt|diff|patch)$|^((source|svg|html|python|js|javascript) )?code$/;
/** With these, `content` may as well be bytes. */
const BINARY_NAME =
  /\b(file|image|photo|picture|audio|video|pdf|attachment|binary|blob|media|upload) (contents?|body)$/;
/** What an `encoding` beside it is about. */
const CONTENT_NAME = /\b(contents?|data|body)$/;
/** Often base64, and never a file. */
const OPAQUE_NAME = /\b(cursor|token|hash|sha\d*|checksum|signature|id|type|encoding|format)$/;

/** `imageBase64` and `image_base64` both become `image base64`. */
const wordsOf = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/[^a-z\d]+/gi, " ")
    .trim()
    .toLowerCase();

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

function declared(facet: JsonObject): FileForm | undefined {
  if ("x-mcp-file" in facet || textOf(facet.pattern).startsWith("^data:")) return "data-uri";
  if (textOf(facet.contentEncoding).toLowerCase() === "base64") return "base64";
  return FORMATS.find(([format]) => format.test(textOf(facet.format)))?.[1];
}

/** Its description in lower case, and its title, unless that was made from its name. */
function prose(facets: JsonObject[], words: string): string {
  const texts = facets.flatMap(({ title, description }) => [textOf(title), textOf(description).trim()]);
  return texts
    .filter((text) => text && wordsOf(text).replaceAll(" ", "") !== words.replaceAll(" ", ""))
    .join(". ")
    .toLowerCase();
}

/**
 * The form in which a parameter takes a file, if its schema tells. Keywords count most, then its name, then its
 * description. In doubt there is none: a server would store the wrong form without a word.
 */
export function fileFormOf({ place, name, list, siblings }: Parameter): FileForm | undefined {
  if (place.excludes("string")) return undefined;
  const facets = [...place.facets, ...(list?.facets ?? [])];
  const byKeyword = facets.map(declared).find(Boolean);
  if (byKeyword) return byKeyword;
  const words = wordsOf(name);
  if (OPAQUE_NAME.test(words) || place.facets.some((facet) => "enum" in facet || "const" in facet)) return undefined;

  const said = prose(facets, words);
  const saysDataUri = DATA_URI.test(said) && !NO_DATA_URI.test(said);
  const saysBase64 = BASE64.test(said) && !NO_BASE64.test(said);
  const path = OTHER_PATH_NAME.test(words) || OTHER_PATH_WORDS.test(said) ? undefined : "path";
  // A `data_url` may also be where some data is.
  if (DATA_URI.test(words)) return !said || saysDataUri || saysBase64 ? "data-uri" : undefined;
  if (BASE64.test(words)) return saysDataUri ? "data-uri" : "base64";
  if (PATH_NAME.test(words)) return path;

  const encoding = textOf(Object.entries(siblings).find(([key]) => /\bencoding$/.test(wordsOf(key)))?.[1]);
  if (CONTENT_NAME.test(words) && /^base64$/i.test(encoding)) return "base64";
  if (CONTENT_NAME.test(words) && /^(utf-?8|text)$/i.test(encoding)) return "text";
  if (CONTENT_NAME.test(words) && encoding) return undefined;

  const isText =
    facets.some(({ contentMediaType }) => textOf(contentMediaType).startsWith("text/")) ||
    (TEXT_NAME.test(words) && !BINARY_NAME.test(words) && !facets.some(({ format }) => format === "binary"));
  // As in "The content, or base64 for a binary file", and "Markdown. Images may be data URIs".
  const isEither = /\b(or|if|when|otherwise|may|can|binary files)\b/.test(said);
  if (isText && isEither && (saysDataUri || saysBase64)) return undefined;
  if (saysDataUri) return "data-uri";
  if (saysBase64) return "base64";
  if (isText) return /^(the |an? )?(absolute |local |file )*path\b/.test(said) ? path : "text";
  return PATH_WORDS.test(said) && /\b(files?|local|absolute)\b/.test(said) ? path : undefined;
}
