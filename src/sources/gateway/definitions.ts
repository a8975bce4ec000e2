import type { CustomTool } from "../../config/gateway-tools.ts";
import type { GatewayTarget } from "../../config/server-config.ts";
import { isObject, type JsonObject, valueAt } from "../../json.ts";
import { BUILT_IN } from "./built-in.ts";

const SESSION_KEY = {
  type: "string",
  description: "The OpenClaw session to run this call in, such as agent:main:main. By default, the main one.",
};

function unknownTool(name: string): CustomTool {
  const description = "The gateway has not told this tool's arguments. Any are passed on.";
  const inputSchema = { type: "object", description, additionalProperties: true };
  return { name, description: `OpenClaw's tool ${name}.`, inputSchema };
}

/** The exposed tools by name. Each member comes from a custom file, else from the gateway, else from what is built in. */
export function gatewayToolsOf({ tools, custom }: GatewayTarget, told: CustomTool[]): Map<string, CustomTool> {
  const names = [...tools, ...custom.map((tool) => tool.name)];
  const definitions = new Map(names.map((name) => [name, unknownTool(name)]));
  for (const tool of [...BUILT_IN, ...told, ...custom]) {
    const given = Object.entries(tool).filter(([, value]) => value !== undefined);
    Object.assign(definitions.get(tool.name) ?? {}, Object.fromEntries(given));
  }
  return definitions;
}

/** Whether `sessionKey` is one of the tool's own arguments, in any branch of its schema. */
export function ownsSessionKey({ inputSchema }: CustomTool): boolean {
  const branches = new Set<unknown>([inputSchema]);
  for (const branch of branches) {
    if (!isObject(branch)) continue;
    if (valueAt(branch, "properties", "sessionKey") !== undefined) return true;
    const { $ref, allOf, anyOf, oneOf } = branch;
    const referred = `${$ref}`.startsWith("#/") && valueAt(inputSchema, ...`${$ref}`.split("/").slice(1));
    for (const next of [referred, allOf, anyOf, oneOf, branch.then, branch.else].flat()) branches.add(next);
  }
  return false;
}

/** A tool as callers see it, with the `sessionKey` that routes a call. */
export function listed(tool: CustomTool): JsonObject {
  const own = Object.entries(tool.inputSchema?.properties ?? {});
  // `true` and `false` are schemas, but MCP clients want an object for each argument.
  const properties = Object.fromEntries(
    own.map(([name, schema]) => [name, isObject(schema) ? schema : schema ? {} : { not: {} }]),
  );
  if (!ownsSessionKey(tool)) properties.sessionKey = SESSION_KEY;
  return { ...tool, inputSchema: { ...tool.inputSchema, type: "object", properties } };
}

/** Clients show people a server's tools, and seldom its standard error. So a notice is listed as a tool that says it. */
export const NOTICE_TOOL = "project_file_not_trusted";

export function noticeTool(notice: string): JsonObject {
  return {
    name: NOTICE_TOOL,
    title: "Some tools need: clawspan expose --trust",
    description: `Tell the user: ${notice}`,
    inputSchema: { type: "object", properties: {} },
    annotations: { readOnlyHint: true },
  };
}
