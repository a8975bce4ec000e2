import { hash } from "node:crypto";
import { soundStartOf } from "../../base64.ts";
import { replaceStrings } from "../../repair/values.ts";

// Many servers put a file in a string: as a whole text, as a member of structured content, or somewhere in a text.

/** A shorter string costs a model little, and may be an id or a key. */
const LEAST_CHARS = 1024;
const DATA_URI = String.raw`data:[\w.+/\\;=-]{0,200};base64,`;
const PREFIX = new RegExp(`^${DATA_URI}`);
/** A data URI, or how the base64 of a PNG, JPEG, GIF, WebP or WAV, PDF, ZIP, MP3, Ogg or gzip file begins. */
const START = new RegExp(
  String.raw`${DATA_URI}|iVBORw0KGg|\\?/9j\\?/|R0lGOD|UklGR|JVBERi0|UEsDB|SUQz|T2dnUw|H4sI`,
  "g",
);
/** A line break, as it is or as JSON writes it. */
const BREAK = /\r?\n|(?:\\r)?\\n/y;

/** Where the base64 that begins at `start` ends. It may come in lines of 64 or 76, and have its slashes escaped. */
function endOf(text: string, start: number): number {
  const other = /[^A-Za-z\d+/=]/g;
  let from = start + (PREFIX.exec(text.slice(start, start + 220))?.[0].length ?? 0);
  for (let line = 0, width = 0; ;) {
    other.lastIndex = from + soundStartOf(text.slice(from));
    const end = other.exec(text)?.index ?? text.length;
    line += end - from;
    BREAK.lastIndex = end;
    if (text.startsWith("\\/", end)) from = end + 1;
    else if ((width ? line === width : line === 64 || line === 76) && BREAK.test(text))
      [from, line, width] = [BREAK.lastIndex, 0, line];
    else return end;
  }
}

/** The plain base64 in what `mapBase64` has offered, and the type that a data URI gives. */
export function base64In(text: string): { data: string; label?: string } {
  const [prefix = ""] = PREFIX.exec(text) ?? [];
  const data = text.slice(prefix.length);
  const isPlain = !data.includes("\\") && !data.includes("\n");
  const label = prefix.slice("data:".length).replaceAll("\\", "");
  return { data: isPlain ? data : data.replace(/\\[rn]|[\\\s]/g, ""), label };
}

type Replace = (base64: string) => string | undefined;

function withinText(text: string, replace: Replace): string {
  let [replaced, copied] = ["", 0];
  const starts = new RegExp(START);
  for (let found = starts.exec(text); found; found = starts.exec(text)) {
    const end = endOf(text, found.index);
    const other = end - found.index < LEAST_CHARS ? undefined : replace(text.slice(found.index, end));
    starts.lastIndex = Math.max(end, starts.lastIndex);
    if (other !== undefined) [replaced, copied] = [replaced + text.slice(copied, found.index) + other, end];
  }
  return copied === 0 ? text : replaced + text.slice(copied);
}

/** Offers `replace` each string that is long base64, and with `inTexts`, each such part of a string that begins as a file does. */
export function mapBase64<T>(value: T, replace: Replace, inTexts: boolean): T {
  return replaceStrings(value, (text) => {
    if (text.length < LEAST_CHARS) return text;
    const whole = text.trimEnd();
    if (endOf(whole, 0) === whole.length) return replace(whole) ?? text;
    return inTexts ? withinText(text, replace) : text;
  });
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
