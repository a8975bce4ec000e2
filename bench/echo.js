// The least that a server can do, in both eras: over stdio, or with a port as its argument, over HTTP.
import { createInterface } from "node:readline";

const LINE = 'A line of ordinary text, with "quotes", a number such as 1234 and an accent: é.\n';
const serverInfo = { name: "echo", version: "1" };
const capabilities = { tools: {}, prompts: {}, resources: { subscribe: true }, completions: {} };
const object = (properties) => ({ type: "object", properties });
const string = { type: "string" };
const number = { type: "number" };
const tools = Array.from({ length: 30 }, (_, index) => ({
  name: `echo${index || ""}`,
  description: "Says it back.",
  inputSchema: object({ text: string, bytes: number, shape: string }),
}));
tools[1].outputSchema = object({ rows: { type: "array", items: object({ id: number, name: string }) } });
const fresh = { ttlMs: 0, cacheScope: "private" };
const said = (text) => ({ content: [{ type: "text", text }] });

/** Results of about so many bytes. */
const SHAPES = {
  text: (bytes) => said(LINE.repeat(bytes / Buffer.byteLength(JSON.stringify(LINE).slice(1, -1)))),
  image: (bytes) => ({
    content: [{ type: "image", mimeType: "image/png", data: "iVBORw0KGgoA".padEnd(bytes, "AB/9") }],
  }),
  rows(bytes) {
    const structuredContent = { rows: Array.from({ length: bytes / 70 }, (_, id) => ({ id, name: `row ${id}` })) };
    return { ...said(JSON.stringify(structuredContent)), structuredContent };
  },
};

const QUESTIONS = {
  "elicitation/create": { message: "Your name?", requestedSchema: object({ name: string }) },
  "sampling/createMessage": { messages: [{ role: "user", content: { type: "text", text: LINE } }], maxTokens: 9 },
};
/** By the id of a question, the call that waits for its answer. */
const asking = new Map();

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities, serverInfo }),
  "server/discover": () => process.env.ERA === "2026" && { ...fresh, supportedVersions: ["2026-07-28"], capabilities },
  ping: () => ({}),
  "tools/list": () => ({ ...fresh, tools }),
  "tools/call": ({ arguments: { text, bytes, shape = "text", upload } }) =>
    bytes ? SHAPES[shape](bytes) : said(text ?? `${upload.length}`),
  "prompts/list": () => ({ ...fresh, prompts: [{ name: "greet" }] }),
  "prompts/get": () => ({ messages: [{ role: "user", content: { type: "text", text: LINE } }] }),
  "resources/list": () => ({ ...fresh, resources: [{ uri: "note://a", name: "a" }] }),
  "resources/templates/list": () => ({ ...fresh, resourceTemplates: [] }),
  "resources/read": ({ uri }) => ({ ...fresh, contents: [{ uri, text: LINE }] }),
  "resources/subscribe": () => ({}),
  "completion/complete": () => ({ completion: { values: ["Ada"] } }),
};

/** The messages that go back for one that came. */
function replies({ id, method, params }) {
  if (id === undefined) return [];
  if (!method) return [asking.get(id)].filter(() => asking.delete(id));
  const result = METHODS[method]?.(params);
  if (!result) return [{ id, error: { code: -32601, message: "No such method" } }];
  if (params?._meta?.["io.modelcontextprotocol/protocolVersion"]) result.resultType = "complete";
  const { asks, touches, steps = 0 } = params?.arguments ?? {};
  if (asks) {
    asking.set(`ask ${id}`, { id, result });
    return [{ id: `ask ${id}`, method: asks, params: QUESTIONS[asks] }];
  }
  if (touches)
    return [
      { method: "notifications/resources/updated", params: { uri: touches } },
      { id, result },
    ];
  const step = (_, progress) => ({
    method: "notifications/progress",
    params: { progressToken: params._meta.progressToken, progress },
  });
  return [...Array.from({ length: steps }, step), { id, result }];
}

const answer = (text) => replies(JSON.parse(text)).map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }));

if (process.argv[2]) {
  const { createServer } = await import("node:http");
  const EVENTS = { "content-type": "text/event-stream" };
  const events = (messages) => messages.map((message) => `event: message\ndata: ${message}\n\n`).join("");
  const streams = [];

  // `/mcp` answers in JSON, `/events` in an event stream as the SDK's servers do, and `/sse` is the legacy transport.
  createServer(({ method, url }, response) => {
    if (method === "GET" && url === "/sse") {
      return response.writeHead(200, EVENTS).write(`event: endpoint\ndata: /post/${streams.push(response)}\n\n`);
    }
    if (!/^\/(mcp|events|post\/\d+)$/.test(url)) return response.writeHead(404).end();
    if (method !== "POST") return response.writeHead(405).end();
    let body = "";
    response.req.setEncoding("utf8").on("data", (chunk) => (body += chunk));
    response.req.on("end", () => {
      const messages = answer(body);
      const stream = streams[url.slice("/post/".length) - 1];
      stream?.write(events(messages));
      if (stream || messages.length === 0) response.writeHead(202).end();
      else if (url === "/events") response.writeHead(200, EVENTS).end(events(messages));
      else response.writeHead(200, { "content-type": "application/json" }).end(messages[0]);
    });
  }).listen(Number(process.argv[2]), "127.0.0.1");
} else {
  createInterface({ input: process.stdin }).on("line", (line) => {
    for (const message of answer(line)) process.stdout.write(`${message}\n`);
  });
}
