import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { httpServer } from "../../test/support/basics.ts";

const events = (...all) =>
  all.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("");

/** For each API: the tools that a request offers, its messages and their tool results, and the reply that makes a call or ends the turn. */
const APIS = {
  anthropic: {
    path: /\/v1\/messages(\?|$)/,
    tools: (body) => body.tools ?? [],
    messages: (body) => body.messages,
    results: (body) => body.messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result"),
    reply(tool, args, id) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const [block, delta] = tool
        ? [
            { type: "tool_use", id: `toolu_${id}`, name: tool.name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(args) },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text: "Done." },
          ];
      return events(
        {
          type: "message_start",
          message: {
            id: `msg_${randomUUID()}`,
            type: "message",
            role: "assistant",
            content: [],
            model: "mock",
            usage,
          },
        },
        { type: "content_block_start", index: 0, content_block: block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      );
    },
  },
  openai: {
    path: /\/responses$/,
    tools: (body) =>
      [body, ...body.input]
        .flatMap(({ tools = [] }) => tools)
        .flatMap((tool) => tool.tools?.map((each) => ({ ...each, namespace: tool.name })) ?? tool),
    messages: (body) => body.input,
    results: (body) => body.input.filter(({ type }) => /^(function|custom_tool)_call_output$/.test(type)),
    reply(tool, args, id) {
      const calls = {
        function: { type: "function_call", arguments: JSON.stringify(args) },
        custom: { type: "custom_tool_call", input: args },
        tool_search: { type: "tool_search_call", execution: "client", arguments: args },
      };
      const item = tool
        ? { ...calls[tool.type], call_id: `call_${id}`, name: tool.name, namespace: tool.namespace }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
      return events(
        { type: "response.created", response: { id: "resp_1" } },
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id: "resp_1" } },
      );
    },
  },
  google: {
    path: /:streamGenerateContent/,
    tools: (body) => (body.tools ?? []).flatMap((group) => group.functionDeclarations ?? []),
    messages: (body) => body.contents,
    results: (body) => body.contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse),
    reply(tool, args) {
      const part = tool ? { functionCall: { name: tool.name, args } } : { text: "Done." };
      return events({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] });
    },
  },
};

/**
 * Serves all three APIs. `decide` gets what a request holds, and returns the `tool` to call with `args`, or nothing to
 * end the turn. As the clients' proxy, it also refuses all that they would send to another host.
 */
export async function serveModel(decide) {
  const refused = new Set();
  const listener = await httpServer(async (request, response) => {
    const api = Object.values(APIS).find(({ path }) => path.test(request.url));
    // A 426 has Codex go from WebSocket to HTTP at once.
    if (!api || request.method !== "POST") return void response.writeHead(request.headers.upgrade ? 426 : 404).end();
    const body = await json(request);
    const holds = { body, tools: api.tools(body), messages: api.messages(body), results: api.results(body) };
    const { tool, args, id = randomUUID().slice(0, 8) } = (await decide(holds)) ?? {};
    response.writeHead(200, { "content-type": "text/event-stream" }).end(api.reply(tool, args, id));
  });
  listener.server.on("connect", (request, socket) => {
    refused.add(request.url);
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  const proxy = { HTTPS_PROXY: listener.origin, HTTP_PROXY: listener.origin, NO_PROXY: "127.0.0.1,localhost" };
  return { ...listener, refused, proxy };
}

/** A model that calls the tool whose name ends in `wanted`, once, and keeps what it is shown. */
export async function startModel(wanted, args) {
  const seen = { offered: [], results: [] };
  const model = await serveModel(({ tools, results }) => {
    seen.offered.push(...tools.map(({ name, type }) => name ?? type));
    seen.results.push(...results.map((result) => JSON.stringify(result)));
    return results.length > 0 ? undefined : { tool: tools.find(({ name }) => name?.endsWith(wanted)), args };
  });
  return { ...model, ...seen };
}
