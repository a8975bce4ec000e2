import { isAscii } from "node:buffer";
import { HEAD_CHARS, markFor, nextMark, repeatAt } from "./repeat-marks.ts";

// A server may give a file twice in one message, as a block and in its structured content. Held as bytes and as text,
// that would be four copies of its base64. So the bytes of a repeat give way to a mark before they become text, and
// `parseJson` reads that as the first string.

/** A shorter string costs too little to look for. */
const LEAST_BYTES = 4 * 1024 * 1024;
/** How base64 or a data URI begins. Outside a string, that would not be JSON. */
const HEAD = /^[\w+/][\w+/=:;,.-]*$/;
const [LF, CR, QUOTE, BACKSLASH] = [10, 13, 34, 92];

/** The two quotes around each long stretch that has none. It looks in few places, however many strings there are. */
function longStretches(bytes: Buffer): [number, number][] {
  const found: [number, number][] = [];
  for (let at = LEAST_BYTES; at < bytes.length; at += LEAST_BYTES) {
    const [open, close] = [bytes.lastIndexOf(QUOTE, at), bytes.indexOf(QUOTE, at + 1)];
    if (close === -1) break;
    if (open !== -1 && close - open > LEAST_BYTES) found.push([open, close]);
    at = close;
  }
  return found;
}

/** Puts a mark in the place of each repeat of a long string of base64. Returns how many bytes are left. */
export function foldRepeats(bytes: Buffer): number {
  let size = bytes.length;
  for (const [open, close] of longStretches(bytes).slice(1).toReversed()) {
    const copy = bytes.subarray(open, close + 1);
    const head = copy.toString("latin1", 1, 1 + HEAD_CHARS);
    const isValue = bytes[open - 1] !== BACKSLASH && /[,}\]]/.test(bytes.toString("latin1", close + 1, close + 2));
    const first = isValue && HEAD.test(head) ? bytes.indexOf(`"${head}`) : open;
    if (first === open || !copy.equals(bytes.subarray(first, first + copy.length))) continue;
    if (!isAscii(copy) || copy.includes(BACKSLASH)) continue;
    // After a line break, the repeat may be in another message.
    if ([LF, CR].some((code) => bytes.subarray(first, open).includes(code))) continue;
    const end = open + 1 + bytes.write(markFor(close - open - 1, head), open + 1, "latin1");
    bytes.copyWithin(end, close, size);
    size -= close - end;
  }
  return size;
}

/** The JSON as it came, in pieces that share its memory. */
export function unfolded(json: string | Buffer): (string | Buffer)[] {
  const pieces: (string | Buffer)[] = [];
  let copied = 0;
  for (let at = nextMark(json, 0); at !== -1; at = nextMark(json, at + 1)) {
    const repeat = repeatAt(json, at);
    if (!repeat) continue;
    pieces.push(json.slice(copied, at), json.slice(repeat.from, repeat.to));
    copied = repeat.end;
  }
  return [...pieces, json.slice(copied)];
}
