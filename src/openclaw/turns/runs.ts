import type { OpenClawPluginToolContext } from "openclaw/plugin-sdk/plugin-entry";
import { isSubagentSessionKey } from "openclaw/plugin-sdk/routing";
import { Recent } from "../../recent.ts";
import type { Host, Route } from "../host.ts";
import { RESULT_TOOL } from "./agent-tools.ts";

export const WEB_CHAT = "webchat";

/** One turn of an agent. */
export interface Run {
  runId?: string;
  sessionId: string;
  sessionKey: string;
  agentId?: string;
  channel?: string;
  senderId?: string;
  /** As the hub names a sender. */
  sender?: string;
  guest: boolean;
  /** Whether a person's message started it, and they can be written to: on `route`, or else in web chat. */
  attended: boolean;
  route?: Route;
  /** The servers that the host's policy lets it use. */
  servers: string[];
  /** How a result reaches its model, if the model can read a stored one. A script takes results whole. */
  reads?: "directly" | "through Tool Search";
  contextTokens?: number;
}

/** What the host tells a prompt hook that runs after its tool policy. */
export interface PromptContext {
  runId?: string;
  sessionId?: string;
  sessionKey?: string;
  agentId?: string;
  channel?: string;
  accountId?: string;
  chatId?: string;
  senderId?: string;
  trigger?: string;
  inputProvenance?: { kind: string };
  toolAuthority?: { allows(tool: string): boolean };
}

type Introduction = Pick<OpenClawPluginToolContext, "requesterSenderId" | "senderIsOwner" | "deliveryContext">;

/** In web chat the id names the client program, not the person, so each session of a guest is a sender of its own. */
export function senderOf(
  channel: string | undefined,
  id: string | undefined,
  guestSession?: string,
): string | undefined {
  if (channel === WEB_CHAT && id && guestSession !== undefined) return `${WEB_CHAT} guest:${guestSession}`;
  return channel && id ? `${channel}:${id}` : undefined;
}

export function agentOf(id: string | undefined): string | undefined {
  return id && `openclaw:${id}`;
}

function readingOf(allows: (tool: string) => boolean): Run["reads"] {
  if (!allows(RESULT_TOOL) || allows("wait") || allows("tool_search_code")) return undefined;
  return allows("tool_call") ? "through Tool Search" : "directly";
}

/**
 * Each session's current run. No one callback of the host tells all of it: an MCP tool's hook lacks the
 * sender, the prompt hook lacks the owner flag and the route, and an allow list skips a tool's factory.
 */
export class Runs {
  readonly #host: Host;
  readonly #introductions = new Recent<Introduction>();
  readonly #scopes = new Recent<string[]>();
  readonly #current = new Recent<Run>();

  constructor(host: Host) {
    this.#host = host;
  }

  meet({ sessionId, requesterSenderId, senderIsOwner, deliveryContext }: OpenClawPluginToolContext): void {
    if (sessionId) this.#introductions.set(sessionId, { requesterSenderId, senderIsOwner, deliveryContext });
  }

  /** In web chat, the owner is a client with the admin scope. */
  sentWith(runId: string | undefined, scopes: string[] | undefined): void {
    if (runId && scopes) this.#scopes.set(runId, scopes);
  }

  begin(context: PromptContext, servers: string[]): void {
    const { runId, sessionId, sessionKey, agentId, channel, senderId, trigger, inputProvenance } = context;
    if (!sessionId || !sessionKey) return;
    const met = this.#introductions.take(sessionId);
    const known = met?.requesterSenderId === senderId ? met : undefined;
    const scopes = this.#scopes.get(runId ?? "");
    const guest = !(known?.senderIsOwner ?? scopes?.includes("operator.admin") ?? this.#host.isOwner(context));
    const sender = senderOf(channel, senderId, guest ? sessionKey : undefined);
    // `openclaw agent` and the HTTP APIs count as this channel too, but have no chat and no panel to answer in.
    const inWebChat = channel === WEB_CHAT && (scopes !== undefined || context.chatId === sessionKey);
    const byPerson =
      trigger === "user" &&
      (inputProvenance?.kind ?? "external_user") === "external_user" &&
      !isSubagentSessionKey(sessionKey);
    const route = byPerson && sender && channel !== WEB_CHAT ? this.#routeOf(context, known) : undefined;
    this.#current.set(sessionId, {
      ...{ runId, sessionId, sessionKey, agentId, channel, senderId, sender, route, servers, guest },
      attended: byPerson && (inWebChat || route !== undefined),
      reads: readingOf((tool) => context.toolAuthority?.allows(tool) === true),
    });
  }

  /** With a `runId`, only if the session's run is that one. */
  of({ sessionId = "", runId }: { sessionId?: string; runId?: string }): Run | undefined {
    const run = this.#current.get(sessionId);
    return runId === undefined || run?.runId === runId ? run : undefined;
  }

  /** A session's stored route is that of its latest message, which in a shared session may be someone else's. */
  #routeOf({ agentId, sessionKey = "", channel, chatId }: PromptContext, known?: Introduction): Route | undefined {
    const given = known?.deliveryContext;
    const { to, ...route } = given ?? this.#host.lastRoute(agentId, sessionKey) ?? {};
    if (!channel || !to || route.channel !== channel) return undefined;
    return given || `:${to}`.toLowerCase().endsWith(`:${chatId}`.toLowerCase()) ? { ...route, channel, to } : undefined;
  }
}
