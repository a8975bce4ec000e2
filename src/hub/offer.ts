import type { Prompt, Tool } from "@modelcontextprotocol/client";
import type { ServerConfig } from "../config/entry.ts";
import type { Catalog } from "../sources/catalog.ts";
import { exposedNames, hostNames, SEPARATOR } from "./names.ts";
import { approvalOf, inScope, isDenied, passesFilter, type Scope } from "./policy.ts";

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
  listed: T[];
  /** The server's own definition, by every name under which it can be called. */
  callable: Map<string, T>;
}

type Named = Tool | Prompt;

function withRealName<T extends Named>(item: T): T {
  const note = `Its name on its own server is ${JSON.stringify(item.name)}.`;
  // First, because clients cut long descriptions short.
  return { ...item, description: item.description ? `${note} ${item.description}` : note };
}

function directory<T extends Named>(items: T[], prefix: string, naming: Naming): Directory<T> {
  if (naming !== "prefixed") return { listed: items, callable: new Map(items.map((item) => [item.name, item])) };
  const callable = new Map(items.map((item) => [prefix + SEPARATOR + item.name, item]));
  const names = exposedNames(prefix, realNames(items));
  const listed = items.map((item) => {
    const name = names.get(item.name) as string;
    callable.set(name, item);
    return { ...(name.endsWith(SEPARATOR + item.name) ? item : withRealName(item)), name };
  });
  return { listed, callable };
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
    this.#tools[naming] ??= this.#scoped(this.#nameTools(naming));
    return this.#tools[naming];
  }

  /** Whether the server has a tool of this name that policy keeps from callers. */
  hides(name: string, naming: Naming): boolean {
    const all = directory(this.catalog.tools, this.#rules.prefix, naming);
    return all.callable.has(name) && !this.tools(naming).callable.has(name);
  }

  prompts(naming: Naming): Directory<Prompt> {
    this.#prompts[naming] ??= this.#scoped(directory(this.catalog.prompts, this.#rules.prefix, naming));
    return this.#prompts[naming];
  }

  #scoped<T extends Named>(all: Directory<T>): Directory<T> {
    if (!this.#scope) return all;
    const { prefix, gateway } = this.#rules;
    const exposed = exposedNames(prefix, realNames([...new Set(all.callable.values())]));
    const allowed = ({ name }: T): boolean =>
      inScope(this.#scope, [prefix + SEPARATOR + name, `${exposed.get(name)}`, ...(gateway ? [name] : [])]);
    const callable = new Map(all.callable.entries().filter(([, item]) => allowed(item)));
    return { listed: all.listed.filter(({ name }) => callable.has(name)), callable };
  }

  #nameTools(naming: Naming): Directory<Tool> {
    const { prefix, toolFilter, approval, deny } = this.#rules;
    const tools = this.catalog.tools.filter(
      (tool) => passesFilter(toolFilter, tool.name) && approvalOf(approval, tool) !== "deny",
    );
    const { listed, callable } = directory(tools, prefix, naming);
    if (naming !== "facade" && deny.length === 0) return { listed, callable };

    const theirs = hostNames(prefix, realNames(tools));
    const ours = exposedNames(prefix, realNames(tools));
    const denied = new Set(tools.filter(({ name }) => isDenied(deny, [`${theirs.get(name)}`, `${ours.get(name)}`])));
    const allowed = new Map(callable.entries().filter(([, tool]) => !denied.has(tool)));
    if (naming !== "facade") return { listed: listed.filter(({ name }) => allowed.has(name)), callable: allowed };
    // OpenClaw hides a denied tool itself. It must see the tool to number colliding names as its rules expect.
    const kept = (tool: Tool): boolean => `${theirs.get(tool.name)}`.endsWith(SEPARATOR + tool.name);
    return { listed: tools.map((tool) => (kept(tool) ? tool : withRealName(tool))), callable: allowed };
  }
}
