import { randomUUID } from "node:crypto";
import type { OpenClawPluginToolContext } from "openclaw/plugin-sdk/plugin-entry";
import { isFacadeUrl } from "../config/paths.ts";
import type { Hub } from "../hub/hub.ts";
import { hostPrefix } from "../hub/names.ts";
import type { Caller, Session } from "../hub/session.ts";
import { isObject, type JsonObject } from "../json.ts";
import type { Host } from "./host.ts";

type Identity = Pick<Caller, "sender" | "agent">;

interface HookContext {
  agentId?: string;
  sessionId?: string;
  requester?: { channel?: string; senderId?: string };
}

const TICKET = "__clawspan";
/** Tickets that a later hook's refusal left unspent, and sessions that have gone, are dropped oldest first. */
const MOST_REMEMBERED = 2000;

function remember<T>(map: Map<string, T>, key: string, value: T): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > MOST_REMEMBERED) map.delete(map.keys().next().value as string);
}

function senderOf(channel: string | undefined, id: string | undefined): string | undefined {
  return channel && id ? `${channel}:${id}` : undefined;
}

/**
 * The host's client says nothing of who is calling. So a hook, which knows, adds a single-use ticket to the model's
 * arguments, and the facade takes it out again.
 */
export class Tickets {
  readonly #hub: Hub;
  readonly #host: Host;
  readonly #unspent = new Map<string, Identity>();
  /** By the host's session id, the sender of its current run. */
  readonly #senders = new Map<string, string | undefined>();
  /** A session never changes its agent, so its reads, which carry no ticket, can follow its calls. */
  readonly #agents = new WeakMap<Session, string | undefined>();

  constructor(hub: Hub, host: Host) {
    this.#hub = hub;
    this.#host = host;
  }

  meet({ sessionId, messageChannel, requesterSenderId }: OpenClawPluginToolContext): void {
    if (sessionId) remember(this.#senders, sessionId, senderOf(messageChannel, requesterSenderId));
  }

  issue(
    { toolName, params }: { toolName: string; params: JsonObject },
    context: HookContext,
  ): { params: JsonObject } | undefined {
    if (!this.#needsTicket(toolName)) return undefined;
    const { agentId, sessionId = "", requester } = context;
    const sender = senderOf(requester?.channel, requester?.senderId) ?? this.#senders.get(sessionId);
    const ticket = randomUUID();
    remember(this.#unspent, ticket, { sender, agent: agentId && `openclaw:${agentId}` });
    return { params: { ...params, [TICKET]: ticket } };
  }

  redeem(params: JsonObject, session: Session): Identity {
    if (!isObject(params.arguments) || !(TICKET in params.arguments)) return { agent: this.#agents.get(session) };
    const { [TICKET]: ticket, ...rest } = params.arguments;
    params.arguments = rest;
    const identity = this.#unspent.get(`${ticket}`) ?? {};
    if (this.#unspent.delete(`${ticket}`)) this.#agents.set(session, identity.agent);
    return identity;
  }

  /** A server that the host reaches directly would get the ticket as an argument, so any doubt means no ticket. */
  #needsTicket(toolName: string): boolean {
    const fits = (prefix: string): boolean => toolName.startsWith(hostPrefix(prefix));
    return (
      this.#hub.servers.some(
        ({ rules, config }) => ["sender", "agent"].includes(config.sharing) && fits(rules.prefix),
      ) && Object.entries(this.#host.entries).every(([key, entry]) => !fits(key) || isFacadeUrl(entry.url))
    );
  }
}
