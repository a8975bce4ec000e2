import { Fault } from "../errors.ts";
import { Connection, type ConnectionEvents, EVERYONE } from "./connection.ts";
import type { Server } from "./server.ts";
import type { Caller, Session } from "./session.ts";

function ownerOf(server: Server, { session, sender, agent }: Caller): string {
  const { sharing } = server.config;
  if (sharing === "shared") return EVERYONE;
  if (sharing === "sender" && sender !== undefined) return `sender ${sender}`;
  if (sharing === "agent" && agent !== undefined) return `agent ${agent}`;
  return session.id;
}

/** Who is connected to what, within `maxConcurrentServers`. */
export class Pool {
  limit = 0;
  /** The connections that take calls, by owner. A server's spare is under `undefined`. */
  readonly #open = new Map<Server, Map<string | undefined, Connection>>();
  /** Those, and the ones on their way out. */
  readonly #all = new Set<Connection>();
  /** Discoveries that wait for a place. */
  #waiting: (() => void)[] = [];

  readonly #events: ConnectionEvents = {
    retired: (connection) => {
      const owners = this.#open.get(connection.server);
      if (owners?.get(connection.owner) === connection) owners.delete(connection.owner);
      if (owners?.size === 0) this.#open.delete(connection.server);
    },
    idle: (connection) => {
      if (connection.expendable) this.#wake();
    },
    gone: (connection) => {
      this.#all.delete(connection);
      this.#wake();
    },
  };

  connectionsOf(server: Server): Connection[] {
    return [...(this.#open.get(server)?.values() ?? [])];
  }

  /** The caller's connection to a server, which may only be starting. */
  acquire(server: Server, caller: Caller): Connection {
    const owner = ownerOf(server, caller);
    const owners = this.#open.get(server);
    const existing = owners?.get(owner) ?? owners?.get(EVERYONE);
    if (existing) return existing;
    const connection = this.spare(server, owner);
    this.#assign(connection, owner);
    connection.started.then(
      (source) => source.stateful || this.#share(connection),
      () => {},
    );
    return connection;
  }

  /** The connection that nobody has claimed yet, opened if need be. */
  spare(server: Server, futureOwner?: string): Connection {
    const existing = this.#open.get(server)?.get(undefined);
    if (existing) return existing;
    const evicted = this.#makeRoom(server, (connection) => connection.expendable);
    if (!evicted) {
      const names = [...this.#byName().keys()].join(", ");
      throw new Fault(
        "limit",
        `it cannot start, because "maxConcurrentServers" is ${this.limit} and these are in use: ${names}. ` +
          'Raise the option, disconnect one of them, or give them an "idleTimeoutMs".',
      );
    }
    // A server may lock its files, so a replacement waits until the one before it has gone.
    const replaced = [...this.#all].filter(
      (old) => old.server.name === server.name && (old.owner === undefined || old.owner === futureOwner),
    );
    const after = Promise.all([...evicted, ...replaced].map((old) => old.closing));
    const connection = new Connection(server, after, this.#events);
    this.#all.add(connection);
    this.#assign(connection, undefined);
    return connection;
  }

  /** Like `spare`, but it waits for a place where a call would be refused or push a discovery aside. */
  async spareWhenFree(server: Server): Promise<Connection | undefined> {
    while (!server.retired) {
      const common = this.#open.get(server)?.get(EVERYONE);
      if (common) return common;
      const evicted = this.#makeRoom(server, (connection) => connection.expendable && !connection.busy);
      if (evicted?.length === 0) return this.spare(server);
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    return undefined;
  }

  async endSession(session: Session): Promise<void> {
    const owned = this.#all.values().filter((connection) => {
      connection.users.delete(session);
      return connection.owner === session.id;
    });
    await Promise.all(owned.map((connection) => connection.close()));
  }

  /** Ends the connections to one server, or all, without waiting for their calls. Resolves to how many there were. */
  async close(server?: string): Promise<number> {
    const ending = [...this.#all].filter((connection) => server === undefined || connection.server.name === server);
    this.#wake();
    await Promise.all(ending.map((connection) => connection.close()));
    return ending.length;
  }

  #assign(connection: Connection, owner: string | undefined): void {
    const owners = this.#open.get(connection.server) ?? new Map<string | undefined, Connection>();
    if (owners.get(connection.owner) === connection) owners.delete(connection.owner);
    connection.owner = owner;
    this.#open.set(connection.server, owners.set(owner, connection));
  }

  /** A remote server without sessions needs just one connection. */
  #share(connection: Connection): void {
    const owners = this.#open.get(connection.server);
    if (connection.owner === EVERYONE || owners?.get(connection.owner) !== connection) return;
    if (owners.has(EVERYONE)) connection.retire();
    else this.#assign(connection, EVERYONE);
  }

  #byName(): Map<string, Connection[]> {
    return Map.groupBy(this.#all, (connection) => connection.server.name);
  }

  /** Frees a place for a server. Returns the connections that are closing for it, or nothing if there is no place. */
  #makeRoom(server: Server, canClose: (connection: Connection) => boolean): Connection[] | undefined {
    const live = this.#byName();
    if (live.has(server.name) || live.size < this.limit) return [];
    const cost = (group: Connection[]): number => (group.every((each) => each.closing) ? 0 : group[0]?.busy ? 2 : 1);
    const needed = live.size - this.limit + 1;
    const groups = [...live.values()]
      .filter((group) => group.every((connection) => connection.closing || canClose(connection)))
      .sort((a, b) => cost(a) - cost(b))
      .slice(0, needed);
    if (groups.length < needed) return undefined;
    for (const connection of groups.flat()) void connection.close();
    return groups.flat();
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
