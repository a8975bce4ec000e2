import { Fault } from "../errors.ts";
import { plural } from "../plural.ts";
import { type Grant, listGrants, revokeGrants } from "../store/grants.ts";
import type { Command } from "./command.ts";
import { headed, localTime, styled, table } from "./format.ts";

// The commands that read what the hub has kept.

/** Lines of `logs`, unless `--lines` says otherwise. */
const LINES = { shell: 100, chat: 20, console: 100 };

export const logs: Command = async ({ hub, face }, [name], options) => {
  const known = hub.config.current.entries.map((entry) => entry.name);
  // A server that is off still has its log.
  const names = name === undefined ? known : [known.includes(name) ? name : hub.servers.get(name).name];
  const data = names
    .flatMap((server) => hub.journal.lines(server).map((line) => ({ server, ...line })))
    .sort((a, b) => a.at - b.at)
    .slice(-Number(options.lines ?? LINES[face]));
  const rows = data.flatMap(({ at, server, text }) =>
    text.split("\n").map((line) => [localTime(at), ...(name === undefined ? [server] : []), line]),
  );
  if (rows.length === 0) return { data, text: "Nothing has been logged." };
  return { data, text: table(rows), paint: (line) => line.replace(/^\S+ \S+/, (time) => styled("dim", time)) };
};

function whom({ holder, label }: Pick<Grant, "holder" | "label">): string {
  return label === holder ? holder : `${label} [${holder}]`;
}

export const approvals: Command = async ({ hub, face }, [action = "list", server, tool, ...who]) => {
  if (action === "revoke" && server !== undefined) {
    const revoked = await revokeGrants(hub.store, server, tool, who.join(" ") || undefined);
    if (revoked > 0)
      return { data: { revoked }, text: `Revoked ${plural(revoked, "approval")}. The next call asks again.` };
    throw new Fault(
      "not-found",
      `Nothing is always allowed for ${[server, tool, ...who].join(" ").trim()}. "approvals" lists what is.`,
    );
  }
  if (action !== "list") throw new Fault("usage", 'Write "approvals", or "approvals revoke <server> [tool] [holder]".');
  const data = listGrants(hub.store)
    .filter((grant) => (server ?? grant.server) === grant.server)
    .map(({ definition: _digest, ...grant }) => grant);
  if (data.length === 0) return { data, text: "No tool is always allowed." };
  if (face === "chat")
    return { data, text: data.map((each) => `• ${each.server} ${each.tool}, for ${whom(each)}`).join("\n") };
  const rows = data.map((each) => [each.server, each.tool, whom(each), localTime(each.grantedAt)]);
  return { data, text: table([["SERVER", "TOOL", "FOR", "SINCE"], ...rows]), paint: headed };
};
