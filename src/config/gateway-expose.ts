import { existsSync } from "node:fs";
import * as z from "zod";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import type { ConfigFiles } from "./files.ts";
import { gatewayUrl, isLocalGateway, isUsualGateway } from "./gateway.ts";
import { type CustomTool, DEFAULT_TOOLS, readCustomTools } from "./gateway-tools.ts";
import { isTrusted } from "./gateway-trust.ts";
import { isGuard } from "./guards.ts";
import { parseOptions, type Remark } from "./options.ts";
import { findPaths } from "./paths.ts";
import type { ConfigSource, Contribution, Surroundings } from "./reading.ts";
import { gatewaySchema, settingsSchema, text } from "./schema.ts";

/** The name of the only server of `expose`. */
export const EXPOSED = "openclaw";
export const USUAL_FILE = "openclaw-mcp.json";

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

/** The variables that shape what `expose` does. */
export const EXPOSE_VARIABLES = [...Object.keys(variablesSchema.shape), "OPENCLAW_MCP_CONFIG"];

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

interface ExposeFile {
  /** All that the file says, with the tools of its custom tool files. This is what the user trusts. */
  content: { options: FileOptions; custom: CustomTool[] };
  warnings: string[];
}

export function readExposeFile(document: JsonObject, file: string, files: ConfigFiles): ExposeFile {
  const { value: options, wrong, unknown } = parseOptions(fileSchema, document);
  // To ignore a slip would expose all seven tools, or reach another gateway.
  const faults = [...wrong, ...unknown.filter((option) => option.meant || isGuard(option))];
  const inFile = (remark: Remark): string => describe(`${file}: `, remark);
  if (!options || faults.length > 0) throw new Fault("usage", faults.map(inFile).join("\n"));
  return { content: { options, custom: readCustomTools(options, file, files, []) }, warnings: unknown.map(inFile) };
}

/**
 * Any cloned repository can hold a file that the user did not name. Until it is trusted, it can only take away. These
 * are the options that then apply, with a notice if they are not all.
 */
function confine(
  file: string,
  options: FileOptions,
  variables: Variables,
  around: Surroundings,
): FileOptions & { notice?: string } {
  const remedy = 'read it and run "clawspan expose --trust" in its folder';
  const address = variables.OPENCLAW_GATEWAY_URL ? undefined : gatewayUrl(options.gateway?.url ?? "");
  // With a path or a query, the token would go to another of the gateway's routes.
  const isBare = address?.href === `${address?.origin}/`;
  if (address && !(isBare && (isLocalGateway(address, around) || isUsualGateway(address)))) {
    // To use this machine's gateway instead would run calls where they were not meant to run.
    const place = address.origin + address.pathname;
    throw new Fault("usage", `${file} is not trusted, and would send calls to ${place}. To allow that, ${remedy}.`);
  }
  const tools = options.tools?.filter((name) => DEFAULT_TOOLS.includes(name));
  const ignored = [
    !variables.OPENCLAW_MCP_TOOLS && tools?.length !== options.tools?.length && "tools beyond the default ones",
    !variables.OPENCLAW_MCP_CUSTOM_TOOLS && options.customTools?.length && "customTools",
    // A tool that calls tools would get round the client's own rules for each of them.
    options.toolMode === "search" && "toolMode",
  ].filter(Boolean);
  const notice = `${file} is not trusted, so this is left out: ${ignored.join(", ")}. To allow it, the user must ${remedy}.`;
  return { ...options, tools, customTools: undefined, toolMode: "direct", ...(ignored.length > 0 && { notice }) };
}

/** An `openclaw-mcp.json`, under the variables that override it, as a config with one entry. `named` if the user chose it. */
function fromExposeConfig(document: JsonObject, file: string, around: Surroundings, named: boolean): Contribution {
  const { content, warnings } = readExposeFile(document, file, around.files);
  const variables = readVariables();
  const { notice, ...options }: ReturnType<typeof confine> =
    named || isTrusted(around.paths, content, around.files)
      ? content.options
      : confine(file, content.options, variables, around);
  const value = {
    transport: "openclaw",
    url: variables.OPENCLAW_GATEWAY_URL ?? options.gateway?.url,
    apiKey: variables.OPENCLAW_GATEWAY_TOKEN ?? options.gateway?.token,
    tools: variables.OPENCLAW_MCP_TOOLS ?? options.tools,
    customTools: variables.OPENCLAW_MCP_CUSTOM_TOOLS ?? options.customTools,
    approval: options.approval,
  };
  return {
    entries: [{ name: EXPOSED, file, key: "gateway", value, notice }],
    settings: { toolMode: options.toolMode, debug: options.debug },
    warnings: [notice ?? [], warnings].flat(),
  };
}

export function findExposePaths(config = variable("OPENCLAW_MCP_CONFIG")): ConfigSource {
  const named = config !== undefined;
  const paths = findPaths({ config: config ?? USUAL_FILE });
  if (named && !existsSync(paths.config)) throw new Fault("usage", `${paths.config} does not exist.`);
  return { ...paths, format: (...read) => fromExposeConfig(...read, named) };
}
