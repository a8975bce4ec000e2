// In a JSON text, a short string that stands for a repeat of a long one. The console's page loads this too, so it needs
// nothing of Node's.

/** Each begins with this, which no sender can guess. The long string's length, a colon and its start follow. */
let prefix: string | undefined;
export const MARK_START = "~".charCodeAt(0);
/** So much of its start finds the long string again. */
export const HEAD_CHARS = 128;
const MOST_CHARS = 200;

/** A text, or its bytes. */
interface Json {
  indexOf(text: string, from?: number): number;
  slice(from: number, to: number): { toString(): string };
}

export function markFor(length: number, head: string): string {
  prefix ??= `~${crypto.randomUUID()}~`;
  return `${prefix}${length}:${head}`;
}

/** -1 if there is none. */
export const nextMark = (json: Json, from: number): number => (prefix ? json.indexOf(prefix, from) : -1);

/** If a mark begins at `at`: where it ends, and where the string lies that it stands for. */
export function repeatAt(json: Json, at: number): { end: number; from: number; to: number } | undefined {
  const start = json.slice(at, at + MOST_CHARS).toString();
  if (!prefix || !start.startsWith(prefix)) return undefined;
  const colon = start.indexOf(":");
  const end = colon + 1 + HEAD_CHARS;
  const from = json.indexOf(`"${start.slice(colon + 1, end)}`) + 1;
  return { end: at + end, from, to: from + Number(start.slice(prefix.length, colon)) };
}
