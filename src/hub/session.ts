import { randomUUID } from "node:crypto";
import type { Progress } from "@modelcontextprotocol/client";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { InputRequest } from "../protocol.ts";
import { Recent } from "../recent.ts";
import type { Topic } from "../sources/catalog.ts";
import type { Connection } from "./connection.ts";
import type { Audience } from "./fit/tool.ts";
import type { Scope } from "./policy.ts";

/** Hears what a server says outside any call. */
export type SessionListener = (server: string, method: string, params?: JsonObject) => void;

/** Who opens a session. */
export interface TokenHolder {
  /** Names the token, or the face that has none. It is not the secret. */
  token: string;
  /** Set where all that is sent under it is one sender's. */
  sender?: string;
  /** What the token allows, if not everything. */
  scope?: Scope;
}

/** One conversation with the hub: an MCP session, or everything that is sent without one under one token. */
export class Session {
  readonly id = randomUUID();
  readonly token: string;
  /** Whose lists it is shown, where each sender has their own account. */
  readonly sender?: string;
  readonly scope?: Scope;
  /** By server name, the connection that this session last called. */
  readonly connections = new Map<string, Connection>();
  /** Servers that lost their state since this session last heard from them. */
  readonly lost = new Set<string>();
  /** By URI, the server whose result mentioned a resource. */
  readonly resourceLinks = new Recent<string>(LIMITS.resourceLinks);
  readonly subscriptions = new Set<Subscription>();
  readonly listeners = new Set<SessionListener>();
  /** Set where the client can be asked between calls. */
  ask?: Caller["ask"];
  ended = false;

  constructor({ token, sender, scope }: TokenHolder) {
    this.token = token;
    this.sender = sender;
    this.scope = scope;
  }

  notify(server: string, method: string, params?: JsonObject): void {
    for (const listener of this.listeners) listener(server, method, params);
  }

  announce(server: string, topics: Iterable<Topic>): void {
    for (const topic of topics) this.notify(server, `notifications/${topic}/list_changed`);
  }
}

/** A caller's interest in one resource. It outlives the connections that serve it. */
export interface Subscription {
  server: string;
  /** As its server knows it. */
  uri: string;
  onUpdate(uri: string): void;
}

export interface Question extends InputRequest {
  server: string;
  /** Fires when the answer is no longer wanted. */
  signal: AbortSignal;
  /** A 2026 server's name for it. */
  key?: string;
}

/** What a caller can be asked, in the words of MCP's client capabilities. */
export interface Abilities {
  elicitation?: { form?: object; url?: object };
  sampling?: object;
  roots?: object;
}

/** Who is making one call, and where to send what the server says meanwhile. */
export interface Caller {
  session: Session;
  /** Where a face cannot tell these, the call stays within its session. */
  sender?: string;
  agent?: string;
  /** A person who is not the owner. They answer a server's questions, but approvals go to the owner. */
  guest?: boolean;
  signal?: AbortSignal;
  can?: Abilities;
  /** Resolves to nothing if the question could not be delivered after all. */
  ask?(question: Question): Promise<JsonObject | undefined>;
  /** A model that the face lends to servers, for a caller that does not sample by itself. */
  model?: Model;
  /** For a caller that has only words, and needs the tool's schema to tell a number from text. */
  argumentsFor?(inputSchema: unknown): JsonObject;
  /** Set where a result goes on to a model or a strict client, and is repaired for them. */
  audience?: Audience;
  logLevel?: string;
  onLog?(params: JsonObject): void;
  onProgress?(progress: Progress): void;
  onTask?(statusMessage: string | undefined): void;
}

/** Both take the parameters of `sampling/createMessage`. */
export interface Model {
  /** Throws an `RpcError` that names what the model cannot do. It runs before anyone is asked. */
  check(params: JsonObject): void;
  complete(params: JsonObject, signal: AbortSignal): Promise<JsonObject>;
}

/** Whose share of the hub's limits a call uses. */
export function accountableFor({ sender, agent, session }: Caller): string {
  return sender ?? agent ?? session.token;
}
