import { resolveToolsBySender } from "openclaw/plugin-sdk/channel-policy";
import type { OpenClawConfig } from "openclaw/plugin-sdk/plugin-entry";
import { ALL_MCP } from "../../commands/diagnosis/host-rules.ts";
import type { HostSession } from "../../commands/diagnosis/host-verdict.ts";
import { isDenied } from "../../config/host-names.ts";
import { passesFilter } from "../../hub/catalog/policy.ts";
import { isObject, listOf, valueAt } from "../../json.ts";
import type { Host } from "../host.ts";
import { type BySender, isChatOff, isListed } from "./access.ts";
import { WATCH_TOOL } from "./agent-tools.ts";
import type { Origin } from "./origin.ts";

// The host says which tools a person has only during their turn. So a watch, or a held call, keeps the settings that bore on
// its tool in that turn, and goes on for as long as no edit can have taken the tool away.

/** What a watch uses, in the host's terms. */
export interface Watched {
  /** The key of its server in `mcp.servers`. */
  entry: string;
  /** The host's name for the tool, and the server's. Reading a resource is a tool of the host's. */
  id: string;
  name: string;
  /** It is a held call's, which does not need the tool that starts watches. */
  isCall?: boolean;
}

/** The settings that bear on one tool, by their paths. */
export interface Bearing {
  /** Each would hide the tool, if it applied. */
  against: string[];
  /** Each may be what keeps those from applying. */
  others: string[];
}

/** Whose tools are in question. */
type Asker = Pick<Origin, "agentId" | "sessionKey" | "person" | "route">;

const NOT_LISTED = "sender not listed";

type Setting = [path: string, key: string, value: unknown];

function settingsIn(value: unknown, path: string, origin: Asker): Setting[] {
  if (!isObject(value)) return [];
  const { account } = origin.person;
  const isDirect = !!account && !/:(group|channel):/.test(origin.sessionKey);
  return Object.entries(value).flatMap(([key, each]): Setting[] => {
    const at = `${path}.${key}`;
    if (key === "groups" && isDirect) return [];
    if (key !== "toolsBySender") return [[at, key, each], ...settingsIn(each, at, origin)];
    const own = account && resolveToolsBySender({ ...account, toolsBySender: each as BySender });
    return own ? [[at, key, own], ...settingsIn(own, at, origin)] : [];
  });
}

function agentIn({ agents }: OpenClawConfig, agentId = "main"): unknown {
  const entries = Object.entries(agents?.entries ?? {});
  if (entries.length === 0) return agentId === "main" ? {} : undefined;
  return entries.find(([id]) => id.toLowerCase() === agentId)?.[1];
}

export const hasAgent = (host: Host, { agentId }: Origin): boolean => agentIn(host.config, agentId) !== undefined;

export function bearingOn({ id, isCall }: Watched, origin: Asker, config: OpenClawConfig): Bearing {
  const { account } = origin.person;
  const agent = agentIn(config, origin.agentId);
  const channel = config.channels?.[account?.messageProvider ?? origin.route?.channel ?? ""];
  const all = settingsIn({ tools: config.tools, agent: { tools: valueAt(agent, "tools") }, channel }, "", origin);
  const settings = all.filter(([path]) => /\.tools(BySender)?(\.|$)/.test(path));
  const names = (rules: unknown, ...more: string[]): boolean =>
    isDenied(listOf(rules).map(String), [id, ...more]) ||
    listOf(rules).some((rule) => ALL_MCP.includes(`${rule}`.trim().toLowerCase()));
  const hides = ([path, key, value]: Setting): boolean => {
    if (key === "deny") return names(value, ...(isCall ? [] : [WATCH_TOOL]));
    if (key === "profile") return value === "minimal";
    const isAllowList = key === "allow" && !path.includes(".agentToAgent.") && listOf(value).length > 0;
    return isAllowList && !names(value);
  };
  const against = settings.filter(hides).map(([path]) => path);
  const sandbox = valueAt(agent, "sandbox", "mode") ?? config.agents?.defaults?.sandbox?.mode ?? "off";
  if (sandbox !== "off") against.push(`sandbox ${sandbox}`);
  // An agent's own list takes the place of everyone's, which may have let the tool in.
  const lacking = settings.filter(([, key, value]) => key === "alsoAllow" && !names(value));
  if (against.length > 0) against.push(...lacking.map(([path]) => path));
  if (account && channel && !isListed(channel, account.senderId)) against.push(NOT_LISTED);
  const overrides = ([path, key, value]: Setting): boolean =>
    (key === "allow" && path.includes(".sandbox.")) ||
    (key === "alsoAllow" && names(value)) ||
    key === "profile" ||
    (isObject(value) && /\.(tools|toolsBySender|byProvider\..+)$/.test(path));
  return { against, others: settings.filter(overrides).map(([path]) => path) };
}

const overridesOf = (host: Host, { agentId, sessionKey }: Asker): HostSession["toolOverrides"] =>
  host.toolOverrides(agentId, sessionKey) as HostSession["toolOverrides"];

/** Whether the server's entry, or the session's own switches, take the tool away. */
export function isSwitchedOff(host: Host, { entry, name }: Watched, overrides: HostSession["toolOverrides"]): boolean {
  const { enabled, toolFilter } = host.config.mcp?.servers?.[entry] ?? {};
  const isOn = overrides?.mcpServers?.[entry] ?? enabled !== false;
  return !isOn || !passesFilter(toolFilter, name) || !!overrides?.mcpToolsDeny?.[entry]?.includes(name);
}

/** Whether no setting can hide a tool from a running turn. Its sender has been let in, if only by pairing. */
export function isUnopposed(host: Host, watched: Watched, asker: Asker): boolean {
  const { against } = bearingOn(watched, asker, host.config);
  return against.every((each) => each === NOT_LISTED) && !isSwitchedOff(host, watched, overridesOf(host, asker));
}

/** `before` is from a turn that had the tool. In doubt, the answer is no. */
export function isStillAllowed(host: Host, watched: Watched, origin: Origin, before: Bearing): boolean {
  if (
    !hasAgent(host, origin) ||
    isChatOff(host.config, origin) ||
    isSwitchedOff(host, watched, overridesOf(host, origin))
  )
    return false;
  const { against, others } = bearingOn(watched, origin, host.config);
  if (against.length === 0) return true;
  return against.every((each) => before.against.includes(each)) && before.others.every((each) => others.includes(each));
}

type CallOrigin = Origin & { watched?: Watched; bearing?: Bearing };

/** A call's origin, with what it takes to tell later whether its tool has been taken away. */
export function withPolicy(
  host: Host,
  origin: Origin,
  tool: Omit<Watched, "isCall">,
  config: OpenClawConfig,
): CallOrigin {
  const watched = { ...tool, isCall: true };
  return hasAgent(host, origin) ? { ...origin, watched, bearing: bearingOn(watched, origin, config) } : origin;
}

export function isCallStillAllowed(host: Host, { watched, bearing, ...origin }: CallOrigin): boolean {
  return !watched || !bearing || isStillAllowed(host, watched, origin, bearing);
}
