import manifest from "../package.json" with { type: "json" };

/** How Clawspan introduces itself to servers and callers. */
export const IMPLEMENTATION = { name: "clawspan", version: manifest.version };

const numbersOf = (version: string): number[] =>
  version
    .replace(/[^\d.].*/s, "")
    .split(".")
    .map(Number);

/** By the numbers before any suffix, such as `-beta.1`. Every command asks, and a collator takes 20 ms to load. */
export function isAfter(one: string, other: string): boolean {
  const others = numbersOf(other);
  const gaps = numbersOf(one).map((number, at) => number - (others[at] ?? 0));
  return (gaps.find((gap) => gap !== 0) ?? 0) > 0;
}
