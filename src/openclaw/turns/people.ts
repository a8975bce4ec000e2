import { agentOf } from "../../hub/catalog/agents.ts";
import { Recent } from "../../recent.ts";
import { scrubForPrompt } from "../../repair/untrusted.ts";
import type { Account, Person } from "./origin.ts";

export const WEB_CHAT = "webchat";

/** Characters of a name in a label. */
const NAME_CHARS = 60;

/** In web chat the id names the client program, not the person, so each session of a guest is a sender of its own. */
export function senderOf(
  channel: string | undefined,
  id: string | undefined,
  guestSession?: string,
): string | undefined {
  if (channel === WEB_CHAT && id && guestSession !== undefined) return `${WEB_CHAT} guest:${guestSession}`;
  return channel && id ? `${channel}:${id}` : undefined;
}

const quoted = (name: string): string => JSON.stringify(scrubForPrompt(name, NAME_CHARS));

/** Each run of a cron job has a session of its own, under the job's key. */
export const conversationOf = (sessionKey: string): string => sessionKey.replace(/(:cron:[^:]+):run:[^:]+$/, "$1");

export function cronJob(id: string, name = id): Person {
  return { guest: true, holder: `cron:${id}`, label: `the cron job ${quoted(name)}` };
}

/** What a message from a channel tells of who wrote it. */
export interface Message {
  OriginatingChannel?: string;
  SenderId?: string;
  SenderName?: string;
  SenderUsername?: string;
  SenderE164?: string;
}

interface Turn {
  agentId?: string;
  sessionKey: string;
  channel?: string;
  senderId?: string;
  trigger?: string;
}

/** Says who is behind a turn. None gets the agent's own name as its holder, since a grant to that covers all its runs. */
export class People {
  readonly #accounts = new Recent<Partial<Account>>();

  wrote({ OriginatingChannel, SenderId, SenderName, SenderUsername, SenderE164 }: Message): void {
    const sender = senderOf(OriginatingChannel, SenderId);
    if (sender)
      this.#accounts.set(sender, { senderName: SenderName, senderUsername: SenderUsername, senderE164: SenderE164 });
  }

  behind({ agentId, sessionKey, channel, senderId, trigger }: Turn, guest: boolean): Person {
    const sender = senderOf(channel, senderId, guest ? sessionKey : undefined);
    if (sender && channel && senderId) {
      const account = { ...this.#accounts.get(sender), messageProvider: channel, senderId };
      // A person chooses their own name, so it never stands alone.
      const named = account.senderName ? `${quoted(account.senderName)} (${sender})` : sender;
      const onTheWeb = guest ? `a guest in web chat, in ${quoted(sessionKey)}` : "the owner, in web chat";
      return { sender, guest, holder: sender, label: channel === WEB_CHAT ? onTheWeb : named, account };
    }
    const agent = `the agent "${agentId}"`;
    if (trigger === "heartbeat")
      return { guest, holder: `${agentOf(agentId)} heartbeat`, label: `the heartbeat of ${agent}` };
    const conversation = conversationOf(sessionKey);
    return { guest, holder: `session:${conversation}`, label: `${agent}, in ${quoted(conversation)}` };
  }
}
