import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { decode, LONG_BYTES } from "./growing-bytes.ts";
import { defineLazyString, type LazyString } from "./lazy-strings.ts";
import { type Parsed, parseJsonExactly } from "./parse-json.ts";
import { nextMark } from "./repeat-marks.ts";

// Parses the bytes of a large message, and leaves its long strings lazy.

const [SPACE, QUOTE, COLON, BACKSLASH, LOWER_U] = [32, 34, 58, 92, 117];
const START_BYTES = 256;
/** As much of a string's JSON as cuts no escape. */
const WHOLE_ESCAPES = /^(?:[^\\]|\\u.{4}|\\[^u])*/;

const byteSet = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, code) => Number(pattern.test(String.fromCharCode(code))));
const AS_IT_IS = byteSet(/[ !#-[\]-\xff]/);
const ESCAPED = byteSet(/["\\/bfnrt]/);
const HEX = byteSet(/[\da-f]/i);

/** Whether there are four hex digits, which are not those of half a character. */
function isWholeCharacter(bytes: Buffer, at: number): boolean {
  for (let digit = 0; digit < 4; digit++) if (!HEX[bytes[at + digit] as number]) return false;
  return ((bytes[at] as number) | SPACE) !== 100 || (bytes[at + 1] as number) < 56;
}

/** The first byte from `from` on that ends a string, is not valid in one, or begins half a character. */
function endOfPlainText(bytes: Buffer, from: number): number {
  const { length } = bytes;
  for (let at = from; ; at += 2) {
    while (at < length && AS_IT_IS[bytes[at] as number] === 1) at++;
    if (bytes[at] !== BACKSLASH) return at;
    const letter = bytes[at + 1] as number;
    if (letter === LOWER_U ? !isWholeCharacter(bytes, at + 2) : !ESCAPED[letter]) return at;
  }
}

/** Where each long string lies, with its quotes, that is a member's value and can be lazy. */
function longStringsIn(bytes: Buffer): [from: number, to: number][] {
  const found: [number, number][] = [];
  for (let at = 0, previous = 0; at < bytes.length; at++) {
    const code = bytes[at] as number;
    if (code === QUOTE) {
      const from = at;
      at = endOfPlainText(bytes, at + 1);
      if (bytes[at] === QUOTE && previous === COLON && at - from >= LONG_BYTES) found.push([from, at + 1]);
      while (at < bytes.length && bytes[at] !== QUOTE)
        at = endOfPlainText(bytes, at + (bytes[at] === BACKSLASH ? 2 : 1));
    }
    if (code > SPACE) previous = code;
  }
  return found;
}

function lazyString(json: Buffer): LazyString {
  return {
    start: JSON.parse(`"${WHOLE_ESCAPES.exec(json.toString("utf8", 1, START_BYTES))}"`),
    spelling: () => json.toString("latin1"),
    read: () => (json.includes(BACKSLASH) ? JSON.parse(json.toString()) : json.toString("utf8", 1, json.length - 1)),
  };
}

function putBack(root: unknown, byStandIn: Map<unknown, Buffer>): void {
  const open = [root as Record<string, unknown>];
  for (let parent = open.pop(); parent && byStandIn.size > 0; parent = open.pop()) {
    for (const key of Object.keys(parent)) {
      const member = parent[key];
      if (typeof member === "object") member && open.push(member as never);
      else if (byStandIn.has(member)) defineLazyString(parent, key, lazyString(byStandIn.get(member) as Buffer));
      byStandIn.delete(member);
    }
  }
}

/** As `parseJsonExactly`. Bytes that are not UTF-8 are not exact. */
export function parseBytes(bytes: Buffer): Parsed {
  const isText = isUtf8(bytes);
  const byStandIn = new Map<unknown, Buffer>();
  let [text, copied] = ["", 0];
  // A mark leads back to a long string in the text.
  for (const [from, to] of isText && nextMark(bytes, 0) === -1 ? longStringsIn(bytes) : []) {
    const standIn = randomUUID();
    byStandIn.set(standIn, bytes.subarray(from, to));
    text += `${decode(bytes.subarray(copied, from))}"${standIn}`;
    copied = to - 1;
  }
  const { value, isExact } = parseJsonExactly(text + decode(bytes.subarray(copied)));
  putBack(value, byStandIn);
  return { value, isExact: isText && isExact };
}
