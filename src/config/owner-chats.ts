import { listOf, membersOf, valueAt } from "../json-values.ts";

/** A person's direct chat on a channel, or a session of web chat. */
export interface Chat {
  channel: string;
  /** The person's id, or the session's key. */
  id: string;
  accountId?: string;
}

/** What a person's id looks like, where anything else could name a group or a public channel. */
const PERSON: Record<string, RegExp> = { telegram: /^\d+$/, discord: /^\d+$/, slack: /^[UW][A-Z\d]+$/i };
const NOT_A_PERSON = /^$|\*|^[#!]|^(group|channel|room|user|accessGroup):|@g\.us$/i;

function channelsIn(host: unknown): string[] {
  return Object.entries(membersOf(valueAt(host, "channels")))
    .filter(([name, block]) => !["defaults", "modelByChannel"].includes(name) && valueAt(block, "enabled") !== false)
    .map(([name]) => name);
}

/** The direct chats that `channel:id` stands for under OpenClaw's config. A bare id counts on every channel. */
export function directChatsOf(host: unknown, person: string): Chat[] {
  const [, prefix = "", rest = ""] = /^([a-z][\w-]*):(.*)$/is.exec(person.trim()) ?? [];
  const id = (prefix ? rest : person).trim();
  return channelsIn(host)
    .filter((channel) => !prefix || channel === prefix.toLowerCase())
    .filter((channel) => PERSON[channel]?.test(id) ?? !NOT_A_PERSON.test(id))
    .map((channel) => ({ channel, id }));
}

/** A channel's own `allowFrom` does not make anyone the owner, so it is not looked at. */
export function ownerChatsIn(host: unknown): Chat[] {
  return listOf(valueAt(host, "commands", "ownerAllowFrom")).flatMap((entry) => directChatsOf(host, `${entry}`));
}

/** Says so if OpenClaw's config leaves no chat in which its owner is likely to see a message. */
export function whyOwnerIsUnreachable(host: unknown): string | undefined {
  const usesWebChat = channelsIn(host).length === 0 && valueAt(host, "gateway", "controlUi", "enabled") !== false;
  if (usesWebChat || ownerChatsIn(host).length > 0) return undefined;
  return (
    "No chat channel reaches the owner, so what waits for them is posted only in web chat. " +
    'Put their id in OpenClaw\'s commands.ownerAllowFrom, as in "telegram:1234".'
  );
}
