import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { isLoopback } from "../addresses.ts";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import type { Contribution } from "./blocks.ts";
import { gatewayUrl } from "./gateway.ts";
import { parseOptions, type Remark } from "./options.ts";
import { findPaths, type Paths } from "./paths.ts";
import { gatewaySchema, settingsSchema, text } from "./schema.ts";

/** The name of the only server of `expose`. */
export const EXPOSED = "openclaw";
const USUAL_FILE = "openclaw-mcp.json";

/** The file comes from the folder that a client happens to start in, so it gets to read no variable. */
const literal = text.refine(
  (value) => !value.includes("${"),
  "variables are not filled in here; set OPENCLAW_GATEWAY_URL or OPENCLAW_GATEWAY_TOKEN",
);
const url = literal.refine(gatewayUrl, "expected an http:// or https:// URL");
const { tools, customTools, approval } = gatewaySchema.shape;
const { toolMode, debug } = settingsSchema.shape;

const fileSchema = z.strictObject({
  $schema: z.string().optional(),
  gateway: z.strictObject({ url: url.optional(), token: literal.optional() }).optional(),
  tools,
  customTools,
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

function readVariables(): z.output<typeof variablesSchema> {
  const { value, wrong } = parseOptions(variablesSchema, {
    OPENCLAW_GATEWAY_URL: variable("OPENCLAW_GATEWAY_URL"),
    OPENCLAW_GATEWAY_TOKEN: variable("OPENCLAW_GATEWAY_TOKEN"),
    OPENCLAW_MCP_TOOLS: listIn("OPENCLAW_MCP_TOOLS"),
    OPENCLAW_MCP_CUSTOM_TOOLS: listIn("OPENCLAW_MCP_CUSTOM_TOOLS"),
  });
  if (!value) throw new Fault("usage", wrong.map((remark) => describe("", remark)).join("\n"));
  return value;
}

/** Any cloned repository can hold the file, and must not get to say where the user's token goes. */
function refuseStrayUrl(file: string, written: string | undefined): void {
  const { hostname, origin } = gatewayUrl(written ?? "") ?? {};
  if (!origin || isLoopback(hostname) || file !== resolve(USUAL_FILE) || variable("OPENCLAW_MCP_CONFIG")) return;
  throw new Fault(
    "usage",
    `${file} is in the current folder, and would send OPENCLAW_GATEWAY_TOKEN to ${origin}. ` +
      "If that is your gateway, name the file in OPENCLAW_MCP_CONFIG, or set OPENCLAW_GATEWAY_URL.",
  );
}

/** An `openclaw-mcp.json`, under the variables that override it, as a config with one entry. */
export function fromExposeConfig(document: JsonObject, file: string): Contribution {
  const { value: options, wrong, unknown } = parseOptions(fileSchema, document);
  // To ignore a slip would expose all seven tools, or reach another gateway.
  const faults = [...wrong, ...unknown.filter((option) => option.meant)];
  const inFile = (remark: Remark): string => describe(`${file}: `, remark);
  if (!options || faults.length > 0) throw new Fault("usage", faults.map(inFile).join("\n"));
  const variables = readVariables();
  if (variables.OPENCLAW_GATEWAY_TOKEN && !variables.OPENCLAW_GATEWAY_URL) refuseStrayUrl(file, options.gateway?.url);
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
    warnings: unknown.map(inFile),
  };
}

export function findExposePaths(config = variable("OPENCLAW_MCP_CONFIG")): Paths {
  const paths = findPaths({ config: config ?? USUAL_FILE });
  if (config !== undefined && !existsSync(paths.config)) throw new Fault("usage", `${paths.config} does not exist.`);
  return { ...paths, exposing: true };
}
