import manifest from "../package.json" with { type: "json" };

/** How Clawspan introduces itself to servers and callers. */
export const IMPLEMENTATION = { name: "clawspan", version: manifest.version };

/** By the numbers before any suffix, such as `-beta.1`. */
export function isAfter(one: string, other: string): boolean {
  const [first = "", second = ""] = [one, other].map((version) => /^[\d.]*/.exec(version)?.[0]);
  return first.localeCompare(second, "en", { numeric: true }) > 0;
}
