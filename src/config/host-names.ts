import { type JsonObject, membersOf } from "../json-values.ts";
import { LIMITS } from "../limits.ts";
import { SEPARATOR, safeName } from "../protocol/tool-names.ts";
import { matches } from "../wildcard.ts";

// How OpenClaw names MCP tools, and so what the rules in its config mean.

const HOST_LONGEST_PREFIX = 30;

function hostFragment(name: string, filler: string): string {
  return safeName(name.trim()).replace(/^(?![a-z])/i, `${filler}-`);
}

/** How the names that OpenClaw gives to a server's tools begin. */
export function hostPrefix(prefix: string): string {
  return hostFragment(prefix, "mcp").slice(0, HOST_LONGEST_PREFIX) + SEPARATOR;
}

/** The same for keys of `mcp.servers` that OpenClaw cannot tell apart, such as `a.b` and `A-b`. */
export const foldedPrefix = (key: string): string => hostPrefix(key).toLowerCase();

/** As `hostPrefix`, for each key of `mcp.servers`. Of those that fold together, OpenClaw numbers all but the first. */
export function hostPrefixes(entries: JsonObject): Map<string, string> {
  const taken = new Set<string>();
  const assign = (key: string): string => {
    const stem = hostPrefix(key).slice(0, -SEPARATOR.length);
    for (let n = 1; ; n++) {
      const suffix = n === 1 ? "" : `-${n}`;
      const head = stem.slice(0, HOST_LONGEST_PREFIX - suffix.length) + suffix + SEPARATOR;
      if (taken.has(head.toLowerCase())) continue;
      taken.add(head.toLowerCase());
      return head;
    }
  };
  return new Map(
    Object.entries(entries).map(([key, entry]) => [
      key,
      membersOf(entry).enabled === false ? hostPrefix(key) : assign(key),
    ]),
  );
}

/** The names that OpenClaw's own client gives to tools whose names begin with `head`. Its policy rules use them. */
export function hostNames(head: string, names: string[]): Map<string, string> {
  const taken = new Set<string>();
  /** The last number given to the names that begin alike, so that no name tries those before it. */
  const numbers = new Map<string, number>();
  const assign = (name: string): [string, string] => {
    const whole = (head + hostFragment(name, "tool")).slice(0, LIMITS.nameLength);
    for (let n = numbers.get(whole.toLowerCase()) ?? 1; ; n++) {
      const suffix = n === 1 ? "" : `-${n}`;
      const candidate = whole.slice(0, LIMITS.nameLength - suffix.length) + suffix;
      if (taken.has(candidate.toLowerCase())) continue;
      taken.add(candidate.toLowerCase());
      numbers.set(whole.toLowerCase(), n);
      return [name, candidate];
    }
  };
  return new Map(names.toSorted((a, b) => a.localeCompare(b)).map(assign));
}

/** OpenClaw's `tools.deny`, on any of the names that a tool goes by. */
export function isDenied(deny: string[], names: string[]): boolean {
  return deny.some((rule) => names.some((name) => matches(rule.trim().toLowerCase(), name.toLowerCase())));
}

/** The real names of those of a server's tools that `deny` hides. `ownNames` maps each to the name that the hub gives it. */
export function deniedTools(deny: string[], head: string, ownNames: Map<string, string>): Set<string> {
  const names = hostNames(head, [...ownNames.keys()]);
  return new Set(ownNames.keys().filter((name) => isDenied(deny, [`${names.get(name)}`, `${ownNames.get(name)}`])));
}
