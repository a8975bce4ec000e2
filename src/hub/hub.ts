import { Accounts } from "../auth/accounts.ts";
import { LiveConfig } from "../config/live-config.ts";
import type { ConfigLoader } from "../config/loader.ts";
import type { Log, LogSink } from "../log.ts";
import { Registry } from "../registry/registry.ts";
import type { HostGate } from "../sources/process/host-gate.ts";
import type { Cipher } from "../store/cipher.ts";
import { Journal } from "../store/journal.ts";
import { RowOwner } from "../store/owner.ts";
import { StoredSecrets } from "../store/secrets.ts";
import { Store } from "../store/store.ts";
import { Calls } from "./calls/calls.ts";
import { hostGateFor, retryWhenAllowed } from "./calls/host-approvals.ts";
import { Inbox } from "./calls/inbox.ts";
import { Incidents } from "./calls/incidents.ts";
import { Proposals } from "./calls/proposals.ts";
import { isRemoved } from "./calls/withdrawal.ts";
import type { Server } from "./catalog/server.ts";
import { Servers } from "./catalog/servers.ts";
import { explainChanges } from "./catalog/tool-changes.ts";
import { Discovery } from "./pool/discovery.ts";
import { EarlyStart } from "./pool/early-start.ts";
import { Pool } from "./pool/pool.ts";
import { Updates } from "./pool/updates.ts";
import { Sessions } from "./sessions.ts";
import { SignIns } from "./sign-ins.ts";
import { Site } from "./site.ts";
import { Watches } from "./watches/watches.ts";

/** Puts the parts of a hub together, and has them follow the config. Each part gets only those that it needs. */
export class Hub {
  readonly config: LiveConfig;
  readonly store: Store;
  readonly cipher: Cipher;
  readonly secrets: StoredSecrets;
  readonly log: Log;
  readonly journal: Journal;
  readonly site = new Site();
  readonly sessions: Sessions;
  readonly servers: Servers;
  readonly pool: Pool;
  readonly earlyStart: EarlyStart;
  readonly discovery: Discovery;
  readonly updates: Updates;
  readonly signIns: SignIns;
  readonly inbox: Inbox;
  readonly calls: Calls;
  readonly watches: Watches;
  readonly proposals: Proposals;
  readonly registry: Registry;
  readonly #incidents: Incidents;
  readonly #owner: RowOwner;
  #closing?: Promise<void>;

  static async open(loader: ConfigLoader, sink: LogSink): Promise<Hub> {
    const secrets = new StoredSecrets(await Store.open(loader.paths.home), loader);
    return new Hub(new LiveConfig(loader, await loader.load(), sink), secrets, sink);
  }

  private constructor(config: LiveConfig, secrets: StoredSecrets, sink: LogSink) {
    const { store, cipher } = secrets;
    const log: Log = {
      debug: (message) => config.current.debug && sink.info(message),
      info: (message) => sink.info(message),
      warn: (message) => sink.warn(message),
    };
    store.warn = log.warn;
    const journal = new Journal(store);
    const accounts = new Accounts(store, cipher);
    const inbox = new Inbox(store, cipher);
    const incidents = new Incidents(store, inbox);
    const hostsOf = (server: Server): HostGate => hostGateFor(server, store, inbox);
    const pool = new Pool({ accounts, notes: store, hostsOf }, store.home);
    const sessions = new Sessions((session) => {
      this.calls.endSession(session);
      return pool.endSession(session);
    });
    const servers: Servers = new Servers({
      store,
      journal,
      accounts,
      sessions,
      log,
      paths: config.paths,
      configFile: config.paths.config,
      healthListenerFor: (server) => incidents.listenerFor(server),
      toolsChanged: (name, before, after, changes) => {
        const words = explainChanges(before, after, changes).join("\n");
        servers.find(name)?.log.info(words);
        incidents.toolsChanged(name, changes, words);
      },
    });
    const discovery = new Discovery({
      servers,
      pool,
      sessions,
      accounts,
      isDown: (server) => incidents.isDown(server),
    });
    this.config = config;
    this.store = store;
    this.cipher = cipher;
    this.secrets = secrets;
    this.log = log;
    this.journal = journal;
    this.sessions = sessions;
    this.servers = servers;
    this.pool = pool;
    this.earlyStart = new EarlyStart(pool);
    this.discovery = discovery;
    this.updates = new Updates({ config, servers, pool, discovery, notes: store, hostsOf, log });
    this.signIns = new SignIns({ accounts, pool, discovery, incidents, site: this.site });
    this.inbox = inbox;
    this.registry = new Registry(config);
    this.#incidents = incidents;
    this.#owner = new RowOwner(config.paths);
    this.calls = new Calls({
      config,
      store,
      cipher,
      owner: this.#owner,
      journal,
      log,
      site: this.site,
      servers,
      sessions,
      pool,
      inbox,
      incidents,
    });
    const forWatches = { config, store, cipher, log, servers, sessions, pool, inbox, discovery };
    this.watches = new Watches({ ...forWatches, owner: this.#owner, calls: this.calls });
    this.proposals = new Proposals({ store, inbox, owner: this.#owner, log });
    this.#apply();
    config.onChange.add(() => {
      this.#apply();
      this.calls.review();
      this.watches.check();
      void discovery.settle(servers.all);
    });
  }

  /** For a hub that stays up: finds missing catalogs now, and from here on follows the config and the servers. */
  stayCurrent(kind: string): void {
    this.config.watch();
    this.discovery.watch();
    this.updates.watch();
    this.proposals.stay();
    retryWhenAllowed(this.servers, this.store, this.inbox, (server) => this.discovery.retryIfFailed(server));
    this.calls.stay(kind);
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.watches.close();
      this.calls.close();
      this.config.close();
      for (const session of this.sessions) session.end();
      for (const server of this.servers.all) server.retire();
      this.discovery.close();
      this.signIns.close();
      await Promise.all([this.proposals.close(), this.updates.close(), this.registry.close(), this.pool.shutDown()]);
      this.calls.release();
      this.#owner.close();
      this.journal.flush();
      await this.store.close();
    })();
    return this.#closing;
  }

  #apply(): void {
    const { current } = this.config;
    const changes = this.servers.apply(current);
    this.pool.follow(changes, current.maxConcurrentServers);
    this.discovery.follow(changes, current.toolDiscoveryInterval);
    for (const { name } of changes.retired) if (isRemoved(current, name)) this.#incidents.removed(name);
  }
}
