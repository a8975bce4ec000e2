import { distance } from "fastest-levenshtein";

const simplified = (name: string): string => name.slice(0, 200).toLowerCase().replace(/[_-]/g, "");

/** The known name most like `name`, and whether it is so close that `name` looks like a slip. */
export function nearest(name: string, known: Iterable<string>): { name: string; close: boolean } | undefined {
  let best: { name: string; edits: number } | undefined;
  for (const candidate of known) {
    const edits = distance(simplified(name), simplified(candidate));
    if (!best || edits < best.edits) best = { name: candidate, edits };
  }
  return best && { name: best.name, close: best.edits <= Math.max(2, name.length / 5) };
}

/** A sentence to append to an error, or nothing if no known name is close. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const match = nearest(name, known);
  return match?.close ? ` Did you mean "${match.name}"?` : "";
}
