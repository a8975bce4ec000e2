import type { Entry } from "../config/entry.ts";
import type { Connection } from "./connection.ts";
import type { Server } from "./server.ts";

export interface ServerStatus {
  name: string;
  /** `idle` is the healthy state of a server that nobody is using. */
  state: "connected" | "starting" | "idle" | "needs sign-in" | "failed" | "invalid" | "disabled";
  /** What was chosen, once the server has been reached. */
  transport?: string;
  protocolVersion?: string;
  tools?: number;
  connections: number;
  error?: string;
}

export function statusOf(
  { name, problem }: Pick<Entry, "name" | "problem">,
  server: Server | undefined,
  connections: Connection[],
  sender?: string,
): ServerStatus {
  if (!server) return { name, state: problem ? "invalid" : "disabled", connections: 0, error: problem };
  const open = connections.filter((connection) => connection.source).length;
  let state: ServerStatus["state"] = "idle";
  if (server.signedOut) state = "needs sign-in";
  else if (server.error) state = "failed";
  else if (open > 0) state = "connected";
  else if (connections.length > 0) state = "starting";
  const catalog = server.catalogOf(sender);
  const tools = catalog && server.offerOf(catalog).tools("bare").callable.size;
  return { name, state, ...server.verdict, tools, connections: open, error: server.error };
}
