import { isSecretRef } from "../config/variables.ts";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { containerEntry } from "./container.ts";
import { Inputs, type Need, Unusable } from "./inputs.ts";
import { shortNameOf } from "./names.ts";
import { packageEntry } from "./package.ts";
import { remoteEntry } from "./remote.ts";
import { type LocalPackage, readServerJson, type ServerJson } from "./server-json.ts";

export type Via = "remote" | "npm" | "pypi" | "oci";

export interface RegistryEntry {
  /** A short name for the config. */
  name: string;
  /** Not to be saved while a need that is no secret is open: it has `{key}` in that place. */
  entry: JsonObject;
  via: Via;
  /** The required values that were not given. The entry reads each secret one from its `variable`. */
  needs: Need[];
  /** The other values that it takes. */
  optional: Need[];
  /** By variable, the secrets that were given in clear. They are not in the entry, so they must be stored. */
  secrets: Record<string, string>;
  /** The assignments that are no input of the server's. They are options, for `assign`. */
  rest: string[];
  /** What the owner should know before saying yes. */
  notes: string[];
}

interface Way {
  via: Via;
  build(inputs: Inputs): JsonObject;
}

/** Best first. A remote one needs nothing on this machine, and an image needs the most. */
function waysOf({ remotes, packages, version }: ServerJson): Way[] {
  const remote = (type: string): Way[] =>
    remotes
      .filter((each) => each.type === type)
      .map((each) => ({ via: "remote", build: (inputs) => remoteEntry(each, inputs) }));
  const local = (via: Exclude<Via, "remote">): Way[] => {
    const build = (from: LocalPackage, inputs: Inputs): JsonObject => {
      if ((from.transport?.type ?? "stdio") !== "stdio") throw new Unusable("it listens on a port, not on stdio");
      return via === "oci" ? containerEntry(from, version, inputs) : packageEntry(via, from, version, inputs);
    };
    return packages
      .filter((each) => each.registryType === via)
      .map((each) => ({ via, build: (inputs) => build(each, inputs) }));
  };
  return [...remote("streamable-http"), ...local("npm"), ...local("pypi"), ...remote("sse"), ...local("oci")];
}

const keyOf = (assignment: string): string => assignment.split("=", 1)[0] as string;

/**
 * The config entry for a registry's `server.json`. `set` has the owner's `key=value`s: each need is met by calling this
 * again with its key there, and `via=npm` chooses among the server's forms. Throws a `Fault` if none can be used.
 */
export function entryOf(json: unknown, set: string[] = []): RegistryEntry {
  const server = readServerJson(json);
  if (!server) throw new Fault("usage", "The registry's entry cannot be read.");
  const given = new Map(set.map((each) => [keyOf(each), each.slice(keyOf(each).length + 1)]));
  const all = waysOf(server);
  const offered = [...new Set(all.map(({ via }) => via))];
  const ways = all.filter(({ via }) => via === (given.get("via") || via));
  if (ways.length === 0 && all.length > 0) throw new Fault("usage", `via takes one of: ${offered.join(", ")}.`);

  const reasons = new Set<string>();
  for (const { via, build } of ways) {
    const inputs = new Inputs(server.name, given);
    try {
      const entry = build(inputs);
      if ([entry.env, entry.headers].some(isSecretRef)) throw new Unusable("its variables would pass for a SecretRef");
      const others = offered.filter((each) => each !== via && !given.has("via")).map((each) => `via=${each}`);
      return {
        name: shortNameOf(server.name),
        entry,
        via,
        needs: [...inputs.needs.values()],
        optional: [...inputs.optional.values()].filter(({ key }) => !inputs.needs.has(key)),
        secrets: inputs.secrets,
        rest: set.filter((each) => keyOf(each) !== "via" && !inputs.used.has(keyOf(each))),
        notes: [...new Set(inputs.notes), ...(others.length > 0 ? [`it also comes as ${others.join(" or ")}`] : [])],
      };
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      reasons.add(`${via}: ${error.message}`);
    }
  }
  const why = [...reasons].join("; ") || "it lists no remote, and no package of npm, PyPI or OCI";
  throw new Fault("usage", `${server.name} cannot be added from the registry (${why}).`);
}
