import type { Account } from "../auth/account.ts";
import type { ServerConfig } from "../config/entry.ts";
import { Fault, messageOf } from "../errors.ts";
import { digest } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import {
  type Catalog,
  digestOf,
  isSameCatalog,
  LIST_NAMES,
  LISTS,
  type ListName,
  type Topic,
} from "../sources/catalog.ts";
import type { Verdict } from "../sources/connect.ts";
import type { Journal } from "../store/journal.ts";
import type { Store } from "../store/store.ts";
import type { Accounts } from "./accounts.ts";
import { Crashes } from "./crashes.ts";
import { Offer, type Rules } from "./offer.ts";
import { inScope, type Scope } from "./policy.ts";
import { Rate } from "./rate.ts";
import type { Caller, Session } from "./session.ts";
import { recordSightings } from "./sightings.ts";

export interface ServerContext {
  store: Store;
  journal: Journal;
  accounts: Accounts;
  sessions: Set<Session>;
  log: Log;
  /** Tells this hub's config from others that share the store. */
  configFile: string;
}

/** A session, or as much of one as is known. */
type Viewer = Partial<Pick<Session, "connections" | "sender" | "scope">>;

interface Stored {
  catalog: Catalog;
  verdict: Verdict;
}

function changedTopics(before: Catalog | undefined, after: Catalog | undefined): Set<Topic> {
  const changed = (list: ListName): boolean => digestOf(before?.[list] ?? []) !== digestOf(after?.[list] ?? []);
  return new Set(before === after ? [] : LIST_NAMES.filter(changed).map((list) => LISTS[list].capability));
}

