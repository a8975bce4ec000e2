// Gives any file, and answers a file with its digest: over stdio, or with a port as its argument, over HTTP.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const tool = (name, properties) => ({ name, inputSchema: { type: "object", properties } });
const string = { type: "string" };
const tools = [
  tool("give", { uri: string, caption: string }),
  tool("repeat", { uri: string }),
  tool("take", { data: { ...string, contentEncoding: "base64" } }),
];
const resourceAt = (uri) => ({ uri, blob: readFileSync(fileURLToPath(uri), "base64") });
const blockAt = (uri) => ({ type: "resource", resource: resourceAt(uri) });

const CALLS = {
  give: ({ uri, caption }) => ({ content: [{ type: "text", text: caption }, blockAt(uri)] }),
  // As `read_media_file` of the reference filesystem server answers.
  repeat: ({ uri }) => {
    const content = [blockAt(uri)];
    return { content, structuredContent: { content } };
  },
  take: ({ data }) => ({ content: [{ type: "text", text: hash("sha256", Buffer.from(data, "base64")) }] }),
};

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {}, resources: {} },
    serverInfo: { name: "files", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name, arguments: args }) => CALLS[name](args),
  "resources/list": () => ({ resources: [] }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "resources/read": ({ uri }) => ({ contents: [resourceAt(uri)] }),
};

function answer(line) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return undefined;
  const result = METHODS[method]?.(params);
  return JSON.stringify({
    jsonrpc: "2.0",
    id,
    ...(result ? { result } : { error: { code: -32601, message: "No such method" } }),
  });
}

if (process.argv[2]) {
  // `/mcp` answers in JSON, and `/events` in an event stream whose lines end as those of Python's SDK do.
  createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = answer(await text(request));
    if (!message) response.writeHead(202).end();
    else if (request.url === "/mcp") response.writeHead(200, { "content-type": "application/json" }).end(message);
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${message}\r\n\r\n`);
  }).listen(Number(process.argv[2]), "127.0.0.1");
} else {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const message = answer(line);
    if (message) process.stdout.write(`${message}\n`);
  });
}
