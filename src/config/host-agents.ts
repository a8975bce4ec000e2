import { type JsonObject, listOf, membersOf, valueAt } from "../json.ts";
import { didYouMean } from "../suggest.ts";
import type { Remark } from "./options.ts";

/** The ids of OpenClaw's agents. A config that names none has one. */
function agentsIn(host: JsonObject | undefined): string[] {
  const listed = listOf(valueAt(host, "agents", "list")).map((agent) => `${valueAt(agent, "id")}`);
  const ids = [...Object.keys(membersOf(valueAt(host, "agents", "entries"))), ...listed];
  return ids.length > 0 ? ids.map((id) => id.toLowerCase()) : ["main"];
}

/** A remark on each of a server's `agents` that OpenClaw lacks. It stays in the list, since the agent may be created yet. */
export function unknownAgents(wanted: string[], host: JsonObject | undefined): Remark[] {
  const known = agentsIn(host);
  return wanted
    .filter((id) => !known.includes(id))
    .map((id) => ({
      path: ["agents"],
      message: `OpenClaw has no agent "${id}".${didYouMean(id, known)} It has: ${known.join(", ")}`,
    }));
}
