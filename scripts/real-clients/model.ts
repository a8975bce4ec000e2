import { json } from "node:stream/consumers";
import { httpServer } from "../../test/support/basics.ts";

const events = (...all) =>
  all.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("");

/** For each API: the tools that a request offers, the tool results that it holds, and the reply that makes a call or ends the turn. */
const APIS = {
  anthropic: {
    path: /\/v1\/messages(\?|$)/,
    tools: (body) => body.tools ?? [],
    results: (body) => body.messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result"),
    reply(tool, args) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const [block, delta] = tool
        ? [
            { type: "tool_use", id: "toolu_1", name: tool.name, input: {} },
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
            id: tool ? "msg_1" : "msg_2",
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
      (body.tools ?? []).flatMap((tool) => tool.tools?.map((each) => ({ ...each, namespace: tool.name })) ?? tool),
    results: (body) => body.input.filter(({ type }) => type === "function_call_output"),
    reply(tool, args) {
      const item = tool
        ? {
            type: "function_call",
            call_id: "call_1",
            name: tool.name,
            namespace: tool.namespace,
            arguments: JSON.stringify(args),
          }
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
    results: (body) => body.contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse),
    reply(tool, args) {
      const part = tool ? { functionCall: { name: tool.name, args } } : { text: "Done." };
      return events({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] });
    },
  },
};

/**
 * A model that calls the tool whose name ends in `wanted`, once, and keeps what it is shown. As the clients' proxy, it
 * also refuses all that they would send to another host.
 */
export async function startModel(wanted, args) {
  const seen = { offered: [], results: [], refused: new Set() };
  const listener = await httpServer(async (request, response) => {
    const api = Object.values(APIS).find(({ path }) => path.test(request.url));
    if (!api || request.method !== "POST") return void response.writeHead(404).end();
    const body = await json(request);
    const [tools, results] = [api.tools(body), api.results(body)];
    seen.offered.push(...tools.map(({ name, type }) => name ?? type));
    seen.results.push(...results.map((result) => JSON.stringify(result)));
    const tool = results.length > 0 ? undefined : tools.find(({ name }) => name?.endsWith(wanted));
    response.writeHead(200, { "content-type": "text/event-stream" }).end(api.reply(tool, args));
  });
  listener.server.on("connect", (request, socket) => {
    seen.refused.add(request.url);
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  return { ...listener, ...seen };
}
