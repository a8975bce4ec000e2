import { ALL_MCP } from "../../commands/diagnosis/host-rules.ts";
import { hostPrefix } from "../../config/host-names.ts";
import { isFacadeUrl } from "../../config/paths.ts";
import { isForAgent } from "../../hub/catalog/agents.ts";
import type { Servers } from "../../hub/catalog/servers.ts";
import type { Host } from "../host.ts";
import { isOwnRuntime } from "./harness-tools.ts";
import type { PromptContext } from "./runs.ts";

// A hook hides other agents' servers, since deny rules would have to follow each new agent, and be taken out again.

/** What any model provider takes in a tool's name. The host's patterns ignore case. */
const NAME_CHARS = [..."abcdefghijklmnopqrstuvwxyz0123456789_-.:"];

/**
 * Patterns that match every tool name but those that begin with one of `heads`. A hook can give the host only an allow
 * list, and the host has no list of a turn's tools to give it. So each pattern is a way to depart from the heads.
 */
export function allBut(heads: string[], start = ""): string[] {
  if (heads.includes(start)) return [];
  const ahead = heads.filter((head) => head.startsWith(start));
  if (ahead.length === 0) return [`${start}*`];
  const itself = start === "" || ALL_MCP.includes(start) ? [] : [start];
  return [...itself, ...NAME_CHARS.flatMap((char) => allBut(ahead, start + char))];
}

/** The allow list that keeps other agents' servers from a turn. Nothing if there are none, or its harness takes no such list. */
export function toolsAllowFor(servers: Servers, host: Host, context: PromptContext): string[] | undefined {
  const heads = servers.all
    .filter(({ config, rules }) => !isForAgent(config, context.agentId) && isFacadeUrl(host.entries[rules.prefix]?.url))
    .map(({ rules }) => hostPrefix(rules.prefix).toLowerCase());
  return heads.length > 0 && isOwnRuntime(host, context) ? allBut(heads) : undefined;
}
