import { existsSync } from "node:fs";
import { dirname, normalize, resolve } from "node:path";
import * as z from "zod";
import rooms from "../../tools/rooms.json" with { type: "json" };
import { Fault } from "../errors.ts";
import { isObject, type JsonObject, valueAt } from "../json.ts";
import type { ConfigFiles } from "./files.ts";
import { parseOptions } from "./options.ts";
import { expandHome } from "./paths.ts";
import { type GatewayOptions, toolName } from "./schema.ts";

export const DEFAULT_TOOLS = ["web_search", "web_fetch", "browser", "pdf", "message", "canvas", "sessions_send"];

/** A tool as a custom tool file defines it. What it leaves out comes from the gateway. */
export interface CustomTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: JsonObject;
  annotations?: JsonObject;
}

/** Only what a strict client would refuse the whole list over is checked. The rest of JSON Schema passes as it is. */
const parameters = z.looseObject({
  type: z.literal("object", 'expected "object", since a tool takes named arguments').optional(),
  properties: z.record(z.string(), z.union([z.looseObject({}), z.boolean()], "expected a schema")).optional(),
  required: z.array(z.string()).optional(),
});

const hint = z.boolean().optional();

/** The members of OpenClaw's `registerTool`, or of an MCP tool. */
const definition = z.strictObject({
  name: toolName,
  label: z.string().optional(),
  title: z.string().optional(),
  description: z.string().optional(),
  parameters: parameters.optional(),
  inputSchema: parameters.optional(),
  annotations: z
    .object({ readOnlyHint: hint, destructiveHint: hint, idempotentHint: hint, openWorldHint: hint })
    .optional(),
});

function readDefinition(value: unknown, where: string, warnings: string[]): CustomTool[] {
  const warn = (path: string[], message: string): number => warnings.push(`${[where, ...path].join(".")}: ${message}.`);
  const skip = (path: string[], message: string): never[] => {
    warn(path, `${message}. The tool is left out`);
    return [];
  };
  if (!isObject(value)) return skip([], 'expected an object with a "name"');
  if (JSON.stringify(value).includes("\uFFFD"))
    return skip([], "holds bytes that are not UTF-8; save the file as UTF-8");
  const members = Object.fromEntries(Object.entries(value).filter(([key, item]) => key !== "$schema" && item !== null));
  const { value: tool, wrong, unknown } = parseOptions(definition, members);
  for (const { path, message } of unknown) warn(path, message);
  if (!tool) return wrong.flatMap(({ path, message }) => skip(path, message));
  const { name, label, title = label, description, annotations } = tool;
  return [{ name, title, description, annotations, inputSchema: tool.parameters ?? tool.inputSchema }];
}

function readToolFile(file: string, document: unknown, warnings: string[]): CustomTool[] {
  if (document === undefined) throw new Fault("usage", `The custom tool file ${file} does not exist.`);
  const list = valueAt(document, "tools") ?? document;
  if (!Array.isArray(list)) return readDefinition(list, `${file}: tool`, warnings);
  return list.flatMap((value, index) => readDefinition(value, `${file}: tools.${index}`, warnings));
}

/** The tools of an entry's `customTools`. A bad file or tool costs only itself, and adds to `warnings`. */
export function readCustomTools(
  { customTools = [] }: Pick<GatewayOptions, "customTools">,
  configFile: string,
  files: ConfigFiles,
  warnings: string[],
): CustomTool[] {
  return customTools.flatMap((name) => {
    const places = [dirname(configFile), "."].map((folder) => resolve(folder, expandHome(name)));
    try {
      // It is in the code, since the gateway's hub outlives the package's files. No project's file takes its place.
      if (normalize(name) === normalize("tools/rooms.json")) return readToolFile(name, rooms, warnings);
      const file = places.find(existsSync) ?? `${places[0]}`;
      return readToolFile(file, files.value(file), warnings);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      warnings.push(`${error.message} Its tools are left out.`);
      return [];
    }
  });
}