function signInCatalog(server: string, advice: string): Catalog {
  const description = `The server "${server}" needs sign-in before it shows its tools. ${advice}`;
  const tool = {
    name: "sign_in",
    description,
    inputSchema: { type: "object" as const, properties: {} },
    annotations: { readOnlyHint: true },
  };
  return { capabilities: { tools: {} }, tools: [tool], prompts: [], resources: [], resourceTemplates: [] };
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
  /** Set while it waits for a sign-in, with the stamp of the credential that it last refused. */
  signedOut?: { stamp?: number };
  readonly samplings = new Rate(LIMITS.samplingsPerMinute);
  /** It has left the config. */
  retired = false;

  readonly #context: ServerContext;
  readonly #fingerprint: string;
  #offers = new WeakMap<Catalog, Map<Scope | undefined, Offer>>();
  /** What stands in for the catalog of a server that has never let us in. */
  #signInCatalog?: Catalog;
  /** Where each sender has their own account, what each one is offered. */
  readonly #ownCatalogs = new Map<string, Catalog | undefined>();
  /** Of processes that nobody had called, and which therefore fail for everyone. */
  #failedStarts = new Crashes();
  /** By session and sender. A process's last words are for its own callers, and so is the rest after them. */
  #crashes = new WeakMap<Session, Map<string | undefined, Crashes>>();

  constructor(config: ServerConfig, rules: Rules, context: ServerContext) {
    this.name = config.name;
    this.config = config;
    this.rules = rules;
    this.#context = context;
    // Servers list their tools by the capabilities that we declare.
    const offered = [context.configFile, config.target, !!config.roots, config.sampling === "deny"];
    this.#fingerprint = digest(this.perSender ? [...offered, "per sender"] : offered);
    const write = (level: keyof Log) => (message: string) => {
      const text = this.config.secrets.redact(message);
      context.journal.log(this.name, text);
      context.log[level](`${this.name}: ${text}`);
    };
    this.log = { debug: write("debug"), info: write("info"), warn: write("warn") };
    Object.assign(this, this.#stored());
  }

  /** Some servers do their slow start-up only when first asked for a list. */
  get listTimeoutMs(): number {
    return Math.max(this.config.connectTimeoutMs, this.config.requestTimeoutMs);
  }

  get store(): Store {
    return this.#context.store;
  }

  get isGateway(): boolean {
    return this.rules.gateway;
  }

  get perSender(): boolean {
    return "signIn" in this.config.target && this.config.target.signIn?.perSender === true;
  }

  account(sender: string | undefined): Promise<Account | undefined> {
    return this.#context.accounts.of(this, sender);
  }

  showsResourcesTo({ scope }: Session): boolean {
    return !scope || inScope(scope, this.rules.prefix, ["resources_read"]);
  }

  reconfigure(config: ServerConfig, rules: Rules): void {
    // Its connections and accounts go on using the secrets that they were made with, and have added to them.
    this.config = { ...config, secrets: this.config.secrets.absorb(config.secrets) };
    this.rules = rules;
    this.#offers = new WeakMap();
  }

  /** What a fresh connection offers to a sender. */
  catalogOf(sender: string | undefined): Catalog | undefined {
    if (!this.perSender || sender === undefined) return this.catalog;
    if (!this.#ownCatalogs.has(sender)) this.#ownCatalogs.set(sender, this.#stored(sender)?.catalog);
    return this.#ownCatalogs.get(sender) ?? this.catalog;
  }

  /** Whether a sender has an account here whose lists have not been read. */
  lacksCatalogOf(sender: string): boolean {
    return this.perSender && this.catalogOf(sender) === this.catalog && !!this.#context.accounts.stamp(this, sender);
  }

  /** What a session sees: its own connection's catalog, or else the stored one. */
  offerFor(viewer: Viewer = {}): Offer | undefined {
    const catalog = this.#catalogFor(viewer);
    return catalog && this.offerOf(catalog, viewer.scope);
  }

  offerOf(catalog: Catalog, scope?: Scope): Offer {
    const offers = this.#offers.get(catalog) ?? new Map<Scope | undefined, Offer>();
    let offer = offers.get(scope);
    if (!offer) {
      offer = new Offer(catalog, this.rules, scope);
      this.#offers.set(catalog, offers.set(scope, offer));
    }
    return offer;
  }

  /** The stored catalog or `previous` if it is the same, so that many connections hold one copy. */
  intern(catalog: Catalog, previous?: Catalog): Catalog {
    return [this.catalog, previous].find((known) => known && isSameCatalog(known, catalog)) ?? catalog;
  }

  /** Takes in what a fresh connection offers. What was read with a sender's account is shown to that sender alone. */
  learn(fresh: Catalog, verdict: Verdict, sender?: string): void {
    this.error = this.signedOut = undefined;
    const known = sender === undefined ? this.catalog : this.#ownCatalogs.get(sender);
    const catalog = known && isSameCatalog(known, fresh) ? known : fresh;
    if (this.retired || (catalog === known && digest(verdict) === digestOf(this.verdict ?? {}))) return;
    this.verdict = verdict;
    this.changing(this.#context.sessions, () => {
      if (sender === undefined) this.catalog = catalog;
      else this.#ownCatalogs.set(sender, catalog);
    });
    this.store.saveCatalog(this.#storedName(sender), this.#fingerprint, { catalog, verdict } satisfies Stored);
    if (sender === undefined) this.store.tryRead(() => recordSightings(this.store, this.config, catalog));
  }

  /** Makes a change, and tells each of `sessions` which of its lists that altered. */
  changing(sessions: Iterable<Session>, change: () => void): void {
    const before = Array.from(sessions, (session) => [session, this.#catalogFor(session)] as const);
    change();
    for (const [session, catalog] of before) {
      session.announce(this.name, changedTopics(catalog, this.#catalogFor(session)));
    }
  }

  /** A caller's call has worked. Without a caller, the owner has asked for a fresh try for everyone. */
  worked(caller?: Caller): void {
    this.error = this.signedOut = undefined;
    this.#failedStarts = new Crashes();
    if (caller) this.#crashes.get(caller.session)?.delete(caller.sender);
    else this.#crashes = new WeakMap();
  }

  /** A process failed to start, or ended by itself. It counts against `callers`, or with none, against everyone. */
  crashed(startedAt: number, error: unknown, callers: Pick<Caller, "session" | "sender">[]): void {
    if (callers.length === 0) this.#failedStarts.add(startedAt, this.#explain(error));
    for (const { session, sender } of callers) {
      const bySender = this.#crashes.get(session) ?? new Map<string | undefined, Crashes>();
      const crashes = bySender.get(sender) ?? new Crashes();
      this.#crashes.set(session, bySender.set(sender, crashes));
      crashes.add(startedAt, this.#explain(error));
    }
  }

  /** Throws while a server that keeps failing is given a rest, from one caller or from all. */
  checkRested(caller?: Caller): void {
    (caller ? this.#crashes.get(caller.session)?.get(caller.sender) : this.#failedStarts)?.checkRested();
  }

  failed(error: unknown): void {
    if (this.#wantsSignIn(error)) {
      // That one sender has no account says nothing about the server.
      if (!this.perSender || (!this.verdict && !this.#context.accounts.anyAt(this)))
        this.signedOut = { stamp: this.#context.accounts.stamp(this) };
      this.changing(this.#context.sessions, () => {
        this.#signInCatalog ??= signInCatalog(this.name, this.#signInAdvice);
      });
      if (!this.signedOut) return;
    }
    const message = this.#explain(error);
    if (message !== this.error) this.log.warn(message);
    this.error = message;
  }

  /** A failure as a caller is told it: with the server's name, and without its secrets. */
  blame(error: unknown, advice = ""): Fault {
    const message = `Server "${this.name}": ${this.#explain(error)}${advice}`;
    return new Fault(error instanceof Fault ? error.kind : "unreachable", message);
  }

  get #signInAdvice(): string {
    const chat = `send "/clawspan auth ${this.name}" in a direct chat`;
    return this.perSender ? `The user can ${chat}.` : `The owner can ${chat}, or run "clawspan auth ${this.name}".`;
  }

  #wantsSignIn(error: unknown): boolean {
    const { target } = this.config;
    return error instanceof Fault && error.kind === "unauthorized" && "signIn" in target && target.signIn !== undefined;
  }

  #explain(error: unknown): string {
    return this.config.secrets.redact(messageOf(error)) + (this.#wantsSignIn(error) ? ` ${this.#signInAdvice}` : "");
  }

  #catalogFor({ connections, sender }: Viewer): Catalog | undefined {
    const connection = connections?.get(this.name);
    // A session that several senders share must not show one of theirs.
    const own = !this.perSender || connection?.terms.sender === sender ? connection?.catalog : undefined;
    return own ?? this.catalogOf(sender) ?? this.#signInCatalog;
  }

  #storedName(sender: string | undefined): string {
    return sender === undefined ? this.name : `${this.name} as ${sender}`;
  }

  #stored(sender?: string): Stored | undefined {
    const stored = this.store.tryRead(() => this.store.catalog(this.#storedName(sender), this.#fingerprint));
    return this.config.secrets.redactResult(stored as Stored | undefined);
  }
}
