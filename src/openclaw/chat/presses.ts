import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { fenced } from "./fence.ts";

/** What the value of each of our buttons starts with, before a colon. */
export const NAMESPACE = "clawspan";

/** A press of a button in our namespace. Anyone who may talk to the agent can press, and a model can send such a button. */
export interface Press {
  channel: string;
  accountId?: string;
  senderId?: string;
  /** False if the message is known not to be in the sender's direct chat. */
  isDirect: boolean;
  messageId: string;
  /** Without the namespace. */
  value: string;
  /** Puts plain text in the place of the message and its buttons. */
  replace(text: string): Promise<unknown>;
}

/** What we use of the contexts that channels give a handler. The SDK has no types for them. */
interface PressContext {
  accountId?: string;
  senderId?: string;
  callback: { payload: string; messageId: number; chatId: string | number };
  interaction: { payload: string; messageId?: string; messageTs?: string };
  respond: Record<"editMessage" | "clearComponents", (message: object) => Promise<unknown>>;
}

const READERS: Record<string, (context: PressContext) => Omit<Press, "channel">> = {
  // Each chat numbers its own messages.
  telegram: ({ callback, senderId, respond }) => ({
    isDirect: `${callback.chatId}` === senderId,
    messageId: `${callback.messageId}`,
    value: callback.payload,
    replace: (text) => respond.editMessage({ text, buttons: [] }),
  }),
  slack: ({ interaction, respond }) => ({
    isDirect: true,
    messageId: `${interaction.messageTs}`,
    value: interaction.payload,
    // Slack reads a link or a mention even in a code block.
    replace: (text) => respond.editMessage({ text: fenced(text.replace(/[<`]/g, "$&\u200B")), blocks: [] }),
  }),
  discord: ({ interaction, respond }) => ({
    isDirect: true,
    messageId: `${interaction.messageId}`,
    value: interaction.payload,
    replace: (text) => respond.clearComponents({ text: fenced(text.replaceAll("`", "`\u200B")) }),
  }),
};

export const hasButtons = (channel: string): boolean => Object.hasOwn(READERS, channel);

export function registerPresses(api: OpenClawPluginApi, take: (press: Press) => Promise<void> | undefined): void {
  for (const [channel, read] of Object.entries(READERS)) {
    api.registerInteractiveHandler({
      channel,
      namespace: NAMESPACE,
      async handler(given) {
        const context = given as PressContext;
        await take({ channel, accountId: context.accountId, senderId: context.senderId, ...read(context) });
        return { handled: true };
      },
    });
  }
}
