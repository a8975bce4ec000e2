import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { isObject, type JsonObject, parseJson } from "../json.ts";
import type { CallRequest } from "../protocol/call-request.ts";
import { signature } from "../search/signature.ts";
import { didYouMean } from "../suggest.ts";
import type { Caller } from "./caller.ts";
import type { CallResult, RoutedCall } from "./calls/routed-call.ts";
import type { View } from "./view.ts";

// `toolMode: "search"`: three tools stand in for all the others.

const HITS = { usual: 8, most: 30 };
const NAME = { type: "string", description: "The tool's full name, as search_tools gave it." };

export const SEARCH_TOOLS: Tool[] = [
  {
    name: "search_tools",
    description:
      "Finds tools on the connected MCP servers. Search before you decide that something cannot be done. " +
      "Each hit shows a tool's arguments, so you can usually go straight to call_tool.",
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "What you want to do, in a few English words, or a tool's name." },
        limit: { type: "integer", minimum: 1, maximum: HITS.most, default: HITS.usual },
      },
      required: ["query"],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  {
    name: "describe_tool",
    description: "Gives one tool's whole description and schemas, for when its hit in search_tools is not enough.",
    inputSchema: { type: "object", properties: { name: NAME }, required: ["name"] },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  {
    name: "call_tool",
    description: "Calls a tool that search_tools found.",
    inputSchema: {
      type: "object",
      properties: { name: NAME, arguments: { type: "object", properties: {}, additionalProperties: true } },
      required: ["name"],
    },
  },
];

const said = (text: string): CallResult => ({ result: { content: [{ type: "text", text }] } });

function textAt(args: JsonObject, key: string): string {
  if (typeof args[key] === "string" && args[key].trim()) return args[key];
  throw new Fault("usage", `"${key}" is required, as text.`);
}

async function search(view: View, args: JsonObject, caller: Caller): Promise<CallResult> {
  const limit = Math.min(Math.max(1, Math.floor(Number(args.limit)) || HITS.usual), HITS.most);
  const hits = await view.search(textAt(args, "query"), limit, caller.session);
  view.found(hits, caller);
  return said(hits.map(signature).join("\n\n") || "No tool matches. Try other words, or the name of the service.");
}

async function describe(view: View, name: string, { session }: Caller): Promise<CallResult> {
  const tools = await view.list("tools", session);
  const tool = tools.find((each) => each.name === name);
  if (tool) return said(JSON.stringify(tool));
  throw new Fault(
    "not-found",
    `There is no tool "${name}".${didYouMean(
      name,
      tools.map((each) => `${each.name}`),
    )}`,
  );
}

function callNamed(view: View, params: JsonObject, args: JsonObject, caller: Caller): RoutedCall | Promise<RoutedCall> {
  const stray = Object.keys(args).find((key) => key !== "name" && key !== "arguments");
  if (stray)
    throw new Fault(
      "usage",
      `Nothing was called: call_tool has no "${stray}". Put the tool's own arguments in "arguments".`,
    );
  const inner = typeof args.arguments === "string" ? parseJson(args.arguments) : (args.arguments ?? {});
  if (!isObject(inner)) throw new Fault("usage", '"arguments" must be an object.');
  return view.route(
    { method: "tools/call", params: { ...params, name: textAt(args, "name"), arguments: inner } },
    caller,
  );
}

/** Any other name is called as usual, since a client may know a tool already. */
export async function routeInSearchMode(
  view: View,
  request: CallRequest,
  caller: Caller,
): Promise<RoutedCall | CallResult> {
  const { params } = request;
  const args = params.arguments ?? {};
  if (params.name === "search_tools") return search(view, args, caller);
  if (params.name === "describe_tool") return describe(view, textAt(args, "name"), caller);
  return params.name === "call_tool" ? callNamed(view, params, args, caller) : view.route(request, caller);
}
