import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Caller } from "../caller.ts";
import type { Session } from "../session.ts";
import type { Connection } from "./connection.ts";
import type { Subscription } from "./subscriptions.ts";

interface Use {
  /** By server name, the connection that the session last called. */
  connections: Map<string, Connection>;
  /** They outlive the connections that serve them. */
  subscriptions: Set<Subscription>;
}

/** Which session has called which connection, and so sees its catalog and loses its state. */
export class Usage {
  readonly #bySession = new WeakMap<Session, Use>();
  readonly #users = new Map<Connection, Set<Session>>();

  latestOf(session: Session): ReadonlyMap<string, Connection> {
    return this.#of(session).connections;
  }

  add(connection: Connection, caller: Caller): void {
    const { session } = caller;
    const { name } = connection.server;
    const { connections, subscriptions } = this.#of(session);
    connection.calledBy(caller);
    if (session.ended || connection.retired || connections.get(name) === connection) return;
    this.#users.set(connection, (this.#users.get(connection) ?? new Set<Session>()).add(session));
    connections.set(name, connection);
    this.#showCatalog(connection, [session]);
    for (const each of subscriptions)
      if (each.server === name) this.subscribe(connection, session, each).catch(() => {});
  }

  async subscribe(connection: Connection, session: Session, subscription: Subscription): Promise<void> {
    const { subscriptions } = this.#of(session);
    if (subscriptions.size >= LIMITS.subscriptions) {
      throw new Fault("limit", `a session may subscribe to ${LIMITS.subscriptions} resources.`);
    }
    await connection.subscriptions.add(
      subscription,
      await connection.started,
      connection.server.config.requestTimeoutMs,
    );
    subscriptions.add(subscription);
  }

  unsubscribe(session: Session, subscription: Subscription): void {
    this.#of(session).subscriptions.delete(subscription);
    for (const connection of this.#users.keys()) connection.subscriptions.remove(subscription);
  }

  listed(connection: Connection): void {
    this.#showCatalog(connection, this.#latestUsers(connection));
  }

  retired(connection: Connection): void {
    const { name } = connection.server;
    const latest = this.#latestUsers(connection);
    for (const session of this.#users.get(connection) ?? [])
      if (connection.source?.stateful) session.noteLostState(name);
    for (const session of latest) this.#of(session).connections.delete(name);
    this.#users.delete(connection);
    this.#showCatalog(connection, latest);
  }

  ended(session: Session): void {
    for (const subscription of this.#of(session).subscriptions) {
      this.unsubscribe(session, subscription);
      subscription.onDoubt();
    }
    for (const users of this.#users.values()) users.delete(session);
  }

  #of(session: Session): Use {
    return this.#bySession.getOrInsertComputed(session, () => ({ connections: new Map(), subscriptions: new Set() }));
  }

  #latestUsers(connection: Connection): Session[] {
    const isLatest = (session: Session): boolean => this.latestOf(session).get(connection.server.name) === connection;
    return [...(this.#users.get(connection) ?? [])].filter(isLatest);
  }

  #showCatalog({ server, terms, catalog, retired }: Connection, sessions: Session[]): void {
    server.catalog.changing(sessions, () => {
      for (const session of sessions) {
        // A session that several senders share must not show one of theirs.
        const shown = !retired && (!server.perSender || terms.sender === session.sender);
        session.setOwnCatalog(server.name, shown ? catalog : undefined);
      }
    });
  }
}
