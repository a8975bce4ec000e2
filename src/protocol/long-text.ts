import { randomUUID } from "node:crypto";

/** While `toJson` runs, the long texts that it has met. */
let met: LongText[] | undefined;
let standIn: string | undefined;

/**
 * A string of many megabytes, kept as the bytes of its JSON. As a string it would be copied whole twice more on its
 * way out, in steps that hold up the thread.
 */
export class LongText {
  readonly #pieces: Buffer[] = [];

  /** `slice` must not end in half a character. */
  append(slice: string): void {
    this.#pieces.push(Buffer.from(JSON.stringify(slice)).subarray(1, -1));
  }

  get pieces(): readonly Buffer[] {
    return this.#pieces;
  }

  toString(): string {
    return JSON.parse(`"${Buffer.concat(this.#pieces)}"`);
  }

  toJSON(): string {
    if (!met) return this.toString();
    met.push(this);
    standIn ??= randomUUID();
    return standIn;
  }
}

/** As `JSON.stringify`. A value that holds a `LongText` comes in pieces, to be written in turn. */
export function toJson(value: unknown): string | Buffer[] {
  const texts: LongText[] = [];
  met = texts;
  try {
    const json = JSON.stringify(value);
    return standIn
      ? json.split(standIn).flatMap((part, at) => [Buffer.from(part), ...(texts[at]?.pieces ?? [])])
      : json;
  } finally {
    met = standIn = undefined;
  }
}
