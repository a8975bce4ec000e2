import { messageOf } from "../../errors.ts";
import type { Model } from "../../hub/caller.ts";
import type { JsonObject } from "../../json.ts";
import { listOf, membersOf, numberOf } from "../../json.ts";
import { CODE, RpcError } from "../../protocol/messages.ts";
import type { Host } from "../host.ts";

function refusal(what: string): RpcError {
  return new RpcError(CODE.invalidParams, `OpenClaw's model takes only text from servers, and cannot take ${what}.`);
}

function messagesOf(params: JsonObject): { role: "user" | "assistant"; content: string }[] {
  if (listOf(params.tools).length > 0 || params.toolChoice) throw refusal("tools");
  const messages = listOf(params.messages).map(membersOf);
  if (messages.length === 0) throw refusal("a request with no messages");
  return messages.map(({ role, content }) => {
    if (role !== "user" && role !== "assistant") throw refusal(`the role ${JSON.stringify(role)}`);
    const blocks = [content].flat().map(membersOf);
    const other = blocks.find(({ type }) => type !== "text");
    if (other) throw refusal(`${other.type} content`);
    return { role, content: blocks.map(({ text }) => text).join("\n") };
  });
}

/** The default agent's model, lent to servers. It sees nothing of any conversation, whatever `includeContext` asks. */
export function hostModel(host: Host): Model {
  return {
    check: messagesOf,
    async complete(params, signal) {
      const { systemPrompt, temperature, maxTokens, stopSequences } = params;
      const request = {
        messages: messagesOf(params),
        systemPrompt: typeof systemPrompt === "string" ? systemPrompt : undefined,
        temperature: numberOf(temperature),
        maxTokens: Number(maxTokens),
        purpose: "clawspan.sampling",
        signal,
      };
      const fail = (cause: unknown): never => {
        // A provider's error may name the owner's account or key.
        host.warn(`The model could not answer a server: ${messageOf(cause)}`);
        throw new RpcError(CODE.internal, "OpenClaw's model could not answer. The gateway's log says why.");
      };
      const { text, model, stopReason } = await host.api.runtime.llm.complete(request).catch(fail);
      if (stopReason === "error" || stopReason === "aborted") fail(`its request ended with "${stopReason}"`);
      // The host has no stop sequences, so they are applied afterwards.
      const stops = listOf(stopSequences).map((stop) => (stop ? text.indexOf(`${stop}`) : -1));
      const end = stops.reduce((first, at) => (at < 0 ? first : Math.min(first, at)), text.length);
      return {
        role: "assistant",
        content: { type: "text", text: text.slice(0, end) },
        model,
        stopReason: end < text.length ? "stopSequence" : stopReason === "length" ? "maxTokens" : "endTurn",
      };
    },
  };
}
