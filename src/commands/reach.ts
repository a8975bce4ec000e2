import { Fault } from "../errors.ts";
import { PREFIXED } from "../hub/catalog/naming.ts";
import type { Server } from "../hub/catalog/server.ts";
import { didYouMean } from "../suggest.ts";
import type { Context } from "./command.ts";

// In chat, a command shows a person only what their own turn could call.

/** Whether an entry of the config may be named to the caller. The owner looks after all of them. */
export function mayKnowOf({ hub, caller, reach }: Context, name: string): boolean {
  const server = hub.servers.find(name);
  return !caller.guest || !reach || (server !== undefined && reach.has(server));
}

/** A guest gets the same words whether it is missing or hidden. */
export function serverFor(context: Context, name: string): Server {
  const { servers } = context.hub;
  if (mayKnowOf(context, name)) return servers.get(name);
  const known = servers.prefixes.keys().filter((each) => mayKnowOf(context, each));
  throw new Fault("not-found", `There is no server "${name}".${didYouMean(name, known)}`);
}

/** Those of some tools, by their full names, that the caller's turn could call. */
export function withinReach<Named extends { name?: unknown }>(
  { hub, caller, reach }: Context,
  tools: Named[],
): Named[] {
  if (!reach) return tools;
  const allowed = new Set(
    hub.servers.all.flatMap((server) => {
      const callable = server.catalog.offerFor(caller.session)?.tools(PREFIXED).callable ?? [];
      return [...callable].flatMap(([name, tool]) => (reach.mayCall(server, tool.name) ? name : []));
    }),
  );
  return tools.filter(({ name }) => allowed.has(`${name}`));
}
