import type { Entry, ServerConfig } from "../config/entry.ts";
import type { Config, ConfigLoader } from "../config/loader.ts";
import { Fault, messageOf } from "../errors.ts";
import { digest } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Log, LogSink } from "../log.ts";
import { Quota } from "../quota.ts";
import { Journal } from "../store/journal.ts";
import { Store } from "../store/store.ts";
import { didYouMean } from "../suggest.ts";
import { settlesWithin } from "../time.ts";
import { Accounts } from "./accounts.ts";
import { EVERYONE } from "./connection.ts";
import { Desk } from "./desk.ts";
import { Discovery } from "./discovery.ts";
import { distinctPrefixes, SEPARATOR, safePrefix } from "./names.ts";
import type { Rules } from "./offer.ts";
import { type Scope, touches } from "./policy.ts";
import { Pool } from "./pool.ts";
import { Server } from "./server.ts";
import { Session, type TokenHolder } from "./session.ts";
import { type ServerStatus, statusOf } from "./status.ts";

/** The catalog, the pool and the sessions, kept in step with the config. */
export class Hub {
  readonly pool = new Pool();
  readonly loader: ConfigLoader;
  readonly store: Store;
  readonly journal: Journal;
  readonly accounts: Accounts;
  readonly desk = new Desk();
  readonly log: Log;
  /** Where a face serves the hub's web pages, with no slash at the end, and whether other machines reach it there. */
  site?: () => { url: string; isPublic: boolean };
  readonly callsInFlight = new Quota(LIMITS.callsInFlight);
  /** Where a face lists the servers in its host's config, brings that up to date. Tells how some prefixes have fared. */
  publish?: (prefixes: string[]) => Promise<{ entries: string[]; refused: string[]; unwritten?: string }>;
  /** Called after each reload. */
  readonly onReload = new Set<() => void>();
  config: Config;
  /** The usable servers, by name. */
  servers: Server[] = [];
  /** By server name, for every entry of the config. */
  prefixes = new Map<string, string>();

  #byName = new Map<string, Server>();
  #namesByPrefix = new Map<string, string>();
  readonly #discoveries = new Map<Server, Discovery>();
  readonly #sessions = new Set<Session>();
  readonly #sessionQuota = new Quota(LIMITS.sessions);
  /** By session, the way to give its place back. */
  readonly #places = new WeakMap<Session, () => void>();
  readonly #standing = new Map<string, Session>();
  #reloading = Promise.resolve();
  #watcher?: NodeJS.Timeout;
  #poller?: NodeJS.Timeout;
  #closed = false;

  static async open(loader: ConfigLoader, sink: LogSink): Promise<Hub> {
    return new Hub(loader, await loader.load(), await Store.open(loader.paths.home), sink);
  }

  private constructor(loader: ConfigLoader, config: Config, store: Store, sink: LogSink) {
    this.loader = loader;
    this.config = config;
    this.store = store;
    store.warn = (message) => sink.warn(message);
    this.journal = new Journal(this.store);
    this.accounts = new Accounts(this.store, () => loader.variable("CLAWSPAN_KEY"));
    this.log = {
      debug: (message) => this.config.debug && sink.info(message),
      info: (message) => sink.info(message),
      warn: (message) => sink.warn(message),
    };
    this.#apply(config);
  }

  /** What is wrong with the config, a line each. */
  get complaints(): string[] {
    const { errors, entries, warnings } = this.config;
    return [...errors, ...entries.flatMap((entry) => entry.problem ?? []), ...warnings];
  }

  /** For a hub that stays up: finds missing catalogs now, and from here on follows the config and the servers. */
  stayCurrent(): void {
    for (const complaint of this.complaints) this.log.warn(complaint);
    this.#watcher = setInterval(() => this.reload().then(() => this.#noticeSignIns()), LIMITS.configPollMs).unref();
    this.#schedule();
  }

