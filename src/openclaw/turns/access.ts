import { resolveToolsBySender } from "openclaw/plugin-sdk/channel-policy";
import { digest, isObject } from "../../json.ts";
import type { Host } from "../host.ts";
import { RESULT_TOOL } from "./agent-tools.ts";
import type { Origin, Person } from "./origin.ts";
import { WEB_CHAT } from "./people.ts";

/** These start runs, or leave work for later ones, and such a run would not inherit a woken turn's limits. */
const STARTS_RUNS = [
  "sessions",
  "sessions_spawn",
  "sessions_send",
  "subagents",
  "automations",
  "cron",
  "conversations_turn",
  "suggest_task",
  "image_generate",
  "music_generate",
  "video_generate",
];

export type BySender = Parameters<typeof resolveToolsBySender>[0]["toolsBySender"];

/** A channel has them for each of its groups, and of its accounts. */
function bySenderIn(config: unknown): BySender[] {
  if (!isObject(config)) return [];
  return Object.entries(config).flatMap(([key, value]) =>
    key === "toolsBySender" ? [value as BySender] : bySenderIn(value),
  );
}

/** A digest of the host's rules for one person. It applies the others to a woken turn by itself. */
export function rulesFor({ config }: Host, agentId: string | undefined, { account }: Person): string | undefined {
  if (!account) return undefined;
  const { tools, agents, channels } = config;
  const places = [tools, agents?.entries?.[agentId ?? ""], channels?.[account.messageProvider]];
  return digest(
    places.flatMap(bySenderIn).flatMap((toolsBySender) => resolveToolsBySender({ ...account, toolsBySender }) ?? []),
  );
}

/**
 * What a woken turn may do. The host cannot be asked which tools a person has now. So if their rules have changed, or
 * they are no longer the owner, it can only read the outcome and reply.
 */
export function narrowed(host: Host, origin: Origin): Origin {
  const { agentId, person, route, rules, tools } = origin;
  const { messageProvider: channel = WEB_CHAT, senderId } = person.account ?? {};
  const guest = person.guest || (channel !== WEB_CHAT && !host.isOwner({ ...route, channel, senderId }));
  const isSame = guest === person.guest && rules === rulesFor(host, agentId, person);
  return {
    ...origin,
    person: { ...person, guest },
    tools: tools.filter((tool) => (isSame ? !STARTS_RUNS.includes(tool) : tool === RESULT_TOOL)),
  };
}
