import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { httpServer } from "./basics.ts";

const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : `${content}`;

/** OpenClaw follows a user's message with one of its own, which may quote older ones. */
const isHostContext = (message) => textOf(message).startsWith("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT");

function promptsIn(message) {
  if (message.role !== "user" || isHostContext(message)) return [];
  return textOf(message).match(/\bscript-\w{8}/g) ?? [];
}

/**
 * A chat-completions server that plays scripts. A script is a list of steps: `[tool, arguments]` makes that call, a
 * function is awaited in mid-turn, and a string at the end is the reply.
 */
export async function startModel() {
  const scripts = new Map();

  /** The requests that offered no tools, as a server's sampling does. */
  const completions = [];

  /** The message that each turn began with. */
  const openings = [];

  const trouble = { isDown: false };

  async function next(body) {
    const last = body.messages.findLast((message) => !isHostContext(message));
    if (body.tools && last.role === "user") openings.push(textOf(last));
    if (!body.tools) completions.push(body);
    const script = scripts.get(body.messages.flatMap(promptsIn).at(-1));
    if (!script || script.finished) return { content: body.tools ? "Done." : "A plain completion." };
    script.firstRequestAt ??= performance.now();
    script.request ??= body;
    script.latest = body;
    script.tools = body.tools?.map((tool) => tool.function.name) ?? [];
    if (script.called) script.results.push(textOf(body.messages.findLast((message) => message.role === "tool")));
    while (typeof script.steps[0] === "function") await script.steps.shift()(script);
    const step = script.steps.shift();
    if (!Array.isArray(step)) {
      script.finished = true;
      script.resolve(script);
      return { content: step ?? "Done." };
    }
    script.called = true;
    const [tool, args = {}] = step;
    // Under Tool Search, the model reaches MCP tools through one tool of the host's.
    const direct = script.tools.includes(tool) || !script.tools.includes("tool_call");
    const call = direct ? { name: tool, arguments: args } : { name: "tool_call", arguments: { id: tool, args } };
    const id = `call_${randomUUID().slice(0, 8)}`;
    return {
      tool_calls: [
        { index: 0, id, type: "function", function: { ...call, arguments: JSON.stringify(call.arguments) } },
      ],
    };
  }

  const server = await httpServer(async (request, response) => {
    // A cron run first checks that a local provider is up.
    if (request.method === "GET") return void response.end("{}");
    if (trouble.isDown) return void response.writeHead(400).end('{"error":{"message":"The model is down."}}');
    const delta = await next(await json(request));
    const event = (choice) =>
      `data: ${JSON.stringify({ id: "1", object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] })}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(event({ delta: { role: "assistant", ...delta } }));
    response.end(`${event({ delta: {}, finish_reason: delta.tool_calls ? "tool_calls" : "stop" })}data: [DONE]\n\n`);
  });

  /** Whoever sends `prompt` to the agent gets these steps played. */
  function script(...steps) {
    const prompt = `script-${randomUUID().slice(0, 8)}`;
    const { promise, resolve } = Promise.withResolvers();
    scripts.set(prompt, { steps, results: [], resolve });
    return { prompt, played: promise };
  }

  return { ...server, script, completions, openings, trouble };
}