  /** Takes up any change in the config's files. */
  reload(): Promise<void> {
    this.#reloading = this.#reloading
      .then(async () => {
        if (!this.loader.changed()) return;
        const config = await this.loader.load();
        if (this.#closed) return;
        const { toolDiscoveryInterval } = this.config;
        const known = new Set(this.complaints);
        this.#apply(config);
        for (const complaint of this.complaints) if (!known.has(complaint)) this.log.warn(complaint);
        if (config.toolDiscoveryInterval !== toolDiscoveryInterval) this.#schedule();
        void this.discover(this.servers);
        for (const listener of this.onReload) listener();
      })
      .catch((error) => this.log.warn(`The config could not be reloaded: ${messageOf(error)}`));
    return this.#reloading;
  }

  /** Whether a token's scope can allow anything of a server. */
  reaches(scope: Scope | undefined, name: string): boolean {
    if (!scope) return true;
    const rules = this.#byName.get(name)?.rules;
    return (
      !!rules &&
      (rules.gateway || [rules.prefix, safePrefix(rules.prefix)].some((head) => touches(scope, head + SEPARATOR)))
    );
  }

  server(name: string, scope?: Scope): Server {
    const server = this.#byName.get(name);
    if (server && this.reaches(scope, name)) return server;
    if (scope) throw new Fault("not-found", `There is no server "${name}".`);
    const entry = this.config.entries.find((each) => each.name === name);
    if (entry?.problem) throw new Fault("usage", `Server "${name}" is off. ${entry.problem}`);
    if (entry) throw new Fault("not-found", `Server "${name}" is turned off in the config.`);
    throw new Fault("not-found", `There is no server "${name}".${didYouMean(name, this.prefixes.keys())}`);
  }

  /** What a server's tool names begin with, which is also its key in `mcp.servers`. */
  prefixOf(name: string): string {
    return this.prefixes.get(name) ?? name;
  }

  /** The server of a prefixed name, exposed or real. */
  serverOf(name: string, scope?: Scope): Server {
    const [head = ""] = name.split(SEPARATOR, 1);
    if (head === name) {
      const [, server = "", tool] = /^([^.:/]+)[.:/](.+)$/.exec(name) ?? [];
      const full =
        this.prefixes.has(server) && this.reaches(scope, server)
          ? `${this.prefixes.get(server)}__${tool}`
          : `server__${name}`;
      throw new Fault("not-found", `"${name}" is not a full name. Write it as ${full}.`);
    }
    const byRealPrefix = (): string | undefined =>
      this.prefixes.entries().find(([, prefix]) => name.startsWith(prefix + SEPARATOR))?.[0];
    return this.server(this.#namesByPrefix.get(head) ?? byRealPrefix() ?? head, scope);
  }

  /** Reads the lists of a session's sender, at each server where they have an account and none are stored. */
  async discoverFor({ sender }: Session, servers: Server[]): Promise<void> {
    if (sender === undefined) return;
    const missing = servers.filter((server) => server.lacksCatalogOf(sender));
    const visits = missing.map((server) => this.visit(server, sender).catch(() => {}));
    if (visits.length > 0) await settlesWithin(Promise.all(visits), LIMITS.discoveryWaitMs);
  }

  /** Waits for missing catalogs as long as a list may, or with `patient`, until each is found or has failed. */
  async discover(servers: Server[], patient = false): Promise<void> {
    const missing = servers.flatMap((server) => (server.catalog ? [] : (this.#discoveries.get(server) ?? [])));
    await Promise.all(
      missing.map((discovery) => discovery.settle().then(() => (patient ? discovery.running : undefined))),
    );
  }

  status(sender?: string): ServerStatus[] {
    return this.config.entries.map((entry) => this.statusOf(entry, sender));
  }

  /** Takes an entry of the config, or a server. */
  statusOf(entry: Pick<Entry, "name" | "problem">, sender?: string): ServerStatus {
    const server = this.#byName.get(entry.name);
    return statusOf(entry, server, server ? this.pool.connectionsOf(server) : [], sender);
  }

  /** Starts a server ahead of its first call, and reads its catalog afresh. */
  async connect(name: string): Promise<void> {
    const server = this.server(name);
    server.worked();
    try {
      const common = this.pool.connectionsOf(server).find((connection) => connection.owner === EVERYONE);
      const connection = common ?? this.pool.spare(server);
      connection.kept = true;
      await connection.hold(() => (connection.catalog ? connection.readCatalog() : connection.listed));
    } catch (error) {
      throw server.blame(error);
    }
  }

  /** Resolves to the number of connections that it ended. */
  disconnect(name: string): Promise<number> {
    return this.pool.close(this.server(name).name);
  }

  /** Connects as one account for a moment, to read the catalog or to hear what sign-in the server wants. */
  async visit(server: Server, sender: string | undefined): Promise<void> {
    const session = this.openSession({ token: "visit", sender });
    try {
      const connection = server.perSender ? this.pool.acquire(server, { session, sender }) : this.pool.spare(server);
      await connection.hold(() => (connection.catalog ? connection.readCatalog() : connection.listed));
    } finally {
      await this.endSession(session);
    }
  }

  openSession(holder: TokenHolder): Session {
    const { token } = holder;
    if (!this.#sessionQuota.hasRoomFor(token)) {
      throw new Fault(
        "limit",
        `${this.#sessionQuota.heldBy(token)} sessions are open under this token, which is its share.`,
      );
    }
    const session = new Session(holder);
    this.#sessions.add(session);
    this.#places.set(session, this.#sessionQuota.take(token));
    return session;
  }

  /** The session of all that is sent without one under a token. It lasts as long as the hub. */
  standingSession(holder: TokenHolder): Session {
    const session = this.#standing.get(holder.token) ?? this.openSession(holder);
    this.#standing.set(holder.token, session);
    return session;
  }

  async endStandingSession(token: string): Promise<void> {
    const session = this.#standing.get(token);
    this.#standing.delete(token);
    if (session) await this.endSession(session);
  }

  endSession(session: Session): Promise<void> {
    session.ended = true;
    session.listeners.clear();
    this.#sessions.delete(session);
    this.#places.get(session)?.();
    return this.pool.endSession(session);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#watcher);
    clearInterval(this.#poller);
    for (const session of this.#sessions) session.ended = true;
    for (const server of this.servers) this.#retire(server);
    this.accounts.close();
    await this.pool.close();
    this.journal.flush();
    await this.store.close();
  }

  /** Another process may have signed in. */
  #noticeSignIns(): void {
    for (const [server, discovery] of this.#discoveries) {
      const stamp = server.signedOut && this.accounts.stamp(server);
      if (!server.signedOut || stamp === server.signedOut.stamp) continue;
      server.signedOut = { stamp };
      discovery.run();
    }
  }

  #schedule(): void {
    void this.discover(this.servers);
    clearInterval(this.#poller);
    const poll = (): void => {
      for (const discovery of this.#discoveries.values()) discovery.poll();
    };
    const interval = this.config.toolDiscoveryInterval;
    if (interval > 0) this.#poller = setInterval(poll, interval).unref();
  }

  #apply(config: Config): void {
    const remodelled = config.toolMode !== this.config.toolMode;
    this.config = config;
    this.pool.limit = config.maxConcurrentServers;
    this.prefixes = distinctPrefixes(config.entries);
    this.#namesByPrefix = new Map(this.prefixes.entries().map(([name, prefix]) => [safePrefix(prefix), name]));
    const before = this.#byName;
    const changed = new Set<string>();
    this.servers = config.entries.flatMap(({ name, config: options }) => {
      if (!options) return [];
      const rules: Rules = {
        prefix: this.prefixOf(name),
        toolFilter: options.toolFilter,
        approval: options.approval,
        deny: config.deny,
        gateway: options.target.transport === "gateway",
      };
      const old = before.get(name);
      const server = this.#carryOver(old, options, rules);
      if (remodelled || server !== old || digest(rules) !== digest(old.rules)) changed.add(name);
      const retimed = options.idleTimeoutMs !== server.config.idleTimeoutMs;
      server.reconfigure(options, rules);
      if (retimed) for (const connection of this.pool.connectionsOf(server)) connection.restartIdleClock();
      return server;
    });
    this.#byName = new Map(this.servers.map((server) => [server.name, server]));
    for (const [name, old] of before) {
      if (this.#byName.get(name) === old) continue;
      changed.add(name);
      this.#retire(old);
    }
    for (const session of this.#sessions) {
      for (const name of changed) session.announce(name, ["tools", "prompts", "resources"]);
    }
  }

  /** Connections outlive any edit but one to what is run or reached, to who shares it, or to what it is offered. */
  #carryOver(old: Server | undefined, config: ServerConfig, rules: Rules): Server {
    const identity = ({ target, sharing, roots, sampling }: ServerConfig): string =>
      digest([target, sharing, roots, sampling === "deny"]);
    if (old && identity(old.config) === identity(config)) {
      // The edit may be the cure, such as a longer time to start.
      if (!old.catalog && digest(old.config) !== digest(config))
        queueMicrotask(() => this.#discoveries.get(old)?.run());
      return old;
    }
    const context = {
      store: this.store,
      journal: this.journal,
      accounts: this.accounts,
      sessions: this.#sessions,
      log: this.log,
      configFile: this.loader.paths.config,
    };
    const server = new Server(config, rules, context);
    this.#discoveries.set(server, new Discovery(server, this.pool));
    return server;
  }

  #retire(server: Server): void {
    server.retired = true;
    this.#discoveries.get(server)?.stop();
    this.#discoveries.delete(server);
    for (const connection of this.pool.connectionsOf(server)) {
      if (connection.owner === undefined) void connection.close();
      else connection.retire();
    }
  }
}
