/** A shorter value would match ordinary words and numbers, and is no protection anyway. */
const SHORTEST_SECRET = 6;

/** The secrets of one server, for keeping them out of errors and logs. */
export class Secrets {
  readonly #labels = new Map<string, string>();
  #pattern?: RegExp;

  /** `label` stands in for the value, so that a redacted message still reads. */
  add(value: string, label: string): void {
    // A server that quotes a secret may have encoded it first.
    for (const form of [value, encodeURIComponent(value.toWellFormed()), JSON.stringify(value).slice(1, -1)]) {
      if (form.length >= SHORTEST_SECRET && !this.#labels.has(form)) this.#labels.set(form, label);
    }
    this.#pattern = undefined;
  }

  redact(text: string): string {
    if (this.#labels.size === 0) return text;
    this.#pattern ??= new RegExp(
      [...this.#labels.keys()]
        .sort((a, b) => b.length - a.length)
        .map(RegExp.escape)
        .join("|"),
      "g",
    );
    return text.replace(this.#pattern, (secret) => `[${this.#labels.get(secret)}]`);
  }
}
