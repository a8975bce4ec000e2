import type { Prompt, Tool } from "@modelcontextprotocol/client";
import { deniedTools } from "../../config/host-names.ts";
import type { ServerConfig } from "../../config/server-config.ts";
import type { Catalog } from "../../protocol/catalog.ts";
import { SEPARATOR } from "../../protocol/tool-names.ts";
import { type Audience, type RepairedTool, repairTool } from "../../repair/tool.ts";
import { cleanDefinition } from "../../repair/untrusted.ts";
import { mapInSlices } from "../../slices.ts";
import { exposedNames, safePrefix } from "./names.ts";
import { BARE, type Naming } from "./naming.ts";
import { approvalOf, inScope, passesFilter, type Scope } from "./policy.ts";

export interface Rules {
  prefix: string;
  /** How OpenClaw begins the names of its tools. That depends on the host's other entries. */
  hostPrefix: string;
  toolFilter: ServerConfig["toolFilter"];
  approval: ServerConfig["approval"];
  deny: string[];
  /** A gateway's tools go by their bare names in a scope, as they do everywhere else. */
  gateway: boolean;
}

/** The tools or the prompts of one server, under one naming. */
export interface NamedList<T> {
  /** As callers are shown them. It is worked out when first wanted, so that a call does not pay for other tools. */
  listed(): Promise<T[]>;
  /** The server's own names for them, with those that only `tools.deny` or a scope hides. */
  realNames: string[];
  /** The server's own definition, by every name under which it can be called. */
  callable: Map<string, T>;
}

type Named = Tool | Prompt;

const repairs: Record<Audience, WeakMap<Tool, RepairedTool>> = { host: new WeakMap(), any: new WeakMap() };

/** A server's tool as callers are shown it, and the way back for its arguments. */
export function repaired(tool: Tool, { audience }: Naming): RepairedTool {
  return repairs[audience].getOrInsertComputed(tool, () => repairTool(cleanDefinition(tool), audience));
}

function withRealName<T extends Named>(item: T): T {
  const note = `Its name on its own server is ${JSON.stringify(item.name)}.`;
  // First, because clients cut long descriptions short.
  return { ...item, description: item.description ? `${note} ${item.description}` : note };
}

/** By every name under which it can be called, each of a server's own definitions. */
function byName<T extends Named>(items: T[], prefix: string, naming: Naming): Map<string, T> {
  if (!naming.names || naming.clientRenames) return new Map(items.map((item) => [item.name, item]));
  const names = naming.names(prefix, realNames(items));
  const real = items.map((item): [string, T] => [prefix + SEPARATOR + item.name, item]);
  return new Map([...real, ...items.map((item): [string, T] => [`${names.get(item.name)}`, item])]);
}

function renamed<T extends Named>(items: T[], prefix: string, naming: Naming): T[] {
  if (!naming.names) return items;
  const names = naming.names(prefix, realNames(items));
  return items.map((item) => {
    const name = `${names.get(item.name)}`;
    const told = name.endsWith(SEPARATOR + item.name) ? item : withRealName(item);
    return naming.clientRenames ? told : { ...told, name };
  });
}

function realNames(items: Named[]): string[] {
  return items.map((item) => item.name);
}

/** A catalog as callers see it: filtered and named. Each form is worked out once. */
export class Offer {
  readonly catalog: Catalog;
  readonly #rules: Rules;
  readonly #scope?: Scope;
  readonly #tools: Map<Naming, NamedList<Tool>> = new Map();
  readonly #prompts: Map<Naming, NamedList<Prompt>> = new Map();

  constructor(catalog: Catalog, rules: Rules, scope?: Scope) {
    this.#scope = scope;
    this.catalog = catalog;
    this.#rules = rules;
  }

  tools(naming: Naming): NamedList<Tool> {
    return this.#tools.getOrInsertComputed(naming, () => this.#nameTools(naming));
  }

  /** Whether the server has a tool of this name that policy keeps from callers. */
  hides(name: string, naming: Naming): boolean {
    return byName(this.catalog.tools, this.#rules.prefix, naming).has(name) && !this.tools(naming).callable.has(name);
  }

  prompts(naming: Naming): NamedList<Prompt> {
    const own = naming.clientRenames ? BARE : naming;
    return this.#prompts.getOrInsertComputed(own, () =>
      this.#namedList(this.catalog.prompts, own, cleanDefinition, () => true),
    );
  }

  #namedList<T extends Named>(
    items: T[],
    naming: Naming,
    show: (item: T) => T,
    allows: (item: T) => boolean,
  ): NamedList<T> {
    const { prefix, gateway } = this.#rules;
    const scope = this.#scope;
    const exposed = scope && exposedNames(prefix, realNames(items));
    const shownAs = (name: string): string =>
      `${exposed?.get(name)}`.slice(safePrefix(prefix).length + SEPARATOR.length);
    const inReach = ({ name }: T): boolean =>
      !scope || inScope(scope, prefix, [name, shownAs(name)], gateway ? name : undefined);
    const callable = new Map(
      byName(items, prefix, naming)
        .entries()
        .filter(([, item]) => allows(item) && inReach(item)),
    );
    const isShown = ({ name }: T): boolean => naming.clientRenames || callable.has(name);
    let shown: Promise<T[]> | undefined;
    const listed = (): Promise<T[]> => {
      shown ??= mapInSlices(items, show).then((all) => renamed(all, prefix, naming).filter(isShown));
      return shown;
    };
    return { callable, listed, realNames: realNames(items) };
  }

  #nameTools(naming: Naming): NamedList<Tool> {
    const { prefix, hostPrefix, toolFilter, approval, deny } = this.#rules;
    const tools = this.catalog.tools.filter(
      (tool) => passesFilter(toolFilter, tool.name) && approvalOf(approval, tool) !== "deny",
    );
    const denied = deny.length > 0 ? deniedTools(deny, hostPrefix, exposedNames(prefix, realNames(tools))) : undefined;
    return this.#namedList(
      tools,
      naming,
      (tool) => repaired(tool, naming).tool,
      ({ name }) => !denied?.has(name),
    );
  }
}
