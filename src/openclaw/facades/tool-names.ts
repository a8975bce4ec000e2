import { hostNames, hostPrefix } from "../../config/host-names.ts";
import type { Naming } from "../../hub/catalog/naming.ts";
import type { Offer } from "../../hub/catalog/offer.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { TokenHolder } from "../../hub/session.ts";

const names = new WeakMap<Offer, Map<string, string>>();
const lowerCaseNames = new WeakMap<object, Set<string>>();

/** What OpenClaw calls the tools of a server's facade. */
export function namesByRealName(server: Server, sender?: string): ReadonlyMap<string, string> {
  const offer = server.catalog.offerFor({ sender });
  if (!offer) return new Map();
  return names.getOrInsertComputed(offer, () => hostNames(server.rules.hostPrefix, offer.tools(FACADE).realNames));
}

export const toolNames = (server: Server, sender?: string): string[] => [...namesByRealName(server, sender).values()];

/**
 * Which of the servers whose prefix fits a tool's name has that tool. Both `db` and `db__ro` fit `db__ro__query`, so it is
 * one that `lists` it, or else the one with the longest prefix.
 */
export function likeliest(fitting: Server[], lists: (server: Server) => boolean): Server | undefined {
  if (fitting.length < 2) return fitting[0];
  const sorted = fitting.toSorted((a, b) => b.rules.prefix.length - a.rules.prefix.length);
  return sorted.find(lists) ?? sorted[0];
}

/** The server of a tool that OpenClaw has named. */
export function serverOfTool(servers: readonly Server[], name: string): Server | undefined {
  const fitting = servers.filter(({ rules }) => name.toLowerCase().startsWith(rules.hostPrefix.toLowerCase()));
  return likeliest(fitting, (server) => toolNames(server).includes(name));
}

export const UTILITIES = ["resources_list", "resources_read", "prompts_list", "prompts_get"] as const;

/** What it calls a tool that it adds itself. A tool of the server's by that name comes first. */
export function utilityName(server: Server, utility: (typeof UTILITIES)[number]): string {
  const name = server.rules.hostPrefix + utility;
  const own = namesByRealName(server);
  const taken = lowerCaseNames.getOrInsertComputed(own, () => new Set(own.values().map((each) => each.toLowerCase())));
  return taken.has(name.toLowerCase()) ? `${name}-2` : name;
}

/** A facade lists real names, on which OpenClaw puts its own prefix. */
export const FACADE: Naming = {
  audience: "host",
  names: (prefix, names) => hostNames(hostPrefix(prefix), names),
  clientRenames: true,
};

/** Who opens a facade's sessions. `sender` is set for a server at which each has their own account. */
export const facadeHolder = (sender?: string): TokenHolder => ({
  token: sender ? `facade ${sender}` : "facade",
  sender,
  role: "agents",
});
