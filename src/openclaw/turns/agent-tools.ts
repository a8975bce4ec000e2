// The tools that the plugin itself gives to agents.

export const STATUS_TOOL = "clawspan_status";
export const RESULT_TOOL = "clawspan_result";

export const AGENT_TOOLS = [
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
