import type { ServerConfig } from "../../config/server-config.ts";
import type { TokenHolder } from "../session.ts";

// What a server's option `agents` means for its callers.

type Limited = Pick<ServerConfig, "agents">;

/** How the hub names one of OpenClaw's agents. */
export function agentOf(id: string | undefined): string | undefined {
  return id && `openclaw:${id}`;
}

/** Takes OpenClaw's id of an agent. One that is not known gets only the servers that are for all. */
export function isForAgent({ agents }: Limited, id: string | undefined): boolean {
  return !agents || (id !== undefined && agents.includes(id.toLowerCase()));
}

/** A list request names no agent, so a face for agents gets the server, and hides it from each by itself. */
export function isListedFor({ agents }: Limited, { role }: TokenHolder): boolean {
  return !agents || role !== undefined;
}

/** Takes the hub's name for the caller's agent. */
export function mayCall({ agents }: Limited, { role }: TokenHolder, agent: string | undefined): boolean {
  return !agents || role === "owner" || (role === "agents" && agents.some((id) => agentOf(id) === agent));
}

export const NOT_FOR_CALLER =
  'its option "agents" keeps it for certain OpenClaw agents, and this caller is not known to be one';
