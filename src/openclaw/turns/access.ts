import { resolveToolsBySender } from "openclaw/plugin-sdk/channel-policy";
import type { OpenClawConfig } from "openclaw/plugin-sdk/plugin-entry";
import { digest, isObject } from "../../json.ts";
import { listOf, membersOf, valueAt } from "../../json-values.ts";
import type { Host } from "../host.ts";
import { RESULT_TOOL } from "./agent-tools.ts";
import { CronJobs } from "./cron-jobs.ts";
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
  const own = places
    .flatMap(bySenderIn)
    .flatMap((toolsBySender) => resolveToolsBySender({ ...account, toolsBySender }) ?? []);
  return digest([own, isListed(channels?.[account.messageProvider], account.senderId)]);
}

/** Whether any of a channel's lists of senders lets one in. */
export function isListed(channel: unknown, senderId: string): boolean {
  const names = (each: unknown): boolean => each === "*" || `:${each}`.endsWith(`:${senderId}`);
  const hasThem = ([key, value]: [string, unknown]): boolean =>
    /^(groupA|a)llowFrom$/.test(key) ? listOf(value).some(names) : isListed(value, senderId);
  return isObject(channel) && Object.entries(channel).some(hasThem);
}

/** A job that runs once is deleted after its run, which takes nothing away. */
async function isJobAsItWas(host: Host, { job }: Origin): Promise<boolean> {
  const now = job && (await new CronJobs(host).find(job.id, ""));
  return !job || (now ? digest([now.payload.toolsAllow]) === job.rules : job.runsOnce);
}

/**
 * What a woken turn may do. The host cannot be asked which tools a person has now. So if their rules have changed,
 * they are no longer the owner, or its cron job has been removed or given other tools, it can only read the outcome and reply.
 */
export async function narrowed(host: Host, origin: Origin): Promise<Origin> {
  const { agentId, person, route, rules, tools } = origin;
  const { messageProvider: channel = WEB_CHAT, senderId } = person.account ?? {};
  const guest = person.guest || (channel !== WEB_CHAT && !host.isOwner({ ...route, channel, senderId }));
  const isOff = isChatOff(host.config, origin);
  const isSame =
    !isOff && guest === person.guest && rules === rulesFor(host, agentId, person) && (await isJobAsItWas(host, origin));
  return {
    ...origin,
    route: isOff ? undefined : route,
    person: { ...person, guest },
    tools: tools.filter((tool) => (isSame ? !STARTS_RUNS.includes(tool) : tool === RESULT_TOOL)),
  };
}

/** Whether the owner has turned off the channel, the account or the group that a conversation replies in. */
export function isChatOff(
  { channels }: OpenClawConfig,
  { route, sessionKey }: Pick<Origin, "route" | "sessionKey">,
): boolean {
  const channel = route && channels?.[route.channel];
  const [, group] = /:(?:group|channel):([^:]+)/.exec(sessionKey) ?? [];
  return [channel, valueAt(channel, "accounts", route?.accountId ?? "default")].some((settings) => {
    const { enabled, groupPolicy, groups } = membersOf(settings);
    const own = group && (valueAt(groups, group, "enabled") ?? valueAt(groups, "*", "enabled"));
    return enabled === false || own === false || (!!group && groupPolicy === "disabled");
  });
}
