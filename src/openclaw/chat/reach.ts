import { resolveToolsBySender } from "openclaw/plugin-sdk/channel-policy";
import { resolveSessionModelRef } from "openclaw/plugin-sdk/model-session-runtime";
import type { PluginCommandContext } from "openclaw/plugin-sdk/plugin-entry";
import { buildAgentMainSessionKey } from "openclaw/plugin-sdk/routing";
import { getSessionEntry } from "openclaw/plugin-sdk/session-store-runtime";
import type { Reach, Sender } from "../../commands/command.ts";
import { HostRules } from "../../commands/diagnosis/host-rules.ts";
import type { HostSession } from "../../commands/diagnosis/host-verdict.ts";
import { isForAgent } from "../../hub/catalog/agents.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { JsonObject } from "../../json.ts";
import { namesByRealName, UTILITIES, utilityName } from "../facades/tool-names.ts";
import type { Host } from "../host.ts";
import type { BySender } from "../turns/access.ts";
import type { Person } from "../turns/origin.ts";
import { type People, WEB_CHAT } from "../turns/people.ts";
import { isSwitchedOff } from "../turns/watch-policy.ts";

function senderIn({ channel, accountId, senderId }: PluginCommandContext, { account, guest }: Person): Sender {
  const keyIn = (toolsBySender: JsonObject): string | undefined => {
    // The host applies none of these to the owner in web chat.
    if (channel === WEB_CHAT && !guest) return undefined;
    const own = resolveToolsBySender({ ...account, toolsBySender: toolsBySender as BySender });
    return own && Object.keys(toolsBySender).find((key) => toolsBySender[key] === own);
  };
  return { channel, accountId, id: senderId, keyIn };
}

function sessionOf({ config }: Host, agentId: string, key: string): HostSession {
  const entry = getSessionEntry({ agentId, sessionKey: key });
  const { provider, model } = resolveSessionModelRef(config, entry, agentId);
  const isMain = key === buildAgentMainSessionKey({ agentId, mainKey: config.session?.mainKey });
  return { key, isMain, modelProvider: provider, model, toolOverrides: entry?.toolOverrides };
}

/** The host tells which tools a person has only during their turn, so for a command they are read from its config. */
export function reachOf(host: Host, people: People, context: PluginCommandContext, guest: boolean): Reach {
  const { channel, senderId, sessionKey = "", agentId = "" } = context;
  const person = people.behind({ agentId, sessionKey, channel, senderId }, guest);
  const sender = senderIn(context, person);
  let session: HostSession | undefined;
  const mayCall = (server: Server, name: string): boolean => {
    const entry = server.rules.prefix;
    const utility = UTILITIES.find((each) => each === name);
    const id = utility ? utilityName(server, utility) : namesByRealName(server, person.sender).get(name);
    if (id === undefined || !isForAgent(server.config, agentId)) return false;
    session ??= sessionOf(host, agentId, sessionKey);
    const rules = new HostRules(host.config as JsonObject, { id, entry }, { agent: agentId, session, sender });
    return rules.against.length === 0 && !isSwitchedOff(host, { entry, id, name }, session.toolOverrides);
  };
  const has = (server: Server): boolean =>
    [...namesByRealName(server, person.sender).keys(), ...UTILITIES].some((name) => mayCall(server, name));
  return { sender, mayCall, has };
}
