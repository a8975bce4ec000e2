import { callGatewayTool } from "openclaw/plugin-sdk/agent-harness-runtime";
import { sendDurableMessageBatch } from "openclaw/plugin-sdk/channel-outbound";
import type { ReplyPayload } from "openclaw/plugin-sdk/reply-payload";
import { getSessionEntry } from "openclaw/plugin-sdk/session-store-runtime";
import type { Host, Route } from "../host.ts";

/** Resolves to the id of the last part of the message, which has the buttons. */
export async function sendOnChannel(
  host: Host,
  route: Route,
  payload: ReplyPayload,
  signal: AbortSignal,
): Promise<string | undefined> {
  // The host must not send it again later, when nobody waits for the answer or notes the message's id.
  const once = { bestEffort: false, durability: "required", deliveryRetryOwner: "caller" } as const;
  const sent = await sendDurableMessageBatch({ ...route, ...once, cfg: host.config, payloads: [payload], signal });
  if (sent.status !== "sent") throw "error" in sent ? sent.error : new Error(`it was held back (${sent.reason})`);
  return sent.results.at(-1)?.messageId;
}

/** Posts a note that the model does not see. */
export async function postInWebChat(sessionKey: string, message: string): Promise<undefined> {
  if (!getSessionEntry({ sessionKey })) await callGatewayTool("sessions.create", {}, { key: sessionKey });
  await callGatewayTool("chat.inject", {}, { sessionKey, message, label: "Clawspan" });
}
