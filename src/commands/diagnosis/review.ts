import type { Tool } from "@modelcontextprotocol/client";
import { changedSinceFirstSeen, definitionsOf } from "../../hub/catalog/definition-history.ts";
import { PREFIXED } from "../../hub/catalog/naming.ts";
import { restricts } from "../../hub/catalog/policy.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import { digest } from "../../json.ts";
import type { Catalog } from "../../protocol/catalog.ts";
import { repairTool } from "../../repair/tool.ts";
import { injectionFlags } from "../../repair/untrusted.ts";
import { didYouMean } from "../../suggest.ts";

/** Of the JSON of tool definitions. An estimate: each model counts in its own way. */
const CHARS_PER_TOKEN = 4;

/** The tools that OpenClaw adds for a server's resources and prompts, which a `toolFilter` may name too. */
const HOST_TOOLS = ["resources_list", "resources_read", "prompts_list", "prompts_get"];

/** What there is to say of the definitions that a server gives. */
export interface Review {
  /** How many tools callers get, and about what their definitions cost a model that is shown them all. */
  tools: number;
  tokens: number;
  /** The tools whose input schemas are rewritten on their way to a model. */
  repaired: string[];
  /** Definitions that read like an attack on the model. */
  flagged: { definition: string; flags: string[] }[];
  changed: { definition: string; firstSeen: string }[];
  warnings: string[];
}

/** Dropping `$schema` and adding empty `properties` happen to most tools, and change no meaning. */
function needsRepair(tool: Tool, hub: Hub): boolean {
  const gist = ({ inputSchema }: Tool): string => digest({ properties: {}, ...inputSchema, $schema: undefined });
  return gist(repairTool(tool, hub.config.paths.hostConfig ? "host" : "any").tool) !== gist(tool);
}

/** A slip in a pattern leaves open what it was meant to close. */
function idlePatterns({ config: { toolFilter, approval } }: Server, { tools }: Catalog): string[] {
  const names = tools.map(({ name }) => name);
  const lists = {
    "toolFilter.include": toolFilter?.include,
    "toolFilter.exclude": toolFilter?.exclude,
    approval: typeof approval === "object" ? Object.keys(approval) : [],
  };
  return Object.entries(lists).flatMap(([option, patterns = []]) =>
    patterns
      .filter((pattern) => ![...names, ...HOST_TOOLS].some((name) => restricts(pattern, name)))
      .map((pattern) => `${option}: "${pattern}" matches none of its tools.${didYouMean(pattern, names)}`),
  );
}

export async function review(hub: Hub, server: Server, catalog: Catalog): Promise<Review> {
  const listed = await server.catalog.offerOf(catalog).tools(PREFIXED).listed();
  const shown = listed.map(({ name, description, inputSchema }) => JSON.stringify({ name, description, inputSchema }));
  return {
    tools: listed.length,
    tokens: Math.round(shown.join("").length / CHARS_PER_TOKEN),
    repaired: catalog.tools.filter((tool) => needsRepair(tool, hub)).map(({ name }) => name),
    flagged: definitionsOf(catalog)
      .map(([definition, item]) => ({ definition, flags: injectionFlags(item) }))
      .filter(({ flags }) => flags.length > 0),
    changed: changedSinceFirstSeen(hub.store, server.config, catalog).map(([definition, first]) => ({
      definition,
      firstSeen: first.toISOString(),
    })),
    warnings: idlePatterns(server, catalog),
  };
}
