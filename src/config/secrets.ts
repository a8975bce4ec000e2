import { mapStrings } from "../json.ts";

/** A shorter value would match ordinary words and numbers, and is no protection anyway. */
const SHORTEST_SECRET = 6;
/** Tokens come and go for months, so only the latest are remembered. */
const PASSING_KEPT = 256;

/** A server that quotes a secret may have encoded it first. */
function formsOf(value: string): string[] {
  const forms = [value, encodeURIComponent(value.toWellFormed()), JSON.stringify(value).slice(1, -1)];
  // Logs are read a line at a time.
  if (value.includes("\n")) forms.push(...value.split("\n").map((line) => line.trim()));
  return forms.filter((form) => form.length >= SHORTEST_SECRET);
}

/** The secrets of one server, for keeping them out of errors and logs. */
export class Secrets {
  readonly #labels = new Map<string, string>();
  readonly #passing = new Map<string, string>();
  #pattern?: RegExp;

  /** `label` stands in for the value, so that a redacted message still reads. */
  add(value: string, label: string): void {
    for (const form of formsOf(value)) if (!this.#labels.has(form)) this.#labels.set(form, label);
    this.#pattern = undefined;
  }

  /** For a secret that another will replace. */
  addPassing(value: string, label: string): void {
    for (const form of formsOf(value)) this.#passing.set(form, label);
    for (const form of this.#passing.keys()) if (this.#passing.size > PASSING_KEPT) this.#passing.delete(form);
    this.#pattern = undefined;
  }

  /** Takes in the secrets of a later reading of the same entry. */
  absorb(other: Secrets): this {
    for (const [form, label] of other.#labels) this.#labels.set(form, label);
    this.#pattern = undefined;
    return this;
  }

  /** A copy of any JSON value, with every string redacted. */
  redactAll<T>(value: T): T {
    return mapStrings(value, (text) => this.redact(text));
  }

  redact(text: string): string {
    if (this.#labels.size + this.#passing.size === 0) return text;
    this.#pattern ??= new RegExp(
      [...this.#labels.keys(), ...this.#passing.keys()]
        .sort((a, b) => b.length - a.length)
        .map(RegExp.escape)
        .join("|"),
      "g",
    );
    return text.replace(this.#pattern, (secret) => `[${this.#labels.get(secret) ?? this.#passing.get(secret)}]`);
  }
}
