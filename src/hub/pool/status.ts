import type { Entry } from "../../config/entry.ts";
import type { LiveConfig } from "../../config/live-config.ts";
import type { ServerStatus } from "../../protocol/server-status.ts";
import { BARE } from "../catalog/naming.ts";
import type { Servers } from "../catalog/servers.ts";
import type { Pool } from "./pool.ts";

export interface StatusParts {
  config: LiveConfig;
  servers: Servers;
  pool: Pool;
}

export function statusOfAll(parts: StatusParts, sender?: string): ServerStatus[] {
  return parts.config.current.entries.map((entry) => statusOf(parts, entry, sender));
}

/** Takes an entry of the config, or a server. */
export function statusOf(
  { servers, pool }: StatusParts,
  { name, problem }: Pick<Entry, "name" | "problem">,
  sender?: string,
): ServerStatus {
  const server = servers.find(name);
  if (!server) return { name, state: problem ? "invalid" : "disabled", connections: 0, error: problem };
  // Where each person has their own account, one's state says nothing of another's.
  const isOwnAccount = server.perSender && sender !== undefined;
  const connections = pool.connectionsOf(server).filter(({ terms }) => !isOwnAccount || terms.sender === sender);
  const catalog = server.catalog.of(sender);
  const open = connections.filter((connection) => connection.source).length;
  let state: ServerStatus["state"] = "idle";
  if (server.health.needsSignIn || (isOwnAccount && !catalog && connections.length === 0)) state = "needs sign-in";
  else if (server.health.error) state = "failed";
  else if (open > 0) state = "connected";
  else if (connections.length > 0) state = "starting";
  const tools = catalog && server.catalog.offerOf(catalog).tools(BARE).callable.size;
  const { transport, protocolVersion } = server.catalog.wayToConnect ?? {};
  const version = server.installation?.version;
  return { name, state, version, transport, protocolVersion, tools, connections: open, error: server.health.error };
}
