import { isAscii } from "node:buffer";
import { LIMITS } from "./limits.ts";
import { foldRepeats } from "./repeated-strings.ts";

/** Up to this size, to join the chunks at the end is quickest. */
const JOINED_BYTES = 16 * 1024 * 1024;
/** More than any string can hold. Only addresses are set aside for it. */
const MOST_BYTES = 2 ** 30;
/** A message with more bytes than this outside ASCII is a text, and no file with a caption. */
const ESCAPED_BYTES = 16 * 1024;
/** In bytes that are read as Latin-1: whole characters outside ASCII, which follow no backslash. */
const WIDE = /(?<=[^\\\x80-\xff])[\x80-\xff]+(?=[^\x80-\xff])/g;

/** From this size on, JSON is worth keeping as bytes. */
export const LONG_BYTES = 64 * 1024;

/** A message's text, or the bytes of a long one, which can be passed on without being decoded and encoded again. */
export type JsonText = string | Buffer;

const decoder = new TextDecoder();

export const decode = (json: JsonText): string => (typeof json === "string" ? json : decoder.decode(json));

/** A few characters of it. Bytes are read one by one, so that an index means the same in both. */
export const partOf = (json: JsonText, from: number, to?: number): string =>
  typeof json === "string" ? json.slice(from, to) : json.subarray(from, to).toString("latin1");

/** White space stays, because it may stand around a message as well as in one of its strings. */
function asJsonEscapes(run: string): string {
  const text = Buffer.from(run, "latin1").toString();
  return /\s/.test(text) ? run : text.replace(/./g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * The bytes of one JSON message as they arrive. The chunks of a very long one are not kept until its end. Its few
 * characters outside ASCII become escapes, since one of them would double the memory of the whole text. A file
 * that it holds twice is kept once, so only `parseJson` can read it.
 */
export class GrowingBytes {
  /** As they came. */
  size = 0;
  #chunks: Buffer[] = [];
  #whole?: ArrayBuffer;
  #escaped = 0;

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.size += chunk.length;
    if (this.size <= JOINED_BYTES) return;
    this.#whole ??= new ArrayBuffer(0, { maxByteLength: MOST_BYTES });
    for (const each of this.#chunks.splice(0)) {
      const [bytes, at] = [this.#narrowed(each), this.#whole.byteLength];
      this.#whole.resize(at + bytes.length);
      new Uint8Array(this.#whole).set(bytes, at);
    }
  }

  /**
   * All of them. It is empty afterwards. Within the limit, their memory is not resizable: a loop that has once read
   * such memory is four times as slow from then on, on any.
   */
  take(): Buffer {
    const whole = this.size <= LIMITS.messageBytes ? this.#whole : undefined;
    const bytes = this.#joined();
    return whole ? Buffer.from(whole.transferToFixedLength()) : bytes;
  }

  /** As `take`. A very long one is decoded too, so that its bytes go back with no wait for the garbage collector. */
  takeText(): JsonText {
    const whole = this.#whole;
    const bytes = this.#joined();
    if (!whole && bytes.length >= LONG_BYTES) return bytes;
    const text = decode(bytes);
    whole?.resize(0);
    return text;
  }

  #joined(): Buffer {
    const [whole, chunks] = [this.#whole, this.#chunks];
    // One that is over the limit has to look it.
    if (whole && this.size <= LIMITS.messageBytes) whole.resize(foldRepeats(Buffer.from(whole, 0, whole.byteLength)));
    [this.#whole, this.#chunks, this.size, this.#escaped] = [undefined, [], 0, 0];
    if (whole) return Buffer.from(whole, 0, whole.byteLength);
    return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  }

  #narrowed(chunk: Buffer): Buffer {
    if (this.#escaped > ESCAPED_BYTES || isAscii(chunk)) return chunk;
    const narrow = chunk.toString("latin1").replace(WIDE, (run) => {
      this.#escaped += run.length;
      return this.#escaped > ESCAPED_BYTES ? run : asJsonEscapes(run);
    });
    return Buffer.from(narrow, "latin1");
  }
}
