// Parses JSON without changing a number. The console's page uses this too, so it needs nothing of Node's.

import { soundStartOf } from "./base64.ts";
import { MARK_START, repeatAt } from "./repeat-marks.ts";

const { rawJSON } = JSON as unknown as { rawJSON(source: string): object };

/** A number that a double would not write back as it came, such as `9007199254740993`, `1e400` or `1.0`. */
export class RawNumber {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }

  toJSON(): object {
    return rawJSON(this.source);
  }

  toString(): string {
    return this.source;
  }

  valueOf(): number {
    return Number(this.source);
  }
}

type Raw = RawNumber | string;

export interface Parsed {
  value?: unknown;
  /** The JSON holds no more than the value, as it would if an object had a key twice. */
  isExact?: boolean;
}

/** While a text is parsed, its raw numbers and long strings are replaced by this number and the doubles that follow it. */
const FIRST_STAND_IN = 2 ** 53;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** Most messages are short objects, and their only numbers are small integers. A pattern tells so sooner than a scan. */
const MAY_HOLD_RAW = /[:,[]\s*(?:-0|-?\d{15}|-?\d+[.eE])/;
const SHORT_CHARS = 2048;
/** From this length on, a string with no escapes, such as a file's base64, is a slice of the text and not a copy. */
const LONG_CHARS = 1024 * 1024;
/** To check any other long string is slower than to copy it, and is worth the memory only in a text of this length. */
const HUGE_CHARS = 16 * LONG_CHARS;
/** The rest of a string that is written as it is, and is no key. */
const PLAIN_VALUE = /[ !#-[\]-\uffff]*"(?!\s*:)/y;
const [QUOTE, PLUS, MINUS, DOT, ZERO, NINE, COLON, UPPER_E, BACKSLASH, LOWER_E] = [
  34, 43, 45, 46, 48, 57, 58, 69, 92, 101,
];

/** The index of the quote that ends the string which begins at `start`. */
function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

function survives(source: string): boolean {
  const value = Number(source);
  return Math.abs(value) < FIRST_STAND_IN && `${value}` === source;
}

function isPlainValue(text: string, start: number, end: number): boolean {
  // Base64 is checked five times as quickly as the pattern runs.
  const unchecked = start + 1 + soundStartOf(text.slice(start + 1, end));
  PLAIN_VALUE.lastIndex = unchecked;
  return (end - unchecked < LONG_CHARS || text.length > HUGE_CHARS) && PLAIN_VALUE.test(text);
}

/** 2 ** 53 is 9007199254740992. Small integers are far quicker to write than that one. */
const standIn = (index: number): string => `9007199${254_740_992 + 2 * index}`;

/** The text with stand-ins, the values that they stand for, and how many members its objects have. */
function scan(text: string): { prepared: string; raws: Raw[]; members: number } {
  const raws: Raw[] = [];
  let [prepared, copied, members] = ["", 0, 0];
  for (let at = 0; at < text.length; at++) {
    let code = text.charCodeAt(at);
    if (code === QUOTE) {
      const start = at;
      at = endOfString(text, at);
      const repeat = text.charCodeAt(start + 1) === MARK_START ? repeatAt(text, start + 1) : undefined;
      if (!repeat && (at - start < LONG_CHARS || !isPlainValue(text, start, at))) continue;
      // The spaces keep it from joining a stray digit or sign.
      prepared += `${text.slice(copied, start)} ${standIn(raws.length)} `;
      raws.push(text.slice(repeat?.from ?? start + 1, repeat?.to ?? at));
      copied = at + 1;
    } else if (code === COLON) members++;
    else if (code === MINUS || (code >= ZERO && code <= NINE)) {
      const start = at;
      let [dot, exponent] = [-1, false];
      for (; ; at++) {
        code = text.charCodeAt(at + 1);
        if (code === DOT) dot = at + 1;
        else if (code === LOWER_E || code === UPPER_E || code === PLUS || code === MINUS) exponent = true;
        else if (!(code >= ZERO && code <= NINE)) break;
      }
      // A double holds fifteen digits. What it writes has no zero at the end of a fraction, no -0, and 1e-7 for 0.0000001.
      const endsInZero = text.charCodeAt(at) === ZERO && (dot !== -1 || text.charCodeAt(at - 1) === MINUS);
      if (!exponent && !endsInZero && at - start < 15 && (dot === -1 || at - dot < 7)) continue;
      const source = text.slice(start, at + 1);
      if (!endsInZero && (dot !== -1 || exponent || at - start < 17) && survives(source)) continue;
      if (!NUMBER.test(source)) continue;
      prepared += text.slice(copied, start) + standIn(raws.length);
      raws.push(new RawNumber(source));
      copied = at + 1;
    }
  }
  return { prepared: raws.length > 0 ? prepared + text.slice(copied) : text, raws, members };
}

/** Puts the values in the places of their stand-ins. Returns how many members the objects have. */
function restore(root: unknown[], raws: Raw[]): number {
  const open: object[] = [root];
  let members = 0;
  const visit = (parent: Record<string | number, unknown>, key: string | number): void => {
    const value = parent[key];
    if (typeof value === "object") value && open.push(value);
    else if (typeof value === "number" && value >= FIRST_STAND_IN) parent[key] = raws[(value - FIRST_STAND_IN) / 2];
  };
  for (let parent = open.pop(); parent; parent = open.pop()) {
    if (Array.isArray(parent)) for (let at = 0; at < parent.length; at++) visit(parent as never, at);
    else {
      for (const key in parent) {
        members++;
        visit(parent as never, key);
      }
    }
  }
  return members;
}

function parse(text: string, checksKeys: boolean): Parsed {
  const { prepared, raws, members } = scan(text);
  try {
    const root: unknown[] = [JSON.parse(prepared)];
    const isExact = (checksKeys || raws.length > 0) && restore(root, raws) === members;
    return { value: root[0], isExact };
  } catch {
    return {};
  }
}

/** The value of a JSON text, or undefined if it is not one. `JSON.stringify` writes each of its numbers as it came. */
export function parseJson(text: string): unknown {
  if (text.length > SHORT_CHARS || text[0] !== "{" || MAY_HOLD_RAW.test(text)) return parse(text, false).value;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** As `parseJson`. It also tells whether the text can stand for the value. */
export function parseJsonExactly(text: string): Parsed {
  return parse(text, true);
}

export function isRawNumber(value: unknown): value is RawNumber {
  return value instanceof RawNumber;
}

/** The nearest double to a number of either kind, or undefined for any other value. */
export function numberOf(value: unknown): number | undefined {
  return typeof value === "number" ? value : isRawNumber(value) ? value.valueOf() : undefined;
}

/** A number as a person types it, such as `+5`, `007` or `.5`, with all of its digits. Undefined for any other text. */
export function parseNumber(typed: string): number | RawNumber | undefined {
  const [, sign, whole, rest] = /^\s*(?:\+|(-))?(?=\.?\d)0*(\d*)(\S*)\s*$/.exec(typed) ?? [];
  const source = `${sign ?? ""}${whole || "0"}${rest?.replace(/^\.(?!\d)/, "")}`;
  return NUMBER.test(source) ? (parseJson(source) as number | RawNumber) : undefined;
}

/** A number's digits without the zeros at either end, and the power of ten of the last one. */
function decimalOf(source: string): string {
  const [, sign, whole, fraction = "", exponent = "0"] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(source) ?? [];
  const digits = `${whole}${fraction}`.replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return end === 0 ? "0" : `${sign}${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}`;
}

/** Whether a reader that has only doubles would take it for another number. `1.0` loses nothing but its spelling. */
export function losesDigits(value: unknown): value is RawNumber {
  return isRawNumber(value) && decimalOf(value.source) !== decimalOf(`${value.valueOf()}`);
}

export function isWholeNumber(value: unknown): boolean {
  return isRawNumber(value) ? !decimalOf(value.source).includes("e-") : Number.isInteger(value);
}
