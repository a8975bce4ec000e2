import { isPerSender, type ServerConfig } from "../../config/server-config.ts";
import { digest } from "../../json.ts";
import {
  type Catalog,
  digestOf,
  isSameCatalog,
  LIST_NAMES,
  LISTS,
  type ListName,
  type Topic,
} from "../../protocol/catalog.ts";
import type { WayToConnect } from "../../sources/connect.ts";
import type { Pin } from "../../sources/process/install/folders.ts";
import type { Store } from "../../store/store.ts";
import type { Session } from "../session.ts";
import { recordDefinitions } from "./definition-history.ts";
import { Offer, type Rules } from "./offer.ts";
import { inScope, type Scope } from "./policy.ts";
import { type ToolChanges, toolChanges } from "./tool-changes.ts";

/** A session, or as much of one as is known. */
type Viewer = Partial<Pick<Session, "ownCatalog" | "sender" | "scope">>;

interface Stored {
  catalog: Catalog;
  verdict: WayToConnect;
}

export interface CatalogContext {
  store: Store;
  sessions: Iterable<Session>;
  /** Tells this hub's config from others that share the store. */
  configFile: string;
  toolsChanged(server: string, before: Catalog, after: Catalog, changes: ToolChanges): void;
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
  return { capabilities: { tools: {} }, tools: [tool], prompts: [], resources: [], resourceTemplates: [], skills: [] };
}

/** What one server offers, as stored and as each session sees it. */
export class ServerCatalog {
  readonly #config: ServerConfig;
  readonly #context: CatalogContext;
  /** What its catalog depends on, beside its version. */
  readonly #terms: unknown[];
  #fingerprint: string;
  /** By sender where each has their own account, and under `undefined` what is the same for all. */
  readonly #catalogs = new Map<string | undefined, Catalog | undefined>();
  /** When this hub last read each of those. */
  readonly #readAt = new Map<string | undefined, number>();
  #rules: Rules;
  #offers = new WeakMap<Catalog, Map<Scope | undefined, Offer>>();
  #wayToConnect?: WayToConnect;
  /** What stands in for the catalog of a server that has never let us in. */
  #signInCatalog?: Catalog;
  /** That of another version of the same package, which the first reading is compared with. */
  #earlier?: Catalog;

  constructor(config: ServerConfig, rules: Rules, context: CatalogContext, pin?: Pin) {
    this.#config = config;
    this.#rules = rules;
    this.#context = context;
    // Servers list their tools by the capabilities that we declare.
    const offered = [context.configFile, config.target, !!config.roots, config.sampling === "deny"];
    if (config.protocol) offered.push(config.protocol);
    this.#terms = isPerSender(config) ? [...offered, "per sender"] : offered;
    this.#fingerprint = this.#fingerprintAt(pin);
    this.#load(undefined);
  }

  /** What a fresh connection offers to anyone. */
  get common(): Catalog | undefined {
    return this.#catalogs.get(undefined);
  }

  get rules(): Rules {
    return this.#rules;
  }

  /** What worked last time. */
  get wayToConnect(): WayToConnect | undefined {
    return this.#wayToConnect;
  }

