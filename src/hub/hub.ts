import { Accounts } from "../auth/accounts.ts";
import { LiveConfig } from "../config/live-config.ts";
import type { ConfigLoader } from "../config/loader.ts";
import type { Log, LogSink } from "../log.ts";
import { Journal } from "../store/journal.ts";
import { Store } from "../store/store.ts";
import { Desk } from "./calls/desk.ts";
import { Calls } from "./calls/send.ts";
import { Servers } from "./catalog/servers.ts";
import { Discovery } from "./pool/discovery.ts";
import { Pool } from "./pool/pool.ts";
import { Sessions } from "./sessions.ts";
import { SignIns } from "./sign-ins.ts";
import { Site } from "./site.ts";

/** Puts the parts of a hub together, and has them follow the config. Each part gets only those that it needs. */
export class Hub {
  readonly config: LiveConfig;
  readonly store: Store;
  readonly log: Log;
  readonly journal: Journal;
  readonly site = new Site();
  readonly sessions: Sessions;
  readonly servers: Servers;
  readonly pool: Pool;
  readonly discovery: Discovery;
  readonly signIns: SignIns;
  readonly desk = new Desk(this.site);
  readonly calls: Calls;
  #closing?: Promise<void>;

  static async open(loader: ConfigLoader, sink: LogSink): Promise<Hub> {
    return new Hub(new LiveConfig(loader, await loader.load(), sink), await Store.open(loader.paths.home), sink);
  }

  private constructor(config: LiveConfig, store: Store, sink: LogSink) {
    const log: Log = {
      debug: (message) => config.current.debug && sink.info(message),
      info: (message) => sink.info(message),
      warn: (message) => sink.warn(message),
    };
    store.warn = log.warn;
    const journal = new Journal(store);
    const accounts = new Accounts(store, () => config.loader.variable("CLAWSPAN_KEY"));
    const pool = new Pool({ accounts, notes: store });
    const sessions = new Sessions((session) => pool.endSession(session));
    const servers = new Servers({ store, journal, accounts, sessions, log, configFile: config.paths.config });
    const discovery = new Discovery({ servers, pool, sessions, accounts });
    this.config = config;
    this.store = store;
    this.log = log;
    this.journal = journal;
    this.sessions = sessions;
    this.servers = servers;
    this.pool = pool;
    this.discovery = discovery;
    this.signIns = new SignIns({ accounts, pool, discovery, site: this.site });
    this.calls = new Calls({ servers, pool, store, journal, config, desk: this.desk });
    this.#apply();
    config.onChange.add(() => {
      this.#apply();
      void discovery.settle(servers.all);
    });
  }

  /** For a hub that stays up: finds missing catalogs now, and from here on follows the config and the servers. */
  stayCurrent(): void {
    this.config.watch();
    this.discovery.watch();
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.config.close();
      for (const session of this.sessions) session.end();
      for (const server of this.servers.all) server.retire();
      this.discovery.close();
      this.signIns.close();
      await this.pool.close();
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
  }
}
