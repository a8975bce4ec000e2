import { setCommand } from "../../advice.ts";
import { hostPrefix } from "../../config/host-names.ts";
import type { Config } from "../../config/loader.ts";
import type { ServerConfig } from "../../config/server-config.ts";
import { Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { SEPARATOR } from "../../protocol/tool-names.ts";
import { didYouMean } from "../../suggest.ts";
import { distinctPrefixes, safePrefix } from "./names.ts";
import type { Rules } from "./offer.ts";
import { type Scope, touches } from "./policy.ts";
import { Server, type ServerContext } from "./server.ts";

/** What an edit of the config did to the servers that were there before it. */
export interface ServerChanges {
  retired: Server[];
  /** Each with its earlier options. */
  edited: Map<Server, ServerConfig>;
}

/** Connections outlive any edit but one to what is run or reached, to who shares it, or to what it is offered. */
function identityOf({ target, sharing, roots, sampling, protocol }: ServerConfig): string {
  return digest([target, sharing, roots, sampling === "deny", protocol]);
}

/** The servers of the config, by name and by prefix. */
export class Servers {
  readonly #context: ServerContext;
  #config?: Config;
  #byName = new Map<string, Server>();
  #all: Server[] = [];
  #prefixes = new Map<string, string>();
  #namesByPrefix = new Map<string, string>();

  constructor(context: ServerContext) {
    this.#context = context;
  }

  /** The usable ones, sorted by name. */
  get all(): readonly Server[] {
    return this.#all;
  }

  /** By server name, for every entry of the config. */
  get prefixes(): ReadonlyMap<string, string> {
    return this.#prefixes;
  }

  find(name: string): Server | undefined {
    return this.#byName.get(name);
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

  get(name: string, scope?: Scope): Server {
    const server = this.#byName.get(name);
    if (server && this.reaches(scope, name)) return server;
    if (scope) throw new Fault("not-found", `There is no server "${name}".`);
    const entry = this.#config?.entries.find((each) => each.name === name);
    if (entry?.problem) throw new Fault("usage", `Server "${name}" is off. ${entry.problem}`);
    if (entry)
      throw new Fault(
        "not-found",
        `Server "${name}" is turned off in the config. To turn it on, use ${setCommand({ enabled: true }, name)}.`,
      );
    throw new Fault("not-found", `There is no server "${name}".${didYouMean(name, this.prefixes.keys())}`);
  }

  /** What a server's tool names begin with. */
  prefixOf(name: string): string {
    return this.prefixes.get(name) ?? name;
  }

  /** The server of a prefixed name, exposed or real. */
  ownerOf(name: string, scope?: Scope): Server {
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
      this.#prefixes.entries().find(([, prefix]) => name.startsWith(prefix + SEPARATOR))?.[0];
    return this.get(this.#namesByPrefix.get(head) ?? byRealPrefix() ?? head, scope);
  }

  /** Takes up a config, and tells each session whose lists that changes. */
  apply(config: Config): ServerChanges {
    const remodelled = config.toolMode !== this.#config?.toolMode;
    this.#config = config;
    this.#prefixes = distinctPrefixes(config.entries);
    this.#namesByPrefix = new Map(this.#prefixes.entries().map(([name, prefix]) => [safePrefix(prefix), name]));
    const before = this.#byName;
    const changed = new Set<string>();
    const edited = new Map<Server, ServerConfig>();
    this.#all = config.entries.flatMap(({ name, config: options }) => {
      if (!options) return [];
      const { toolFilter, approval, target } = options;
      const prefix = this.prefixOf(name);
      const rules: Rules = {
        prefix,
        hostPrefix: config.hostPrefixes.get(prefix) ?? hostPrefix(prefix),
        toolFilter,
        approval,
        deny: config.deny,
        gateway: target.transport === "gateway",
      };
      const old = before.get(name);
      const stays = old !== undefined && identityOf(old.config) === identityOf(options);
      if (remodelled || !stays || digest([rules, options.agents]) !== digest([old.rules, old.config.agents]))
        changed.add(name);
      if (!stays) return new Server(options, rules, this.#context, old);
      if (digest(old.config) !== digest(options)) edited.set(old, old.config);
      old.reconfigure(options, rules);
      return old;
    });
    this.#byName = new Map(this.#all.map((server) => [server.name, server]));
    const retired = [...before.values()].filter((old) => this.#byName.get(old.name) !== old);
    for (const server of retired) {
      changed.add(server.name);
      server.retire();
    }
    for (const session of this.#context.sessions) {
      for (const name of changed) session.announce(name, ["tools", "prompts", "resources"]);
    }
    return { retired, edited };
  }
}
