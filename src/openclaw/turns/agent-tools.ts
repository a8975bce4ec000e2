import { LIMITS } from "../../limits.ts";

// The tools that the plugin itself gives to agents.

export const STATUS_TOOL = "clawspan_status";
export const RESULT_TOOL = "clawspan_result";
export const WATCH_TOOL = "clawspan_watch";
export const SERVERS_TOOL = "clawspan_servers";
export const CALLS_TOOL = "clawspan_calls";

export const AGENT_TOOLS = [
  {
    name: CALLS_TOOL,
    label: "Background MCP calls",
    description:
      "For MCP calls that answered in_background or awaiting_approval. With no id it lists yours in this conversation. " +
      "With an id it returns the call's result, or its progress if it is still running. It can also wait or cancel.",
    parameters: {
      type: "object",
      properties: {
        id: { type: "string" },
        waitSeconds: {
          type: "number",
          description: `How long to wait for its end, up to ${LIMITS.callsToolWaitMs / 1000}. The user has to wait too.`,
        },
        cancel: { type: "boolean", description: "Ends the call. Its server may have done part of the work." },
      },
    },
  },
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
  {
    name: SERVERS_TOOL,
    label: "Find or propose an MCP server",
    description:
      "Gets new tools, when the user wants something for a service or database that you have none for. " +
      "With find it searches the MCP registry. With propose it asks the owner to add a server.",
    parameters: {
      type: "object",
      properties: {
        find: { type: "string", description: "A few words, such as postgres." },
        propose: { type: "string", description: "A name that find gave, an npm package or a server's URL." },
        set: {
          type: "object",
          additionalProperties: true,
          description: "With propose: values for the server's needs, by the keys that find gave. Never a secret.",
        },
      },
    },
  },
  {
    name: WATCH_TOOL,
    label: "Watch for a change",
    description:
      "Watches an MCP resource, or what a read-only MCP tool returns, for 30 days. You are woken with what differs " +
      'when it changes. Use it for "tell me when…", in the place of a cron job. With no arguments, it lists your watches.',
    parameters: {
      type: "object",
      properties: {
        server: { type: "string", description: "The server's name, or the prefix of its tools." },
        resource: { type: "string", description: "A resource's URI. Give this or tool." },
        tool: { type: "string", description: "A tool to call at each look. Its result should hold no clock." },
        arguments: { type: "object", additionalProperties: true, description: "That tool's arguments." },
        everySeconds: { type: "number", description: "Between looks: 300 unless given, and at least 10." },
        note: {
          type: "string",
          description: "Needed to start one: what to do at a change. It is all that you may recall.",
        },
        stop: { type: "string", description: "The id of a watch to stop." },
      },
    },
  },
];
