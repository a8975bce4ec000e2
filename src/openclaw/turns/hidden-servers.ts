import { ALL_MCP } from "../../commands/diagnosis/host-rules.ts";
import { hostPrefixes } from "../../config/host-names.ts";
import { isFacadeUrl } from "../../config/paths.ts";
import { isForAgent } from "../../hub/catalog/agents.ts";
import type { Servers } from "../../hub/catalog/servers.ts";
import { toolNames } from "../facades/tool-names.ts";
import type { Host } from "../host.ts";
import { isOwnRuntime } from "./harness-tools.ts";
import { senderOf } from "./people.ts";
import type { PromptContext } from "./runs.ts";

// A hook hides other agents' servers, since deny rules would have to follow each new agent, and be taken out again.

/** What any model provider takes in a tool's name. The host's patterns ignore case. */
const NAME_CHARS = [..."abcdefghijklmnopqrstuvwxyz0123456789_-.:"];

/**
 * Patterns that match every tool name but those that begin with one of `hidden`. Where a name begins with one of `shown`
 * too, the longer of the two counts. A hook can give the host only an allow list, and the host has no list of a turn's
 * tools to give it. So each pattern is a way to depart from those beginnings.
 */
export function allBut(hidden: string[], shown: string[] = [], start = "", wasHidden = false): string[] {
  const isHidden = hidden.includes(start) || (wasHidden && !shown.includes(start));
  const ahead = (heads: string[]): string[] => heads.filter((head) => head !== start && head.startsWith(start));
  if (ahead(isHidden ? shown : hidden).length === 0) return isHidden ? [] : [`${start}*`];
  const itself = isHidden || start === "" || ALL_MCP.includes(start) ? [] : [start];
  return [...itself, ...NAME_CHARS.flatMap((char) => allBut(ahead(hidden), ahead(shown), start + char, isHidden))];
}

/** The allow list that keeps other agents' servers from a turn. Nothing if there are none, or its harness takes no such list. */
export function toolsAllowFor(servers: Servers, host: Host, context: PromptContext): string[] | undefined {
  const hidden = servers.all.filter(
    ({ config, rules }) => !isForAgent(config, context.agentId) && isFacadeUrl(host.entries[rules.prefix]?.url),
  );
  if (hidden.length === 0 || !isOwnRuntime(host, context)) return undefined;
  const prefixes = hostPrefixes(host.entries);
  const headOf = (key: string): string => `${prefixes.get(key)}`.toLowerCase();
  const heads = hidden.map(({ rules }) => headOf(rules.prefix));
  const shown = Object.keys(host.entries)
    .map(headOf)
    .filter((head) => !heads.includes(head));
  // The tool `ro__drop` of the server `db` reads like one of the server `db__ro`.
  const alike = hidden
    .flatMap((server) => toolNames(server, senderOf(context.channel, context.senderId)))
    .map((name) => name.toLowerCase())
    .filter((name) => shown.some((head) => name.startsWith(head)));
  return allBut([...heads, ...alike], shown);
}
