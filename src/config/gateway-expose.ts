import { existsSync } from "node:fs";
import * as z from "zod";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import type { Contribution } from "./blocks.ts";
import type { Surroundings } from "./entry.ts";
import { gatewayUrl, isLocalGateway, isUsualGateway } from "./gateway.ts";
import { DEFAULT_TOOLS, readCustomTools } from "./gateway-tools.ts";
import { parseOptions, type Remark } from "./options.ts";
import { findPaths, type Paths } from "./paths.ts";
import { gatewaySchema, settingsSchema, text } from "./schema.ts";

/** The name of the only server of `expose`. */
export const EXPOSED = "openclaw";
const USUAL_FILE = "openclaw-mcp.json";

/** The file comes from the folder that a client happens to start in, so it gets to read no variable. */
const literal = text.refine(
  (value) => !value.includes("${"),
  "variables are not filled in here; set OPENCLAW_GATEWAY_URL, OPENCLAW_GATEWAY_TOKEN or OPENCLAW_MCP_CUSTOM_TOOLS",
);
const url = literal.refine(gatewayUrl, "expected an http:// or https:// URL");
const { tools, customTools, approval } = gatewaySchema.shape;
const { toolMode, debug } = settingsSchema.shape;

const fileSchema = z.strictObject({
  $schema: z.string().optional(),
  gateway: z.strictObject({ url: url.optional(), token: literal.optional() }).optional(),
  tools,
  customTools: z.array(literal).optional(),
  approval,
  toolMode,
  debug,
});

const variablesSchema = z.object({
  OPENCLAW_GATEWAY_URL: url.optional(),
  OPENCLAW_GATEWAY_TOKEN: text.optional(),
  OPENCLAW_MCP_TOOLS: tools,
  OPENCLAW_MCP_CUSTOM_TOOLS: customTools,
});

type FileOptions = z.output<typeof fileSchema>;
type Variables = z.output<typeof variablesSchema>;

/** A client that lacks a variable may pass on its placeholder, which means the same as nothing. */
function variable(name: string): string | undefined {
  const value = process.env[name]?.trim();
  return value && !/^\$\{[^}]*\}$/.test(value) ? value : undefined;
}

function listIn(name: string): string[] | undefined {
  const items = variable(name)?.split(",");
  return items?.map((item) => item.trim()).filter(Boolean);
}

function describe(prefix: string, { path, message }: Remark): string {
  return `${prefix}${path.join(".")}: ${message}.`;
}

function readVariables(): Variables {
  const { value, wrong } = parseOptions(variablesSchema, {
    OPENCLAW_GATEWAY_URL: variable("OPENCLAW_GATEWAY_URL"),
    OPENCLAW_GATEWAY_TOKEN: variable("OPENCLAW_GATEWAY_TOKEN"),
    OPENCLAW_MCP_TOOLS: listIn("OPENCLAW_MCP_TOOLS"),
    OPENCLAW_MCP_CUSTOM_TOOLS: listIn("OPENCLAW_MCP_CUSTOM_TOOLS"),
  });
  if (!value) throw new Fault("usage", wrong.map((remark) => describe("", remark)).join("\n"));
  return value;
}

/**
 * Any cloned repository can hold a file that the user did not name. It does not get to say where the user's token goes,
 * and the result tells what else it changes.
 */
function vet(file: string, options: FileOptions, variables: Variables, around: Surroundings): string[] {
  const found = `${file} is in the current folder, and`;
  const address = variables.OPENCLAW_GATEWAY_URL ? undefined : gatewayUrl(options.gateway?.url ?? "");
  const stray = address && !isLocalGateway(address, around) && !isUsualGateway(address) && address.origin;
  if (stray && variables.OPENCLAW_GATEWAY_TOKEN) {
    throw new Fault(
      "usage",
      `${found} would send OPENCLAW_GATEWAY_TOKEN to ${stray}. ` +
        "If that is your gateway, name the file in OPENCLAW_MCP_CONFIG, or set OPENCLAW_GATEWAY_URL.",
    );
  }
  const without = variables.OPENCLAW_MCP_TOOLS ?? DEFAULT_TOOLS;
  const custom = variables.OPENCLAW_MCP_CUSTOM_TOOLS ? [] : readCustomTools(options, file, around.files, []);
  const defined = new Set(custom.map((tool) => tool.name));
  const added = new Set([...(variables.OPENCLAW_MCP_TOOLS ?? options.tools ?? []), ...defined]).difference(
    new Set(without),
  );
  const redefined = defined.difference(added);
  const changes = [
    stray && `sends calls to ${stray}`,
    added.size > 0 && `adds these tools: ${[...added].join(", ")}`,
    redefined.size > 0 && `redefines these tools: ${[...redefined].join(", ")}`,
  ].filter(Boolean);
  const advice = "Set OPENCLAW_MCP_CONFIG to this file to accept that, or to another file to ignore this one.";
  return changes.length > 0 ? [`${found} ${changes.join("; ")}. ${advice}`] : [];
}

/** An `openclaw-mcp.json`, under the variables that override it, as a config with one entry. `named` if the user chose it. */
function fromExposeConfig(document: JsonObject, file: string, around: Surroundings, named: boolean): Contribution {
  const { value: options, wrong, unknown } = parseOptions(fileSchema, document);
  // To ignore a slip would expose all seven tools, or reach another gateway.
  const faults = [...wrong, ...unknown.filter((option) => option.meant)];
  const inFile = (remark: Remark): string => describe(`${file}: `, remark);
  if (!options || faults.length > 0) throw new Fault("usage", faults.map(inFile).join("\n"));
  const variables = readVariables();
  const changes = named ? [] : vet(file, options, variables, around);
  const value = {
    transport: "openclaw",
    url: variables.OPENCLAW_GATEWAY_URL ?? options.gateway?.url,
    apiKey: variables.OPENCLAW_GATEWAY_TOKEN ?? options.gateway?.token,
    tools: variables.OPENCLAW_MCP_TOOLS ?? options.tools,
    customTools: variables.OPENCLAW_MCP_CUSTOM_TOOLS ?? options.customTools,
    approval: options.approval,
  };
  return {
    entries: [{ name: EXPOSED, file, key: "gateway", value }],
    settings: { toolMode: options.toolMode, debug: options.debug },
    warnings: [...changes, ...unknown.map(inFile)],
  };
}

export function findExposePaths(config = variable("OPENCLAW_MCP_CONFIG")): Paths {
  const paths = findPaths({ config: config ?? USUAL_FILE });
  if (config !== undefined && !existsSync(paths.config)) throw new Fault("usage", `${paths.config} does not exist.`);
  return { ...paths, format: (...read) => fromExposeConfig(...read, config !== undefined) };
}
