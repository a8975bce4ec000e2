import { digest } from "../json.ts";
import { LIMITS } from "../limits.ts";

export const SEPARATOR = "__";

/** Leaves room for the separator and a recognisable part of the tool's name. */
const LONGEST_PREFIX = 40;
const HOST_LONGEST_PREFIX = 30;

const safe = (name: string): string => name.replace(/[^\w-]/g, "-");

/** As much of `start` as fits in `room`, then a mark that only `real` has. */
function marked(start: string, real: string, room: number): string {
  const mark = `-${digest(real).slice(0, 8)}`;
  return start.slice(0, room - mark.length) + mark;
}

/**
 * The prefix of a server's names. It never holds the separator or ends in `_`, so no two servers can make the same
 * name, and a name tells its server with no catalog at hand.
 */
export function safePrefix(prefix: string): string {
  const plain = safe(prefix).replace(/_(?=_|$)/g, "-");
  return plain === prefix && prefix.length <= LONGEST_PREFIX ? prefix : marked(plain, prefix, LONGEST_PREFIX);
}

/** Each server's prefix. Where several ask for the same one, only a server of that very name gets it unmarked. */
export function distinctPrefixes(servers: { name: string; prefix: string }[]): Map<string, string> {
  const claims = Map.groupBy(servers, (server) => server.prefix);
  return new Map(
    servers.map(({ name, prefix }) => {
      const uncontested = name === prefix || claims.get(prefix)?.length === 1;
      return [name, uncontested ? prefix : marked(prefix, name, HOST_LONGEST_PREFIX)];
    }),
  );
}

/** The exposed name for each of one server's real names. It depends on nothing but that server's own names. */
export function exposedNames(prefix: string, names: string[]): Map<string, string> {
  const head = safePrefix(prefix) + SEPARATOR;
  const room = LIMITS.nameLength - head.length;
  const claims = Map.groupBy(names, safe);
  return new Map(
    names.map((name) => {
      const plain = safe(name);
      const fits = plain.length <= room && (plain === name || claims.get(plain)?.length === 1);
      return [name, head + (fits ? plain : marked(plain, name, room))];
    }),
  );
}

function hostFragment(name: string, filler: string): string {
  return safe(name.trim()).replace(/^(?![a-z])/i, `${filler}-`);
}

/** How the names that OpenClaw gives to a server's tools begin. */
export function hostPrefix(prefix: string): string {
  return hostFragment(prefix, "mcp").slice(0, HOST_LONGEST_PREFIX) + SEPARATOR;
}

/** The names that OpenClaw's own client gives to a server's tools, which are the ones its policy rules use. */
export function hostNames(prefix: string, names: string[]): Map<string, string> {
  const head = hostPrefix(prefix);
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
