import type { AnyAgentTool, OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { JsonObject } from "../json.ts";
import { resident } from "./resident.ts";

export const STATUS_TOOL = "clawspan_status";
export const RESULT_TOOL = "clawspan_result";

const TOOLS = [
  {
    name: STATUS_TOOL,
    label: "MCP server status",
    description:
      "Tells which of your MCP servers are ready, down or in need of sign-in, and what the user can do about it. " +
      "Use it when a server's tools are missing or fail.",
    parameters: { type: "object", properties: {} },
  },
  {
    name: RESULT_TOOL,
    label: "Read a stored result",
    description:
      "Reads a large MCP result that was stored under a clawspan-result: handle. " +
      "It returns a page, or with search the matches, or with pick some JSON fields.",
    parameters: {
      type: "object",
      properties: {
        handle: { type: "string", description: "As given, with its clawspan-result: prefix." },
        offset: { type: "integer", minimum: 0, description: "Where to go on, as the last answer said." },
        search: { type: "string", description: "Literal text to find, in any case." },
        pick: {
          type: "array",
          items: { type: "string" },
          description: "JSON paths, such as items[*].id or rows[0:10].",
        },
      },
      required: ["handle"],
    },
  },
];

export function registerAgentTools(api: OpenClawPluginApi): void {
  for (const tool of TOOLS) {
    api.registerTool(
      (context) => {
        const agents = resident().bridge?.agents;
        if (!agents) return null;
        agents.runs.meet(context);
        const execute = async (_id: string, args: JsonObject) => {
          const text = agents.runTool(tool.name, args, context.sessionId);
          return { content: [{ type: "text", text }], details: {} };
        };
        // Both answers hold servers' words, which the host then marks as untrusted.
        return { ...tool, resultContentSource: "network", execute } as AnyAgentTool;
      },
      { name: tool.name },
    );
  }
}
