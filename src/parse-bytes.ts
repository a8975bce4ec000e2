import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { decode, LONG_BYTES } from "./growing-bytes.ts";
import { defineLazyString, type LazyString } from "./lazy-strings.ts";
import { type Parsed, parseJsonExactly } from "./parse-json.ts";
import { nextMark } from "./repeat-marks.ts";

// Parses the bytes of a large message, and leaves its long strings lazy.

const [SPACE, QUOTE, EIGHT, COLON, UPPER_D, BACKSLASH, LOWER_D, LOWER_U] = [32, 34, 56, 58, 68, 92, 100, 117];
const BOM_START = 0xef;
const START_BYTES = 256;
/** As much of a string's JSON as cuts no escape. */
const WHOLE_ESCAPES = /^(?:[^\\]|\\u.{4}|\\[^u])*/;

const byteSet = (chars: string): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, code) => Number(chars.includes(String.fromCharCode(code))));
const ESCAPED = byteSet('"\\/bfnrt');
const HEX = byteSet("0123456789abcdefABCDEF");

/** Whether what follows a backslash is valid, and is not half a character: `ud800` to `udfff`. */
function isSoundEscape(bytes: Buffer, at: number): boolean {
  if (bytes[at] !== LOWER_U) return ESCAPED[bytes[at] as number] === 1;
  for (let digit = 1; digit <= 4; digit++) if (!HEX[bytes[at + digit] as number]) return false;
  return (bytes[at + 1] !== LOWER_D && bytes[at + 1] !== UPPER_D) || (bytes[at + 2] as number) < EIGHT;
}

/**
 * Marks the first of four bytes that is a quote, a backslash or a control character, by its top bit. A subtraction sets
 * that in a byte which is less than what is taken from it. With its second bit flipped, a quote comes just after the
 * control characters.
 */
const specialIn = (four: number): number =>
  (((four ^ 0x02020202) - 0x21212121) | ((four ^ 0x5c5c5c5c) - 0x01010101)) & ~four & 0x80808080;

const placeOf = (marks: number): number => (31 - Math.clz32(marks & -marks)) >> 3;

/** In a string: the first quote, control character or unsound escape from `from` on. It tests eight bytes at once. */
function soundUntil(bytes: Buffer, view: DataView, from: number): number {
  for (let at = from, last = bytes.length - 8; ;) {
    if (at <= last) {
      const first = specialIn(view.getInt32(at, true));
      const second = specialIn(view.getInt32(at + 4, true));
      if ((first | second) === 0) {
        at += 8;
        continue;
      }
      at += first === 0 ? 4 + placeOf(second) : placeOf(first);
    } else while (at < bytes.length && (specialIn(bytes[at] as number) & 0x80) === 0) at++;
    if (bytes[at] !== BACKSLASH || !isSoundEscape(bytes, at + 1)) return at;
    at += 2;
  }
}

const startOf = (json: Buffer): string => JSON.parse(`"${WHOLE_ESCAPES.exec(json.toString("utf8", 1, START_BYTES))}"`);

/** Where each long string lies, with its quotes, that is a member's value and can be lazy. */
function longStringsIn(bytes: Buffer): [from: number, to: number][] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const found: [number, number][] = [];
  for (let at = 0, previous = 0; at < bytes.length; at++) {
    const code = bytes[at] as number;
    if (code === QUOTE) {
      const from = at;
      let isSound = previous === COLON;
      for (at = soundUntil(bytes, view, at + 1); bytes[at] === BACKSLASH; at = soundUntil(bytes, view, at + 2))
        isSound = false;
      if (bytes[at] !== QUOTE) break;
      // Those who skim it have to see how it begins.
      if (isSound && at - from >= LONG_BYTES && startOf(bytes.subarray(from)).trim()) found.push([from, at + 1]);
    }
    if (code > SPACE) previous = code;
  }
  return found;
}

function lazyString(json: Buffer): LazyString {
  return {
    start: startOf(json),
    spelling: () => json.toString("latin1"),
    read: () => (json.includes(BACKSLASH) ? JSON.parse(json.toString()) : json.toString("utf8", 1, json.length - 1)),
  };
}

/** It goes level by level, since long strings mostly lie near the top. */
function putBack(root: unknown, byStandIn: Map<unknown, Buffer>): void {
  const parents = root instanceof Object ? [root as Record<string, unknown>] : [];
  for (const parent of parents) {
    if (byStandIn.size === 0) return;
    for (const key in parent) {
      const member = parent[key];
      const json = byStandIn.get(member);
      if (member instanceof Object) parents.push(member as never);
      if (json && byStandIn.delete(member)) defineLazyString(parent, key, lazyString(json));
    }
  }
}

/** As `parseJsonExactly`. Only UTF-8 with no BOM is exact. `text` is their JSON, less the lazy strings. */
export function parseBytes(bytes: Buffer): Parsed & { text: string } {
  const isText = isUtf8(bytes);
  const byStandIn = new Map<unknown, Buffer>();
  let [text, copied] = ["", 0];
  // A repeat mark is read by finding its long string in the text, so with one, none is left out.
  for (const [from, to] of isText && nextMark(bytes, 0) === -1 ? longStringsIn(bytes) : []) {
    const standIn = randomUUID();
    byStandIn.set(standIn, bytes.subarray(from, to));
    text += `${decode(bytes.subarray(copied, from))}"${standIn}`;
    copied = to - 1;
  }
  text += decode(bytes.subarray(copied));
  const { value, isExact } = parseJsonExactly(text);
  putBack(value, byStandIn);
  return { value, isExact: isText && bytes[0] !== BOM_START && isExact, text };
}
