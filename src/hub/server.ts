import type { ServerConfig } from "../config/entry.ts";
import { Fault, messageOf } from "../errors.ts";
import { digest } from "../json.ts";
import type { Log } from "../log.ts";
import { type Catalog, LIST_NAMES, LISTS, type ListName, type Topic } from "../sources/catalog.ts";
import type { Verdict } from "../sources/connect.ts";
import type { Store } from "../store/store.ts";
import { Offer, type Rules } from "./offer.ts";
import type { Session } from "./session.ts";

export interface ServerContext {
  store: Store;
  sessions: Set<Session>;
  log: Log;
  /** Tells this hub's config from others that share the store. */
  configFile: string;
}

interface Stored {
  catalog: Catalog;
  verdict: Verdict;
}

const digests = new WeakMap<object, string>();

function digestOf(value: object = []): string {
  const known = digests.get(value) ?? digest(value);
  digests.set(value, known);
  return known;
}

function changedTopics(before: Catalog | undefined, after: Catalog | undefined): Set<Topic> {
  const changed = (list: ListName): boolean => digestOf(before?.[list]) !== digestOf(after?.[list]);
  return new Set(before === after ? [] : LIST_NAMES.filter(changed).map((list) => LISTS[list].capability));
}

/** What the hub knows of one configured server, connected or not. A new command or address makes a new `Server`. */
export class Server {
  readonly name: string;
  readonly log: Log;
  config: ServerConfig;
  rules: Rules;
  /** What a fresh connection offers. */
  catalog?: Catalog;
  verdict?: Verdict;
  /** Why it last failed, until it next works. */
  error?: string;
  /** It has left the config. */
  retired = false;

  readonly #context: ServerContext;
  readonly #fingerprint: string;
  #offers = new WeakMap<Catalog, Offer>();

  constructor(config: ServerConfig, rules: Rules, context: ServerContext) {
    this.name = config.name;
    this.config = config;
    this.rules = rules;
    this.#context = context;
    this.#fingerprint = digest([context.configFile, config.target]);
    const write = (level: keyof Log) => (message: string) =>
      context.log[level](`${this.name}: ${this.config.secrets.redact(message)}`);
    this.log = { debug: write("debug"), info: write("info"), warn: write("warn") };
    this.#withStore((store) => Object.assign(this, store.catalog(this.name, this.#fingerprint) as Stored | undefined));
  }

  /** Some servers do their slow start-up only when first asked for a list. */
  get listTimeoutMs(): number {
    return Math.max(this.config.connectTimeoutMs, this.config.requestTimeoutMs);
  }

  reconfigure(config: ServerConfig, rules: Rules): void {
    this.config = config;
    this.rules = rules;
    this.#offers = new WeakMap();
  }

  /** What a session sees: its own connection's catalog, or else the stored one. */
  offerFor(session?: Session): Offer | undefined {
    const catalog = this.#catalogFor(session);
    return catalog && this.offerOf(catalog);
  }

  offerOf(catalog: Catalog): Offer {
    const offer = this.#offers.get(catalog) ?? new Offer(catalog, this.rules);
    this.#offers.set(catalog, offer);
    return offer;
  }

  /** The stored catalog if it is the same, so that many connections hold one copy. */
  intern(catalog: Catalog): Catalog {
    return this.catalog && digestOf(this.catalog) === digestOf(catalog) ? this.catalog : catalog;
  }

  learn(fresh: Catalog, verdict: Verdict): void {
    this.error = undefined;
    const catalog = this.intern(fresh);
    if (this.retired || (catalog === this.catalog && digest(verdict) === digestOf(this.verdict))) return;
    this.verdict = verdict;
    this.changing(this.#context.sessions, () => {
      this.catalog = catalog;
    });
    this.#withStore((store) => store.saveCatalog(this.name, this.#fingerprint, { catalog, verdict } satisfies Stored));
  }

  /** Makes a change, and tells each of `sessions` which of its lists that altered. */
  changing(sessions: Iterable<Session>, change: () => void): void {
    const before = Array.from(sessions, (session) => [session, this.#catalogFor(session)] as const);
    change();
    for (const [session, catalog] of before) {
      session.announce(this.name, changedTopics(catalog, this.#catalogFor(session)));
    }
  }

  failed(error: unknown): void {
    const message = this.config.secrets.redact(messageOf(error));
    if (message !== this.error) this.log.warn(message);
    this.error = message;
  }

  /** A failure as a caller is told it: with the server's name, and without its secrets. */
  blame(error: unknown, advice = ""): Fault {
    const message = `Server "${this.name}": ${this.config.secrets.redact(messageOf(error))}${advice}`;
    return new Fault(error instanceof Fault ? error.kind : "unreachable", message);
  }

  #catalogFor(session: Session | undefined): Catalog | undefined {
    return session?.connections.get(this.name)?.catalog ?? this.catalog;
  }

  /** The stored catalog is only a cache, so trouble with it stops nothing. */
  #withStore(work: (store: Store) => void): void {
    try {
      work(this.#context.store);
    } catch (error) {
      this.log.warn(messageOf(error));
    }
  }
}
