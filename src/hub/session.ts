import { randomUUID } from "node:crypto";
import type { JsonObject } from "../json-values.ts";
import { LIMITS } from "../limits.ts";
import type { Catalog, Topic } from "../protocol/catalog.ts";
import type { InputRequest } from "../protocol/input-request.ts";
import { Recent } from "../recent.ts";
import type { Scope } from "./catalog/policy.ts";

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
  /** For a server with `agents`: the `owner` has it, `agents` name themselves with each call, and all others lack it. */
  role?: "owner" | "agents";
  /** The id of a token in the store. What waits in its name goes when it does. */
  tokenId?: string;
}

/** One conversation with the hub: an MCP session, or everything that is sent without one under one token. */
export class Session {
  readonly id = randomUUID();
  readonly holder: TokenHolder;
  /** By URI, the server whose result mentioned a resource. */
  readonly resourceLinks = new Recent<string>(LIMITS.resourceLinks);
  /** The servers whose Apps' tools it has called, and those whose Apps it has read, the latest last. */
  readonly apps = { called: new Set<string>(), read: new Set<string>() };
  readonly #listeners = new Set<SessionListener>();
  /** By server name, what the connection that this session last called offers. */
  readonly #catalogs = new Map<string, Catalog>();
  /** Servers that lost their state since this session last heard from them. */
  readonly #lost = new Set<string>();
  #ask?: Ask;
  #ended = false;
  #person?: { sender?: string; key: string };

  constructor(holder: TokenHolder) {
    this.holder = holder;
  }

  /** Whose lists it is shown, where each sender has their own account. */
  get sender(): string | undefined {
    return this.holder.sender;
  }

  get scope(): Scope | undefined {
    return this.holder.scope;
  }

  get ended(): boolean {
    return this.#ended;
  }

  /** Set where the client can be asked between calls. */
  get ask(): Ask | undefined {
    return this.#ask;
  }

  /** Names one sender in this session. Every call needs it as a key, so the latest is kept. */
  personOf(sender: string | undefined): string {
    if (!this.#person || this.#person.sender !== sender) this.#person = { sender, key: `${this.id} ${sender}` };
    return this.#person.key;
  }

  askThrough(ask: Ask): void {
    this.#ask = ask;
  }

  ownCatalog(server: string): Catalog | undefined {
    return this.#catalogs.get(server);
  }

  setOwnCatalog(server: string, catalog: Catalog | undefined): void {
    if (catalog) this.#catalogs.set(server, catalog);
    else this.#catalogs.delete(server);
  }

  noteLostState(server: string): void {
    this.#lost.add(server);
  }

  hasLostState(server: string): boolean {
    return this.#lost.has(server);
  }

  /** True once after each loss. */
  takeLostState(server: string): boolean {
    return this.#lost.delete(server);
  }

  /** Returns the way to stop. */
  listen(listener: SessionListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  end(): void {
    this.#ended = true;
    this.#listeners.clear();
  }

  notify(server: string, method: string, params?: JsonObject): void {
    for (const listener of this.#listeners) listener(server, method, params);
  }

  announce(server: string, topics: Iterable<Topic>): void {
    for (const topic of topics) this.notify(server, `notifications/${topic}/list_changed`);
  }
}

export type Question = InputRequest & {
  server: string;
  /** Fires when the answer is no longer wanted. */
  signal: AbortSignal;
  /** A 2026 server's name for it. */
  key?: string;
};

/** Resolves to nothing if the question could not be delivered after all. */
export type Ask = (question: Question) => Promise<JsonObject | undefined>;
