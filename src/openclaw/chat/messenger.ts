import { buildAgentMainSessionKey } from "openclaw/plugin-sdk/routing";
import { type Chat, directChatsOf, ownerChatsIn } from "../../config/owner-chats.ts";
import { membersOf, valueAt } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { timeoutSignal } from "../../time.ts";
import type { Host } from "../host.ts";
import { WEB_CHAT } from "../turns/people.ts";
import type { Message, Messenger } from "./inbox-chat.ts";
import { postInWebChat, sendOnChannel } from "./outbound.ts";
import { NAMESPACE } from "./presses.ts";

/** The channels that would take a bare id for a room's. */
const WANT_USER_PREFIX = ["discord", "slack", "mattermost", "msteams"];
const WEB_GUEST = `${WEB_CHAT} guest:`;

/** Reaches people through the gateway's channels and its web chat. */
export class HostMessenger implements Messenger {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  get slash(): string {
    return this.#host.config.commands?.mcp ? "/clawspan" : "/mcp";
  }

  chatsOf(sender: string | undefined): Chat[] {
    const { config } = this.#host;
    if (sender?.startsWith(WEB_GUEST)) return [{ channel: WEB_CHAT, id: sender.slice(WEB_GUEST.length) }];
    if (sender?.startsWith(`${WEB_CHAT}:`)) return [this.#mainSession];
    if (sender) return sender.includes(":") ? directChatsOf(config, sender) : [];
    const chats = ownerChatsIn(config).filter((chat) => this.isOwner(chat));
    return chats.length > 0 ? chats : [this.#mainSession];
  }

  /** Web chat has no buttons, and is written to only where the owner was. */
  isOwner({ channel, id, accountId }: Chat): boolean {
    return channel === WEB_CHAT || this.#host.isOwner({ channel, senderId: id, accountId });
  }

  async send({ channel, id, accountId }: Chat, { text, buttons = [] }: Message): Promise<string | undefined> {
    if (channel === WEB_CHAT) return postInWebChat(id, text);
    const controls = buttons.map(({ label, value }) => ({
      label,
      action: { type: "callback", value: `${NAMESPACE}:${value}` } as const,
    }));
    return sendOnChannel(
      this.#host,
      { channel, accountId, to: WANT_USER_PREFIX.includes(channel) ? `user:${id}` : id },
      { text, presentation: controls.length > 0 ? { blocks: [{ type: "buttons", buttons: controls }] } : undefined },
      timeoutSignal(LIMITS.notificationMs),
    );
  }

  /** The default agent's, which web chat opens first. */
  get #mainSession(): Chat {
    const { config } = this.#host;
    const agents = Object.entries(membersOf(valueAt(config, "agents", "entries")));
    const [agentId = "main"] = agents.find(([, agent]) => valueAt(agent, "default")) ?? agents[0] ?? [];
    return { channel: WEB_CHAT, id: buildAgentMainSessionKey({ agentId, mainKey: config.session?.mainKey }) };
  }
}
