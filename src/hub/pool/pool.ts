import { addAbortListener } from "node:events";
import { join } from "node:path";
import { Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { accountableFor, type Caller } from "../caller.ts";
import type { Server } from "../catalog/server.ts";
import type { ServerChanges } from "../catalog/servers.ts";
import type { Session } from "../session.ts";
import { lendsRoots } from "./capabilities.ts";
import { type Claim, Connection, type ConnectionContext, EVERYONE, type Terms } from "./connection.ts";
import { Places } from "./places.ts";
import { QuietSweep } from "./quiet-sweep.ts";
import { Running } from "./running.ts";
import { Usage } from "./usage.ts";
import { WriteQueue } from "./write-queue.ts";

interface Waiter {
  server: Server;
  /** Given where a caller waits for the work, until this tells that they no longer do. */
  wanted?: AbortSignal;
  wake?(): void;
}

/** Whether a quiet server makes way. It also does for one whose tools are not known, since nobody can call that. */
const isPressing = ({ server: { catalog, health }, wanted }: Waiter): boolean =>
  wanted !== undefined || (!catalog.common && !health.error);

/** Undefined where each session has its own. */
function sharedOwnerOf(server: Server, { sender, agent }: Pick<Caller, "sender" | "agent">): string | undefined {
  const { sharing } = server.config;
  if (sharing === "shared") return EVERYONE;
  if (sharing === "sender" && sender !== undefined) return `sender ${sender}`;
  return sharing === "agent" && agent !== undefined ? `agent ${agent}` : undefined;
}

function termsOf(server: Server, caller: Caller): Terms | undefined {
  const rootsOf = lendsRoots(server, caller) ? caller.session : undefined;
  if (!server.perSender) return rootsOf && { rootsOf };
  if (caller.sender !== undefined) return { sender: caller.sender, rootsOf };
  throw new Fault("denied", "each sender has their own account there, and this request has no known sender.");
}

/** Who is connected to what, within `maxConcurrentServers`. */
export class Pool {
  readonly usage = new Usage();
  readonly running: Running;
  readonly #home: string;
  #closed = false;
  /** The connections that take calls, by owner. A server's spare is under `undefined`. */
  readonly #open = new Map<Server, Map<string | undefined, Connection>>();
  /** Those, and the ones on their way out. */
  readonly #all = new Set<Connection>();
  readonly #places = new Places(this.#all);
  readonly #sweep = new QuietSweep(this.#all, () => this.#wake());
  /** By server name, so that a process from before an edit takes turns with one from after it. */
  readonly #writeQueues = new Map<string, WriteQueue>();
  /** Discoveries that wait for a place, oldest first. */
  readonly #waiting = new Set<Waiter>();

  readonly #context: ConnectionContext;

  constructor(parts: Pick<ConnectionContext, "accounts" | "notes" | "hostsOf">, home: string) {
    this.#home = home;
    this.running = new Running(home);
    this.#context = {
      ...parts,
      listed: (connection) => this.usage.listed(connection),
      retired: (connection) => {
        this.#unlist(connection);
        this.usage.retired(connection);
      },
      idle: (connection) => {
        if (connection.expendable) this.#wake();
      },
      gone: (connection) => {
        this.#all.delete(connection);
        this.#wake();
      },
      siblingsOf: (connection) =>
        this.connectionsOf(connection.server).filter((each) => each !== connection && each.source),
    };
  }

  follow({ retired, edited }: ServerChanges, limit: number): void {
    this.#places.limit = limit;
    for (const connection of [...this.#all].filter(({ server }) => retired.includes(server))) {
      if (connection.claim) connection.retire();
      else void connection.close();
    }
    for (const [server, before] of edited) {
      if (before.idleTimeoutMs === server.config.idleTimeoutMs) continue;
      for (const connection of this.connectionsOf(server)) connection.restartIdleClock();
    }
  }

  connectionsOf(server: Server): Connection[] {
    return [...(this.#open.get(server)?.values() ?? [])];
  }

  /** Whether a caller has a connection to a server, or there is a spare for them. */
  isReadyFor(server: Server, who: Partial<Pick<Caller, "session" | "sender" | "agent">>): boolean {
    const owners = this.#open.get(server);
    return [undefined, sharedOwnerOf(server, who) ?? who.session?.id].some((owner) => owners?.has(owner));
  }

  /** How many servers can be connected at once beside those that callers need. */
  get sparePlaces(): number {
    return this.#places.spare;
  }

  /** Whether a server can start with nobody making way. */
  hasPlaceFor(server: Server): boolean {
    return this.#places.isFreeFor(server);
  }

  /**
   * The caller's connection to a server, which may only be starting. With a `session`, the one that goes on in that. With a
   * `protocol`, their second one, which speaks that.
   */
  acquire(server: Server, caller: Caller, { session, protocol }: Pick<Terms, "session" | "protocol"> = {}): Connection {
    server.health.checkRested(caller);
    const terms = session || protocol ? { ...termsOf(server, caller), session, protocol } : termsOf(server, caller);
    const holder = session ? `session ${session.id}` : (sharedOwnerOf(server, caller) ?? caller.session.id);
    const person = terms?.sender === undefined ? holder : `${holder} as ${terms.sender}`;
    const owner = protocol ? `${person} in ${protocol}` : person;
    const owners = this.#open.get(server);
    const common = owners?.get(EVERYONE);
    // A 2026 server asks for roots call by call.
    const existing = owners?.get(owner) ?? (!terms || (common?.source?.modern && !protocol) ? common : undefined);
    if (existing) return existing;
    const accountable = accountableFor(caller);
    // Nobody makes way for a server that is being given a rest.
    if (terms || !owners?.has(undefined)) server.health.checkRested();
    this.#places.makeShareFor(accountable);
    this.#places.makeWayFor(server, accountable);
    const connection = terms ? this.#start(server, terms) : this.spare(server);
    this.#list(connection, { owner, accountable, session: holder === caller.session.id ? caller.session : undefined });
    this.#places.count(connection, accountable);
    connection.started.then(
      (source) => source.stateful || terms || this.#share(connection),
      () => {},
    );
    return connection;
  }

  /** The connection that nobody has claimed yet, opened if need be. A shared process stands in for it. */
  spare(server: Server): Connection {
    const owners = this.#open.get(server);
    const local = server.config.target.transport === "stdio";
    const existing = owners?.get(undefined) ?? (local ? owners?.get(EVERYONE) : undefined);
    if (existing) return existing;
    const connection = this.#start(server, {});
    this.#list(connection);
    return connection;
  }

  /** One more connection, which no caller can claim. It ends when it is let go. */
  another(server: Server): Connection {
    return this.#start(server, {});
  }

  /** For the owner's own request: the connection that everyone uses, or else the spare. A quiet server makes way. */
  forOwner(server: Server): Connection {
    this.#places.makeWayFor(server);
    return this.#open.get(server)?.get(EVERYONE) ?? this.spare(server);
  }

  writeQueueOf({ name }: Server): WriteQueue {
    return this.#writeQueues.getOrInsertComputed(
      name,
      () => new WriteQueue(join(this.#home, "locks", `writes-${digest(name).slice(0, 32)}`)),
    );
  }

  #start(server: Server, terms: Terms): Connection {
    if (this.#closed || server.retired) throw new Fault("unreachable", "it was stopped before it had started.");
    server.health.checkRested();
    const evicted = this.#places.clearFor(server, (connection) => connection.expendable);
    if (!evicted) throw this.#places.refusal;
    // A guess must not be the copy that keeps a caller's own from working.
    const spare = this.#open.get(server)?.get(undefined);
    if (spare?.early && !server.copies.work) void spare.close();
    // A server may lock its files, so a replacement waits until the one before it has gone.
    const { target, sharing } = server.config;
    const replaced = [...this.#all].filter(
      (old) =>
        old.server.name === server.name &&
        target.transport === "stdio" &&
        (old.closing || (sharing === "shared" && old.retired)),
    );
    const after = Promise.all([...evicted, ...replaced].map((old) => old.gone));
    const connection = new Connection(server, terms, after, this.#context);
    this.#all.add(connection);
    if (target.transport === "stdio") void connection.gone.then(this.running.add(server));
    this.#sweep.start();
    return connection;
  }

  /**
   * Runs `work` on the common connection or the spare. It waits for a place where a call would be refused or push a discovery
   * aside. `work` begins before the next in line is woken, and keeps the place only if it holds the connection at once.
   */
  async whenFree(server: Server, work: (connection: Connection) => unknown, wanted?: AbortSignal): Promise<unknown> {
    const waiter: Waiter = { server, wanted };
    using _ = wanted && addAbortListener(wanted, () => waiter.wake?.());
    this.#waiting.add(waiter);
    try {
      while (!server.retired && !wanted?.aborted) {
        const common = this.#open.get(server)?.get(EVERYONE);
        if (common) return work(common);
        if (isPressing(waiter)) this.#places.makeWayFor(server);
        const evicted = this.#places.clearFor(server, (connection) => connection.expendable && !connection.busy);
        if (evicted?.length === 0) return work(this.spare(server));
        await new Promise<void>((resolve) => Object.assign(waiter, { wake: resolve }));
      }
      return undefined;
    } finally {
      this.#waiting.delete(waiter);
      this.#wake();
    }
  }

  async endSession(session: Session): Promise<void> {
    this.usage.ended(session);
    const owned = this.#all.values().filter(({ claim }) => claim?.session === session);
    await Promise.all(owned.map((connection) => connection.release()));
  }

  /** Ends every connection, and opens no more. */
  async shutDown(): Promise<void> {
    this.#closed = true;
    this.#sweep.stop();
    await this.close();
  }

  /** Ends the connections to one server, or all, without waiting for their calls. Resolves to how many there were. */
  async close(server?: string, sender?: string): Promise<number> {
    const ending = [...this.#all].filter(
      (each) =>
        (server ?? each.server.name) === each.server.name && (sender ?? each.terms.sender) === each.terms.sender,
    );
    this.#wake();
    await Promise.all(ending.map((connection) => connection.close()));
    return ending.length;
  }

  #list(connection: Connection, claim?: Claim): void {
    this.#unlist(connection);
    if (claim) connection.claimFor(claim);
    const owners = this.#open.get(connection.server) ?? new Map<string | undefined, Connection>();
    this.#open.set(connection.server, owners.set(claim?.owner, connection));
  }

  #unlist(connection: Connection): void {
    const owners = this.#open.get(connection.server);
    if (owners?.get(connection.claim?.owner) === connection) owners.delete(connection.claim?.owner);
    if (owners?.size === 0) this.#open.delete(connection.server);
  }

  /** A remote server without sessions needs just one connection. */
  #share(connection: Connection): void {
    const owners = this.#open.get(connection.server);
    if (connection.claim?.owner === EVERYONE || owners?.get(connection.claim?.owner) !== connection) return;
    if (owners.has(EVERYONE)) return void connection.retire();
    this.#list(connection, { owner: EVERYONE, accountable: connection.claim?.accountable });
  }

  /** Hundreds may wait, and fare alike. So the first of each kind tries for a place, and wakes the next if it gets one. */
  #wake(): void {
    const woken = new Set<boolean>();
    for (const waiter of this.#waiting) {
      const { server, wake } = waiter;
      const needsNoPlace = server.retired || this.#open.has(server);
      const kind = isPressing(waiter);
      if (needsNoPlace || !woken.has(kind)) wake?.();
      if (!needsNoPlace) woken.add(kind);
    }
  }
}
