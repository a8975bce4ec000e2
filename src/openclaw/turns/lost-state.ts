import { randomUUID } from "node:crypto";
import type { Usage } from "../../hub/pool/usage.ts";
import type { Session } from "../../hub/session.ts";
import { Recent } from "../../recent.ts";
import type { Store } from "../../store/store.ts";

const NOTE = "conversations";

/** Where each sender has their own account, each has a session of their own in one conversation. */
const keyOf = (conversation: string, server: string, { sender }: Session): string =>
  [conversation, server, sender ?? []].flat().join(" ");

/**
 * A conversation outlasts its MCP sessions, which the host opens afresh after an upgrade or a restart. This has the
 * new session told that a server has lost what the old one left there.
 */
export class LostState {
  readonly #store: Store;
  readonly #usage: Usage;
  /** Stands for this hub's shared connections, which outlast a session. */
  readonly #id: string = randomUUID();
  /** By conversation and server, what its state ends with: a session, or a hub. */
  readonly #holders = new Recent<string>();

  constructor(store: Store, usage: Usage) {
    this.#store = store;
    this.#usage = usage;
    store.tryRead(() => {
      for (const [key, holder] of (store.note(NOTE) ?? []) as [string, string][]) this.#holders.set(key, holder);
    });
  }

  beforeCall(conversation: string, server: string, session: Session): void {
    const key = keyOf(conversation, server, session);
    const holder = this.#holders.get(key);
    if (holder === undefined || holder === session.id || holder === this.#id) return;
    this.#holders.delete(key);
    session.noteLostState(server);
  }

  afterCall(conversation: string, server: string, session: Session): void {
    const connection = this.#usage.latestOf(session).get(server);
    if (!connection?.source?.stateful) return;
    const [key, holder] = [keyOf(conversation, server, session), connection.claim?.session?.id ?? this.#id];
    const isNew = this.#holders.get(key) !== holder;
    this.#holders.set(key, holder);
    // At once, since a gateway that crashes does not close.
    if (isNew) this.#save();
  }

  close(): void {
    this.#save();
  }

  #save(): void {
    this.#store.saveNote(NOTE, [...this.#holders]);
  }
}
