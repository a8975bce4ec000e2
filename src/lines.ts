import type { Readable } from "node:stream";
import { LIMITS } from "./limits.ts";

const NEWLINE = 10;

/**
 * Reports each line of a stream, in time linear in its length. A line over `limit` bytes is dropped as it arrives, and
 * reported to `onTooLong` once.
 */
export function readLines(
  stream: Readable,
  onLine: (line: string) => void,
  onTooLong: () => void,
  limit: number = LIMITS.messageBytes,
): void {
  let parts: Buffer[] = [];
  let size = 0;
  const add = (part: Buffer): void => {
    if (size > limit) return;
    size += part.length;
    if (size <= limit) parts.push(part);
    else {
      parts = [];
      onTooLong();
    }
  };
  const endLine = (): void => {
    const line = (parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts)).toString().trim();
    parts = [];
    size = 0;
    if (line) onLine(line);
  };
  stream.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      endLine();
      start = end + 1;
    }
    if (start < chunk.length) add(chunk.subarray(start));
  });
  stream.on("end", endLine);
}
