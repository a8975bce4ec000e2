import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { foldedPrefix, hostPrefixes } from "../../config/host-names.ts";
import { isFacadeUrl } from "../../config/paths.ts";
import { agentOf } from "../../hub/catalog/agents.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Servers } from "../../hub/catalog/servers.ts";
import { isObject, type JsonObject, membersOf } from "../../json.ts";
import { Recent } from "../../recent.ts";
import { likeliest, namesByRealName, toolNames, utilityName } from "../facades/tool-names.ts";
import type { Host } from "../host.ts";
import { AnnouncedCalls, isToolOf } from "./announced-calls.ts";
import type { Person } from "./origin.ts";
import { conversationOf } from "./people.ts";
import type { Run, Runs } from "./runs.ts";

export interface ToolContext {
  agentId?: string;
  sessionId?: string;
  sessionKey?: string;
  toolKind?: string;
  toolCallId?: string;
  runId?: string;
  requester?: { channel?: string; senderId?: string; senderIsOwner?: boolean };
}

/** The turn that a call is part of. */
interface Turn {
  person: Person;
  agent?: string;
  conversation: string;
  run?: Run;
  /** Runs work as part of the turn. Outside it, the host refuses a typed reply to a question. */
  inTurn<T>(work: () => T): T;
}

/** What is known of one call by an agent. */
export interface Ticket extends Turn {
  server: string;
  /** The key of its server in `mcp.servers`, and the host's name for the tool. */
  tool: { entry: string; id: string };
}

const ticketFor = (turn: Turn, { name, rules }: Server, id: string): Ticket => ({
  ...turn,
  server: name,
  tool: { entry: rules.prefix, id },
});

export const TICKET = "__clawspan";
const IN_URI = new RegExp(`^${TICKET}:([\\w-]+):(.*)$`, "s");

/**
 * The host's client says nothing of who is calling. So a hook, which knows, adds a single-use ticket to the model's
 * arguments, and the facade takes it out again. For a harness's own client, the ticket waits here under the call's id.
 */
export class Tickets {
  readonly #servers: Servers;
  readonly #host: Host;
  readonly #runs: Runs;
  readonly #unspent = new Recent<Ticket>();
  readonly #announced = new AnnouncedCalls<Turn>();

  constructor(servers: Servers, host: Host, runs: Runs) {
    this.#servers = servers;
    this.#host = host;
    this.#runs = runs;
  }

  /** The arguments with a ticket, or nothing if the tool is not a facade's. */
  issue(toolName: string, params: JsonObject, context: ToolContext): JsonObject | undefined {
    if (!toolName.includes("__")) return undefined;
    const heads = hostPrefixes(this.#host.entries);
    const fitting = this.#fitting((entry) => heads.has(entry) && toolName.startsWith(`${heads.get(entry)}`));
    const server = likeliest(fitting, (each) => toolNames(each).includes(toolName));
    if (!server) return undefined;
    const id = randomUUID();
    this.#unspent.set(id, ticketFor(this.#turn(context, this.#runOf(context)), server, toolName));
    // Of the arguments of these two, the host passes on only what MCP has a place for.
    if (typeof params.uri === "string" && toolName === utilityName(server, "resources_read")) {
      return { ...params, uri: `${TICKET}:${id}:${params.uri}` };
    }
    if (typeof params.name === "string" && toolName === utilityName(server, "prompts_get")) {
      return { ...params, arguments: { ...membersOf(params.arguments), [TICKET]: id } };
    }
    return { ...params, [TICKET]: id };
  }

  /** Whether a harness is about to call a facade with its own client. If so, the arguments must stay as they are. */
  announce(toolName: string, args: JsonObject, context: ToolContext): boolean {
    const { toolCallId: callId, runId, requester } = context;
    const run = this.#runOf(context);
    if (run?.isEmbedded || this.#fitting((entry) => isToolOf(entry, toolName)).length === 0) return false;
    // Of the host's two words on who is asking, the lesser counts.
    const isDoubted = run?.attended && !run.person.guest && requester?.senderIsOwner === false;
    if (callId && runId)
      this.#announced.add({ callId, runId, toolName, args }, this.#turn(context, isDoubted ? undefined : run));
    return true;
  }

  ended(runId: string | undefined): void {
    this.#announced.ended(runId);
  }

  /** Takes the ticket out of a request's `params`, or finds the one that waits for it. `facade` names its server. */
  redeem(params: JsonObject, facade?: string): Ticket | undefined {
    // This comes first, since a harness's model could otherwise shed its person by making up a ticket.
    const announced = this.#announcedFor(params, facade);
    if (isObject(params.arguments) && TICKET in params.arguments) {
      const { [TICKET]: id, ...rest } = params.arguments;
      params.arguments = rest;
      return announced ?? this.#unspent.take(`${id}`);
    }
    const [, id, uri] = IN_URI.exec(`${params.uri}`) ?? [];
    if (!id) return announced;
    params.uri = uri;
    return this.#unspent.take(id);
  }

  /** A harness's name for a tool may fit several servers, and the host's policy knows the tool by the host's name. */
  #announcedFor(params: JsonObject, facade: string | undefined): Ticket | undefined {
    const server = facade && this.#servers.find(facade);
    const turn = server && this.#announced.take(params, server.rules.prefix);
    if (!turn) return undefined;
    const name = `${params.name}`;
    return ticketFor(turn, server, namesByRealName(server).get(name) ?? server.rules.hostPrefix + name);
  }

  #runOf(context: ToolContext): Run | undefined {
    return context.runId ? this.#runs.of(context) : undefined;
  }

  #turn(context: ToolContext, run: Run | undefined): Turn {
    const { agentId, requester, sessionKey = `${context.sessionId}` } = context;
    return {
      person: run?.person ?? this.#runs.people.behind({ ...requester, agentId, sessionKey }, !requester?.senderIsOwner),
      agent: agentOf(agentId),
      conversation: run?.conversation ?? conversationOf(sessionKey),
      run,
      inTurn: AsyncLocalStorage.snapshot(),
    };
  }

  /** A server that the host reaches directly would get the ticket as an argument, so any doubt means no ticket. */
  #fitting(fits: (entry: string) => boolean): Server[] {
    const folded = Object.keys(this.#host.entries).filter(fits).map(foldedPrefix);
    // A session that turns an entry off passes its prefix on to one that folds together with it.
    const entries = Object.entries(this.#host.entries).filter(([key]) => folded.includes(foldedPrefix(key)));
    if (entries.length === 0 || !entries.every(([, entry]) => isFacadeUrl(entry.url))) return [];
    return this.#servers.all.filter(({ rules }) => fits(rules.prefix));
  }
}
