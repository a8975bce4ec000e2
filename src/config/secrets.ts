import { isObject, type JsonObject } from "../json.ts";
import { lazyStringsOf } from "../lazy-strings.ts";
import { LIMITS } from "../limits.ts";
import { Recent } from "../recent.ts";

/** A shorter value would match ordinary words and numbers, and is no protection anyway. */
const SHORTEST_SECRET = 6;
/** A shorter credential, such as the password "postgres", may well be a word of a result's own. */
const SHORTEST_IN_RESULTS = 16;
/** Tokens come and go for months, so only the latest are remembered. */
const PASSING_KEPT = 256;

interface Secret {
  /** Stands in for the value, so that a redacted message still reads. */
  label: string;
  inResults: boolean;
}

/** A server that quotes a secret may have encoded it first. */
function formsOf(value: string, label: string, certain = true): [string, Secret][] {
  const forms = [value, encodeURIComponent(value.toWellFormed()), JSON.stringify(value).slice(1, -1)];
  // Logs are read a line at a time. The first and last lines of a key file are the same for every key.
  if (value.includes("\n")) forms.push(...value.split("\n").flatMap((line) => (/^-{5}/.test(line) ? [] : line.trim())));
  const inResults = (form: string): boolean => certain && Math.min(form.length, value.length) >= SHORTEST_IN_RESULTS;
  return forms
    .filter((form) => form.length >= SHORTEST_SECRET)
    .map((form) => [form, { label, inResults: inResults(form) }]);
}

const spellingOf = (text: string): string => Buffer.from(JSON.stringify(text).slice(1, -1)).toString("latin1");

const anyOf = (texts: Iterable<string>, flags?: string): RegExp =>
  new RegExp([...texts].map(RegExp.escape).join("|"), flags);

/** Replaces one set of secrets. What holds none of them is returned as it is, so that it can go out as it came. */
class Redactor {
  readonly #secrets: Map<string, Secret>;
  readonly #shortest: number;
  /** Finds the end of any of them. Whole tokens would make a pattern that is slow to compile. */
  readonly #endings: RegExp;
  /** The same in the bytes of JSON. It also finds the escapes that could spell one in another way. */
  readonly #endingsInJson: RegExp;

  constructor(secrets: [string, Secret][]) {
    this.#secrets = new Map(secrets.sort(([a], [b]) => b.length - a.length));
    this.#shortest = secrets.at(-1)?.[0].length ?? Infinity;
    const endings = (forms: string[]): Set<string> => new Set(forms.map((form) => form.slice(-SHORTEST_IN_RESULTS)));
    const forms = secrets.map(([form]) => form);
    this.#endings = anyOf(endings(forms));
    this.#endingsInJson = anyOf(endings([...forms.map(spellingOf), "\\u", "\\/"]));
  }

  text(text: string): string {
    if (text.length < this.#shortest || !this.#endings.test(text)) return text;
    const found = [...this.#secrets.keys()].filter((form) => text.includes(form));
    return found.length === 0 ? text : text.replace(anyOf(found, "g"), (form) => `[${this.#secrets.get(form)?.label}]`);
  }

  /** What nests deeper than the limit is refused later on. */
  value(value: unknown, levels: number = LIMITS.nesting + 4): unknown {
    if (typeof value === "string") return this.text(value);
    if (typeof value !== "object" || this.#secrets.size === 0 || levels === 0) return value;
    if (Array.isArray(value)) {
      let copy: unknown[] | undefined;
      for (let at = 0; at < value.length; at++) {
        const item = this.value(value[at], levels - 1);
        if (item === value[at]) continue;
        copy ??= [...value];
        copy[at] = item;
      }
      return copy ?? value;
    }
    return isObject(value) ? this.#object(value, levels) : value;
  }

  #object(object: JsonObject, levels: number): JsonObject {
    let changed: Map<string, [string, unknown]> | undefined;
    const lazy = lazyStringsOf(object);
    for (const key in object) {
      const name = this.text(key);
      const unread = name === key && lazy?.get(key);
      if (unread && !this.#endingsInJson.test(unread.spelling())) continue;
      const member = this.value(object[key], levels - 1);
      if (name !== key || member !== object[key]) changed = (changed ?? new Map()).set(key, [name, member]);
    }
    return changed ? Object.fromEntries(Object.entries(object).map((each) => changed.get(each[0]) ?? each)) : object;
  }
}

/** The secrets of one server, for keeping them out of all that it says. */
export class Secrets {
  readonly #lasting = new Map<string, Secret>();
  readonly #passing = new Recent<Secret>(PASSING_KEPT);
  #redactors?: { all: Redactor; results: Redactor };

  /** What is not `certain` to be a credential is left alone in a success, where a wrong guess would spoil the data. */
  add(value: string, label: string, certain = true): void {
    this.#addForms(formsOf(value, label, certain));
  }

  /** For a secret that another will replace. */
  addPassing(value: string, label: string): void {
    for (const [form, secret] of formsOf(value, label)) this.#passing.set(form, secret);
    this.#redactors = undefined;
  }

  /** Takes in the secrets of a later reading of the same entry. */
  absorb(other: Secrets): this {
    this.#addForms(other.#lasting);
    return this;
  }

  redact(text: string): string {
    return this.#redactor.all.text(text);
  }

  /** Any JSON value, with every secret replaced in its strings and keys. */
  redactAll<T>(value: T): T {
    return this.#redactor.all.value(value) as T;
  }

  /** As `redactAll` for a success, in which only long credentials are replaced. */
  redactResult<T>(value: T): T {
    return this.#redactor.results.value(value) as T;
  }

  #addForms(forms: Iterable<[string, Secret]>): void {
    for (const [form, secret] of forms) {
      const known = this.#lasting.get(form);
      this.#lasting.set(form, known ? { ...known, inResults: known.inResults || secret.inResults } : secret);
    }
    this.#redactors = undefined;
  }

  get #redactor(): { all: Redactor; results: Redactor } {
    if (!this.#redactors) {
      const all = [...this.#passing, ...this.#lasting];
      this.#redactors = { all: new Redactor(all), results: new Redactor(all.filter(([, each]) => each.inResults)) };
    }
    return this.#redactors;
  }
}
