// The least that a server can do, in both eras: over stdio, or with a port as its argument, over Streamable HTTP.
import { createInterface } from "node:readline";

const LINE = 'A line of ordinary text, with "quotes", a number such as 1234 and an accent: é.\n';
const serverInfo = { name: "echo", version: "1" };
const capabilities = { tools: {}, prompts: {}, resources: {} };
const properties = { text: { type: "string" }, bytes: { type: "number" } };
const tools = Array.from({ length: 30 }, (_, index) => ({
  name: `echo${index || ""}`,
  description: "Says it back.",
  inputSchema: { type: "object", properties },
}));
const fresh = { ttlMs: 0, cacheScope: "private" };

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities, serverInfo }),
  "server/discover": () => process.env.ERA === "2026" && { ...fresh, supportedVersions: ["2026-07-28"], capabilities },
  ping: () => ({}),
  "tools/list": () => ({ ...fresh, tools }),
  "tools/call": ({ arguments: { text, bytes } }) => ({
    content: [
      { type: "text", text: text ?? LINE.repeat(bytes / Buffer.byteLength(JSON.stringify(LINE).slice(1, -1))) },
    ],
  }),
  "prompts/list": () => ({ ...fresh, prompts: [{ name: "greet" }] }),
  "prompts/get": () => ({ messages: [{ role: "user", content: { type: "text", text: LINE } }] }),
  "resources/list": () => ({ ...fresh, resources: [{ uri: "note://a", name: "a" }] }),
  "resources/templates/list": () => ({ ...fresh, resourceTemplates: [] }),
  "resources/read": ({ uri }) => ({ ...fresh, contents: [{ uri, text: LINE }] }),
};

function answer(text) {
  const { id, method, params } = JSON.parse(text);
  if (id === undefined) return "";
  const result = METHODS[method]?.(params);
  if (result && params?._meta?.["io.modelcontextprotocol/protocolVersion"]) result.resultType = "complete";
  return JSON.stringify({
    jsonrpc: "2.0",
    id,
    ...(result ? { result } : { error: { code: -32601, message: "No such method" } }),
  });
}

if (process.argv[2]) {
  const { createServer } = await import("node:http");
  createServer((request, response) => {
    if (request.method !== "POST" || request.url !== "/mcp")
      return response.writeHead(request.url === "/mcp" ? 405 : 404).end();
    let body = "";
    request.on("data", (chunk) => (body += chunk));
    request.on("end", () => {
      const reply = answer(body);
      response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply);
    });
  }).listen(Number(process.argv[2]), "127.0.0.1");
} else {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const reply = answer(line);
    if (reply) process.stdout.write(`${reply}\n`);
  });
}
