import type { Readable } from "node:stream";
import { decode, GrowingBytes, type JsonText, LONG_BYTES } from "./growing-bytes.ts";
import { LIMITS } from "./limits.ts";

const NEWLINE = 10;
/** How much is kept of each end of a line that is dropped. */
export const EDGE_BYTES = 256;

/**
 * Reports each line of a stream, in time linear in its length. A line over `limit` bytes is dropped as it arrives.
 * `onTooLong` gets its start at once, and `onDropped` both of its ends once it is over. A long line comes as its bytes, untrimmed.
 */
export function readLines(
  stream: Readable,
  onLine: (line: JsonText) => void,
  onTooLong: (head: string) => void,
  limit: number = LIMITS.messageBytes,
  onDropped?: (head: string, tail: string) => void,
): void {
  const parts = new GrowingBytes();
  let head: string | undefined;
  const add = (part: Buffer): void => {
    parts.add(part);
    if (head === undefined && parts.size <= limit) return;
    const bytes = parts.take();
    parts.add(Buffer.from(bytes.subarray(-EDGE_BYTES)));
    if (head !== undefined) return;
    head = bytes.toString("utf8", 0, EDGE_BYTES);
    onTooLong(head);
  };
  const report = (text: string): void => {
    const line = text.trim();
    if (line) onLine(line);
  };
  const endLine = (): void => {
    const [bytes, dropped] = [parts.take(), head];
    head = undefined;
    if (dropped !== undefined) onDropped?.(dropped, decode(bytes));
    else if (bytes.length >= LONG_BYTES) onLine(bytes);
    else report(decode(bytes));
  };
  stream.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (parts.size === 0 && end - start <= limit) report(chunk.toString("utf8", start, end));
      else {
        add(chunk.subarray(start, end));
        endLine();
      }
      start = end + 1;
    }
    if (start < chunk.length) add(chunk.subarray(start));
  });
  stream.on("end", endLine);
}
