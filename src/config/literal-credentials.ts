import { type JsonObject, mapStrings, membersOf, stringsIn } from "../json.ts";
import { credentialsAt } from "./entry-secrets.ts";
import { isStandIn } from "./secret-shapes.ts";
import { isSecretRef, REFERENCE } from "./variables.ts";

// The credentials that an entry spells out, and the references that take their place. An entry always reads the same
// afterwards. What only may be a credential stays, since a stored value is blanked out of results.

/** A credential of this length is one wherever it stands. A shorter one, such as "postgres", may also be a word. */
const DISTINCT_CHARS = 16;

// In these places a reference would be read as something else, or change how its neighbour is.
const UNCLOSED = String.raw`\$\{\w+:-[^}]*$`;
const NOT_AFTER_DOLLAR = String.raw`(?<!\$)`;
const NOT_INTO_REFERENCE = String.raw`(?!(?<=\$)\$?\{)`;

export interface Literal {
  value: string;
  /** What the entry calls it. */
  label: string;
  path: string[];
}

function at(value: unknown, path: string[]): unknown {
  return path.reduce((parent, key) => (Array.isArray(parent) ? parent[Number(key)] : membersOf(parent)[key]), value);
}

function literalsAt(entry: JsonObject, path: string[], text: string): Literal[] {
  if (isSecretRef(at(entry, path.slice(0, -1)))) return [];
  return [...credentialsAt(entry, path, text)]
    .filter(({ value, certain }) => certain && value && !isStandIn(value) && text.includes(value))
    .map(({ value, label }) => ({ value, label, path }));
}

/** In the order of the entry. One value may come twice. */
export function literalsIn(entry: JsonObject): Literal[] {
  return stringsIn(entry).flatMap(({ path, text }) => literalsAt(entry, path, text));
}

/**
 * `entry` with a reference in the place of each literal credential, by the name that `nameOf` gives it. A text that
 * `earlier` has in the same place is left alone.
 */
export function withReferences(entry: JsonObject, nameOf: (literal: Literal) => string, earlier?: unknown): JsonObject {
  const all = literalsIn(entry).sort((a, b) => b.value.length - a.value.length);
  return mapStrings(entry, (text, path) => {
    const here = all.filter((each) => each.value.length >= DISTINCT_CHARS || `${each.path}` === `${path}`);
    if (here.length === 0 || at(earlier, path) === text) return text;
    const values = here.map(({ value }) => RegExp.escape(value)).join("|");
    const pattern = new RegExp(
      `${REFERENCE.source}|${UNCLOSED}|${NOT_AFTER_DOLLAR}(?:${values})${NOT_INTO_REFERENCE}`,
      "g",
    );
    return text.replace(pattern, (value, _escaped, name, _fallback, start: number) => {
      const literal = name === undefined && here.find((each) => each.value === value);
      if (!literal) return value;
      // It is the credential, and no word like it, if a change to it changes the credential.
      const changed = `${text.slice(0, start)}${value}0${text.slice(start + value.length)}`;
      const isIt =
        value.length >= DISTINCT_CHARS || literalsAt(entry, path, changed).some((each) => each.value === `${value}0`);
      return isIt ? `\${${nameOf(literal)}}` : value;
    });
  });
}

/** `entry` with each text of `earlier` that stands for its own, once the `stored` values are filled in. */
export function withEarlierReferences(
  entry: JsonObject,
  earlier: unknown,
  stored: (name: string) => string | undefined,
): JsonObject {
  const filled = (text: string): string =>
    text.replace(REFERENCE, (whole, escaped, name) => (escaped ? whole : (stored(name) ?? whole)));
  return mapStrings(entry, (text, path) => {
    const written = at(earlier, path);
    return typeof written === "string" && filled(written) === filled(text) ? written : text;
  });
}
