import { type JsonObject, membersOf, valueAt } from "../../json.ts";

/** What OpenClaw waits where an entry says nothing. Our own default differs. */
const HOST_TIMEOUTS = { connectionTimeoutMs: 30_000 };

/** The best known of the variables that OpenClaw keeps from a server, because they load code into it. */
const WITHHELD =
  /^(NODE_OPTIONS|NODE_PATH|PYTHON(STARTUP|PATH|HOME)|PERL5(OPT|LIB)|RUBY(OPT|LIB)|BASHOPTS|(BASH|KSH)_ENV|(DYLD|LD|BASH_FUNC)_.*)$/i;

/** An entry of OpenClaw's `mcp.servers`, with the host's defaults written out, so that it behaves as before. */
export function fromHostEntry(entry: JsonObject, config: JsonObject): JsonObject {
  const idleTimeoutMs = valueAt(config, "mcp", "sessionIdleTtlMs");
  const { oauth, ...rest } = entry;
  const defaults = Object.entries({ ...HOST_TIMEOUTS, ...(typeof idleTimeoutMs === "number" && { idleTimeoutMs }) });
  return {
    // OpenClaw reads `oauth` only beside `auth`. Here it would put sign-in in the place of a fixed header.
    ...(entry.auth ? entry : rest),
    ...Object.fromEntries(defaults.filter(([option]) => entry[option] === undefined)),
  };
}

/** Why an entry would not behave under Clawspan as it does under OpenClaw. */
export function tieToHost(entry: JsonObject): string | undefined {
  if (valueAt(entry, "oauth", "identity") === "per-requester") return "each sender has an account of their own there";
  if (valueAt(entry, "oauth", "authProfileId")) return "it signs in with one of OpenClaw's auth profiles";
  const withheld = Object.keys(membersOf(entry.env)).find((name) => WITHHELD.test(name));
  return withheld && `OpenClaw keeps ${withheld} from it, which Clawspan would pass on`;
}
