import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { createMcpHandler, type McpHttpHandler } from "@modelcontextprotocol/server";
import type { Session } from "../hub/session.ts";
import { watchLists } from "./changes.ts";
import { createServer, type Face } from "./mcp-server.ts";

/** Serves the 2026 requests of one token at one endpoint. */
export class ModernHandler {
  readonly #handler: McpHttpHandler;
  readonly #unwatch: () => void;

  constructor(face: Face, session: Session) {
    const handler = createMcpHandler(() => createServer(face, session), { legacy: "reject" });
    this.#handler = handler;
    this.#unwatch = watchLists(face.view, session, (topic) => handler.notify[`${topic}Changed`]());
  }

  async handle(request: IncomingMessage, body: unknown, response: ServerResponse): Promise<void> {
    const gone = new AbortController();
    response.once("close", () => response.writableFinished || gone.abort());
    const headers = Object.entries(request.headers).map(([name, value]) => [name, `${value}`]);
    const init = { method: "POST", headers, signal: gone.signal } as RequestInit;
    const reply = await this.#handler.fetch(new Request("http://localhost/", init), { parsedBody: body });
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    // A client that hangs up has cancelled its request, which is no error of ours.
    await pipeline(reply.body ?? [], response).catch(() => {});
  }

  close(): Promise<void> {
    this.#unwatch();
    return this.#handler.close();
  }
}
