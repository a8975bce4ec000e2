import { stripVTControlCharacters } from "node:util";
import { withServerName } from "../../advice.ts";
import type { Accounts } from "../../auth/accounts.ts";
import type { Paths } from "../../config/paths.ts";
import { isPerSender, type ServerConfig } from "../../config/server-config.ts";
import { digest } from "../../json.ts";
import type { Log } from "../../log.ts";
import { Installation } from "../../sources/process/install/installation.ts";
import type { Journal } from "../../store/journal.ts";
import { Copies } from "./copies.ts";
import { Health, type HealthListener } from "./health.ts";
import type { Rules } from "./offer.ts";
import { type CatalogContext, ServerCatalog } from "./server-catalog.ts";
import { StoredFailure } from "./stored-failure.ts";
import { ToolProtocols } from "./tool-protocols.ts";

export interface ServerContext extends CatalogContext {
  paths: Paths;
  journal: Journal;
  accounts: Accounts;
  log: Log;
  healthListenerFor(server: Server): HealthListener;
}

/** One entry of the config, connected or not. A new command or address makes a new `Server`. */
export class Server {
  readonly name: string;
  /** A digest of what it runs or reaches. */
  readonly place: string;
  readonly log: Log;
  readonly catalog: ServerCatalog;
  readonly health: Health;
  readonly toolProtocols: ToolProtocols;
  readonly copies: Copies;
  /** Set for an `npx` or `uvx` entry. */
  readonly installation?: Installation;
  #config: ServerConfig;
  #retired = false;

  /** `earlier` is what the entry was before an edit. */
  constructor(config: ServerConfig, rules: Rules, context: ServerContext, earlier?: Server) {
    this.name = config.name;
    this.place = digest(config.target);
    this.#config = config;
    const write = (level: keyof Log) => (message: string) => {
      const text = withServerName(config.secrets.redact(stripVTControlCharacters(message)), this.name);
      context.journal.log(this.name, text);
      context.log[level](`${this.name}: ${text}`);
    };
    this.log = { debug: write("debug"), info: write("info"), warn: write("warn") };
    this.installation = Installation.of(config, context.paths, this.log);
    this.catalog = new ServerCatalog(config, rules, context, this.installation?.pin);
    if (earlier?.installation && earlier.installation.packageName === this.installation?.packageName)
      this.catalog.succeed(earlier.catalog);
    this.toolProtocols = new ToolProtocols(context.store, this.name, this.place);
    this.copies = new Copies(context.store, this.name, this.place);
    const failure = new StoredFailure(context.store, context.configFile, this.name, this.place);
    this.health = new Health(
      config,
      this.log,
      this.catalog,
      failure,
      context.accounts,
      context.healthListenerFor(this),
    );
  }

  get config(): ServerConfig {
    return this.#config;
  }

  get rules(): Rules {
    return this.catalog.rules;
  }

  /** It has left the config. */
  get retired(): boolean {
    return this.#retired;
  }

  get perSender(): boolean {
    return isPerSender(this.#config);
  }

  reconfigure(config: ServerConfig, rules: Rules): void {
    // Its connections and accounts go on using the secrets that they were made with, and have added to them.
    this.#config = { ...config, secrets: this.#config.secrets.absorb(config.secrets) };
    this.catalog.follow(rules);
  }

  retire(): void {
    this.#retired = true;
  }
}
