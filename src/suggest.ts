import { distance } from "fastest-levenshtein";

const simplified = (name: string): string => name.slice(0, 200).toLowerCase().replace(/[_-]/g, "");

/** The known name most like `name`, and whether it is so close that `name` looks like a slip. */
export function nearest(name: string, known: Iterable<string>): { name: string; close: boolean } | undefined {
  const given = simplified(name);
  let best: { name: string; edits: number; rank: number } | undefined;
  for (const candidate of known) {
    const other = simplified(candidate);
    const edits = distance(given, other);
    // Short of a slip, a name that holds the other is the better guess: "url" for "serverUrl".
    const rank = given.includes(other) || other.includes(given) ? Math.min(edits, 2.5) : edits;
    if (!best || rank < best.rank || (rank === best.rank && edits < best.edits))
      best = { name: candidate, edits, rank };
  }
  return best && { name: best.name, close: best.edits <= Math.max(2, name.length / 5) };
}

/** A sentence to append to an error, or nothing if no known name is close. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const match = nearest(name, known);
  return match?.close ? ` Did you mean "${match.name}"?` : "";
}
