import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { SEPARATOR, safeName } from "../../protocol/tool-names.ts";

/** Leaves room for the separator and a recognisable part of the tool's name. */
const LONGEST_PREFIX = 40;
/** A marked prefix must survive clients that cut theirs short. */
const LONGEST_MARKED_PREFIX = 30;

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
  const plain = safeName(prefix).replace(/_(?=_|$)/g, "-");
  return plain === prefix && prefix.length <= LONGEST_PREFIX ? prefix : marked(plain, prefix, LONGEST_PREFIX);
}

/** Each server's prefix. Where several ask for the same one, only a server of that very name gets it unmarked. */
export function distinctPrefixes(servers: { name: string; prefix: string }[]): Map<string, string> {
  const claims = Map.groupBy(servers, (server) => server.prefix);
  return new Map(
    servers.map(({ name, prefix }) => {
      const uncontested = name === prefix || claims.get(prefix)?.length === 1;
      return [name, uncontested ? prefix : marked(prefix, name, LONGEST_MARKED_PREFIX)];
    }),
  );
}

/** The exposed name for each of one server's real names. It depends on nothing but that server's own names. */
export function exposedNames(prefix: string, names: string[]): Map<string, string> {
  const head = safePrefix(prefix) + SEPARATOR;
  const room = LIMITS.nameLength - head.length;
  const claims = Map.groupBy(names, safeName);
  return new Map(
    names.map((name) => {
      const plain = safeName(name);
      const fits = plain.length <= room && (plain === name || claims.get(plain)?.length === 1);
      return [name, head + (fits ? plain : marked(plain, name, room))];
    }),
  );
}
