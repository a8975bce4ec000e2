import { hostNames, hostPrefix } from "../hub/names.ts";
import type { Offer } from "../hub/offer.ts";
import type { Server } from "../hub/server.ts";

const names = new WeakMap<Offer, string[]>();

/** What OpenClaw calls the tools of a server's facade. */
export function toolNames(server: Server, sender?: string): string[] {
  const offer = server.offerFor({ sender });
  if (!offer) return [];
  if (!names.has(offer)) {
    const real = offer.tools("facade").realNames;
    names.set(offer, [...hostNames(server.rules.prefix, real).values()]);
  }
  return names.get(offer) ?? [];
}

/** What it calls a tool that it adds itself. A tool of the server's by that name comes first. */
export function utilityName(server: Server, utility: "resources_read" | "prompts_get"): string {
  const name = hostPrefix(server.rules.prefix) + utility;
  return toolNames(server).some((each) => each.toLowerCase() === name.toLowerCase()) ? `${name}-2` : name;
}