  /** What a fresh connection offers to a sender. */
  of(sender: string | undefined): Catalog | undefined {
    if (!isPerSender(this.#config)) return this.common;
    if (!this.#catalogs.has(sender)) this.#load(sender);
    return this.#catalogs.get(sender) ?? this.common;
  }

  /** When `of` that sender was read, by `performance.now()`. */
  readAt(sender: string | undefined): number {
    return this.#readAt.get(isPerSender(this.#config) ? sender : undefined) ?? -Infinity;
  }

  follow(rules: Rules): void {
    this.#rules = rules;
    this.#offers = new WeakMap();
  }

  showsResourcesTo({ scope }: Viewer): boolean {
    return !scope || inScope(scope, this.#rules.prefix, ["resources_read"]);
  }

  /** What a session sees: its own connection's catalog, or else the stored one. */
  offerFor(viewer: Viewer = {}): Offer | undefined {
    const catalog = this.#catalogFor(viewer);
    return catalog && this.offerOf(catalog, viewer.scope);
  }

  offerOf(catalog: Catalog, scope?: Scope): Offer {
    const offers = this.#offers.getOrInsertComputed(catalog, () => new Map());
    return offers.getOrInsertComputed(scope, () => new Offer(catalog, this.#rules, scope));
  }

  /** The stored catalog or `previous` if it is the same, so that many connections hold one copy. */
  intern(catalog: Catalog, previous?: Catalog): Catalog {
    return [this.common, previous].find((known) => known && isSameCatalog(known, catalog)) ?? catalog;
  }

  /** Takes in what a fresh connection offers. What was read with a sender's account is shown to that sender alone. */
  learn(fresh: Catalog, wayToConnect: WayToConnect, sender?: string): void {
    const { store, sessions } = this.#context;
    const known = this.#catalogs.get(sender);
    this.#readAt.set(sender, performance.now());
    const catalog = known && isSameCatalog(known, fresh) ? known : fresh;
    if (catalog === known && digest([wayToConnect]) === digest([this.#wayToConnect])) return;
    this.#wayToConnect = wayToConnect;
    this.changing(sessions, () => this.#catalogs.set(sender, catalog));
    store.saveCatalog(this.#storedName(sender), this.#fingerprint, { catalog, verdict: wayToConnect } satisfies Stored);
    if (sender === undefined) store.tryRead(() => recordDefinitions(store, this.#config, catalog));
    this.reportChanges(known ?? this.#earlier, catalog, sender === undefined);
    this.#earlier = undefined;
  }

  succeed(earlier: ServerCatalog): void {
    this.#earlier = earlier.common ?? earlier.#earlier;
  }

  /** Has the owner told how the tools differ. In a catalog that is not `common`, they may come and go with its user's state. */
  reportChanges(before: Catalog | undefined, after: Catalog, common: boolean): void {
    if (!before || digestOf(before.tools) === digestOf(after.tools)) return;
    const all = toolChanges(before, after);
    const changes = common ? all : { ...all, added: [], removed: [] };
    if (Object.values(changes).flat().length > 0) this.#context.toolsChanged(this.#config.name, before, after, changes);
  }

  /**
   * Takes up the catalog of the versions that a server has moved to: the one that was `read`, or else the stored one. False
   * if it has moved and there is neither, so that the old one stands in until it has been read.
   */
  followUpdate(pin: Pin | undefined, read?: { catalog: Catalog; wayToConnect: WayToConnect }): boolean {
    const fingerprint = this.#fingerprintAt(pin);
    if (fingerprint === this.#fingerprint && !read) return true;
    this.#fingerprint = fingerprint;
    // With that, the next reading is stored even if it is the same.
    this.#wayToConnect = undefined;
    const stored = this.#stored(undefined);
    const found = read ?? (stored && { catalog: stored.catalog, wayToConnect: stored.verdict });
    if (found) this.learn(found.catalog, found.wayToConnect);
    return found !== undefined;
  }

  /** Whoever has no catalog gets one tool, which says how to sign in. */
  showSignIn(advice: string): void {
    this.changing(this.#context.sessions, () => {
      this.#signInCatalog ??= signInCatalog(this.#config.name, advice);
    });
  }

  /** Makes a change, and tells each of `sessions` which of its lists that altered. */
  changing(sessions: Iterable<Session>, change: () => void): void {
    const before = Array.from(sessions, (session) => [session, this.#catalogFor(session)] as const);
    change();
    for (const [session, catalog] of before) {
      session.announce(this.#config.name, changedTopics(catalog, this.#catalogFor(session)));
    }
  }

  #catalogFor(viewer: Viewer): Catalog | undefined {
    return viewer.ownCatalog?.(this.#config.name) ?? this.of(viewer.sender) ?? this.#signInCatalog;
  }

  #storedName(sender: string | undefined): string {
    return sender === undefined ? this.#config.name : `${this.#config.name} as ${sender}`;
  }

  /** A first install keeps the version that npx had, and so the catalog. */
  #fingerprintAt(pin: Pin | undefined): string {
    return digest(pin?.updated ? [...this.#terms, pin.versions] : this.#terms);
  }

  #stored(sender: string | undefined): Stored | undefined {
    const { store } = this.#context;
    const stored = store.tryRead(() => store.catalog(this.#storedName(sender), this.#fingerprint)) as
      | Stored
      | undefined;
    // 0.1.0 stored no skills.
    if (stored) stored.catalog.skills ??= [];
    return stored && { ...stored, catalog: this.#config.secrets.redactResult(stored.catalog) };
  }

  #load(sender: string | undefined): void {
    const stored = this.#stored(sender);
    this.#catalogs.set(sender, stored?.catalog);
    this.#wayToConnect ??= stored?.verdict;
  }
}
