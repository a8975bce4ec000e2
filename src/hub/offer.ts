import type { Prompt, Tool } from "@modelcontextprotocol/client";
import type { ServerConfig } from "../config/entry.ts";
import { mapInSlices } from "../slices.ts";
import type { Catalog } from "../sources/catalog.ts";
import { type Audience, type RepairedTool, repairTool } from "./fit/tool.ts";
import { exposedNames, hostNames, SEPARATOR, safePrefix } from "./names.ts";
import { approvalOf, inScope, isDenied, passesFilter, type Scope } from "./policy.ts";
import { cleanDefinition } from "./untrusted.ts";

/**
 * How a face names things: `server__tool`, by real names, or by real names for OpenClaw to put its own prefix on.
 */
export type Naming = "prefixed" | "bare" | "facade";

export interface Rules {
  prefix: string;
  toolFilter: ServerConfig["toolFilter"];
  approval: ServerConfig["approval"];
  deny: string[];
  /** OpenClaw's own tools go by their bare names in a scope, as they do everywhere else. */
  gateway: boolean;
}

/** The tools or the prompts of one server, under one naming. */
export interface Directory<T> {
  /** As callers are shown them. It is worked out when first wanted, so that a call does not pay for other tools. */
  listed(): Promise<T[]>;
  /** The server's own names for them, with those that only `tools.deny` or a scope hides. */
  realNames: string[];
  /** The server's own definition, by every name under which it can be called. */
  callable: Map<string, T>;
}

type Named = Tool | Prompt;

const repairs: Record<Audience, WeakMap<Tool, RepairedTool>> = { host: new WeakMap(), any: new WeakMap() };

export function audienceOf(naming: Naming): Audience {
  return naming === "facade" ? "host" : "any";
}

/** A server's tool as callers are shown it, and the way back for its arguments. */
export function repaired(tool: Tool, naming: Naming): RepairedTool {
  const audience = audienceOf(naming);
  const known = repairs[audience].get(tool) ?? repairTool(cleanDefinition(tool), audience);
  repairs[audience].set(tool, known);
  return known;
}

function withRealName<T extends Named>(item: T): T {
  const note = `Its name on its own server is ${JSON.stringify(item.name)}.`;
  // First, because clients cut long descriptions short.
  return { ...item, description: item.description ? `${note} ${item.description}` : note };
}

/** By every name under which it can be called, each of a server's own definitions. */
function byName<T extends Named>(items: T[], prefix: string, naming: Naming): Map<string, T> {
  if (naming !== "prefixed") return new Map(items.map((item) => [item.name, item]));
  const names = exposedNames(prefix, realNames(items));
  const real = items.map((item): [string, T] => [prefix + SEPARATOR + item.name, item]);
  return new Map([...real, ...items.map((item): [string, T] => [`${names.get(item.name)}`, item])]);
}

function renamed<T extends Named>(items: T[], prefix: string, naming: Naming): T[] {
  if (naming === "bare") return items;
  const names = (naming === "facade" ? hostNames : exposedNames)(prefix, realNames(items));
  return items.map((item) => {
    const name = `${names.get(item.name)}`;
    const told = name.endsWith(SEPARATOR + item.name) ? item : withRealName(item);
    return naming === "facade" ? told : { ...told, name };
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
  readonly #tools: Partial<Record<Naming, Directory<Tool>>> = {};
  readonly #prompts: Partial<Record<Naming, Directory<Prompt>>> = {};

  constructor(catalog: Catalog, rules: Rules, scope?: Scope) {
    this.#scope = scope;
    this.catalog = catalog;
    this.#rules = rules;
  }

  tools(naming: Naming): Directory<Tool> {
    this.#tools[naming] ??= this.#nameTools(naming);
    return this.#tools[naming];
  }

  /** Whether the server has a tool of this name that policy keeps from callers. */
  hides(name: string, naming: Naming): boolean {
    return byName(this.catalog.tools, this.#rules.prefix, naming).has(name) && !this.tools(naming).callable.has(name);
  }

  prompts(naming: Naming): Directory<Prompt> {
    const { prompts } = this.catalog;
    const own = naming === "facade" ? "bare" : naming;
    this.#prompts[naming] ??= this.#directory(prompts, own, cleanDefinition, () => true);
    return this.#prompts[naming];
  }

  #directory<T extends Named>(
    items: T[],
    naming: Naming,
    show: (item: T) => T,
    allows: (item: T) => boolean,
  ): Directory<T> {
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
    // OpenClaw hides a denied tool itself. It must see the tool to number colliding names as its rules expect.
    const isShown = ({ name }: T): boolean => naming === "facade" || callable.has(name);
    let shown: Promise<T[]> | undefined;
    const listed = (): Promise<T[]> => {
      shown ??= mapInSlices(items, show).then((all) => renamed(all, prefix, naming).filter(isShown));
      return shown;
    };
    return { callable, listed, realNames: realNames(items) };
  }

  #nameTools(naming: Naming): Directory<Tool> {
    const { prefix, toolFilter, approval, deny } = this.#rules;
    const tools = this.catalog.tools.filter(
      (tool) => passesFilter(toolFilter, tool.name) && approvalOf(approval, tool) !== "deny",
    );
    const aliases = deny.length > 0 ? [hostNames, exposedNames].map((names) => names(prefix, realNames(tools))) : [];
    const allows = ({ name }: Tool): boolean =>
      !isDenied(
        deny,
        aliases.map((names) => `${names.get(name)}`),
      );
    return this.#directory(tools, naming, (tool) => repaired(tool, naming).tool, allows);
  }
}
