import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { everything, httpServer } from "../test/support/basics.ts";

/** The least that a facade can do: it answers the handshake and lists server-everything's tools, from memory. */
export async function bareFacade() {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ ...everything(), stderr: "ignore" }));
  const { tools } = await client.listTools();
  await client.close();
  const capabilities = { tools: {}, prompts: {}, resources: {} };
  const results = {
    initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "floor", version: "1" } },
    "tools/list": { tools },
  };
  const server = await httpServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(request.method === "DELETE" ? 200 : 405).end();
    const { id, method } = await json(request);
    if (id === undefined) return void response.writeHead(202).end();
    const session = request.headers["mcp-session-id"] ?? randomUUID();
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": session });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
  });
  return { entry: { url: server.origin, transport: "streamable-http" }, [Symbol.asyncDispose]: server.close };
}
