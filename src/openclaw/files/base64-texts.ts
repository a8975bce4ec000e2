import { hash } from "node:crypto";
import { soundStartOf } from "../../base64.ts";
import { isObject } from "../../json-values.ts";
import { mapItems, mapMembers } from "../../repair/values.ts";

// Many servers put a file in a string: as a whole text, as a member of structured content, or in the JSON of a text.

/** A shorter string costs a model little, and may be an id or a key. */
const LEAST_CHARS = 1024;
const DATA_URI = String.raw`data:[^,"\s]{0,200};base64,`;
const WHOLE = new RegExp(`^(?:${DATA_URI})?[A-Za-z\\d+/]{${LEAST_CHARS}}`);

/** The base64 in a string that is nothing else, and the type that a data URI gives. */
export function base64In(text: string): { data: string; label?: string } | undefined {
  const [prefix = "", label] = /^data:([^,;]*)[^,]*,/.exec(text) ?? [];
  const data = text.slice(prefix.length).trimEnd();
  return /[^A-Za-z\d+/=]|=[^=]/.test(data.slice(soundStartOf(data))) ? undefined : { data, label };
}

function inText(text: string, replace: (base64: string) => string | undefined): string {
  if (text.length < LEAST_CHARS) return text;
  if (WHOLE.test(text)) return replace(text) ?? text;
  let [replaced, copied] = ["", 0];
  for (let start = text.indexOf('"'), end: number; start !== -1; start = end) {
    // All the shorter strings within reach are passed in one step.
    end = text.lastIndexOf('"', start + LEAST_CHARS);
    if (end > start) continue;
    end = text.indexOf('"', start + LEAST_CHARS);
    const quoted = end === -1 ? "" : text.slice(start + 1, end);
    const other = WHOLE.test(quoted) ? replace(quoted) : undefined;
    if (other === undefined) continue;
    replaced += text.slice(copied, start) + JSON.stringify(other);
    copied = end + 1;
    end = text.indexOf('"', copied);
  }
  return copied === 0 ? text : replaced + text.slice(copied);
}

/** Offers `replace` each string that begins as long base64 does. What it leaves alone stays the same object. */
export function mapBase64<T>(value: T, replace: (base64: string) => string | undefined): T {
  if (typeof value === "string") return inText(value, replace) as T;
  if (Array.isArray(value)) return mapItems(value, (item) => mapBase64(item, replace)) as T;
  return (isObject(value) ? mapMembers(value, (member) => mapBase64(member, replace)) : value) as T;
}

/** V8 tells longer keys apart by their length alone, and then by comparing each with each. */
const KEY_CHARS = 16_000;
/** A message holds few strings that are longer, and to compare those is quicker than a digest. */
const DIGESTED_CHARS = 4 * 1024 * 1024;

/** A map by texts that may be very long. A plain one would copy each of them whole. */
export class TextMap<Value> {
  readonly #short = new Map<string, Value>();
  readonly #long = new Map<string | number, Value>();
  readonly #longest: string[] = [];

  get(text: string): Value | undefined {
    return text.length <= KEY_CHARS ? this.#short.get(text) : this.#long.get(this.#keyOf(text));
  }

  set(text: string, value: Value): this {
    if (text.length <= KEY_CHARS) this.#short.set(text, value);
    else this.#long.set(this.#keyOf(text), value);
    return this;
  }

  #keyOf(text: string): string | number {
    if (text.length <= DIGESTED_CHARS) return hash("sha256", text);
    const at = this.#longest.indexOf(text);
    return at === -1 ? this.#longest.push(text) - 1 : at;
  }
}
