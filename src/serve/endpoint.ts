import type { IncomingMessage, ServerResponse } from "node:http";
import {
  classifyInboundRequest,
  isJsonContentType,
  type JSONRPCMessage,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import { relayChanges } from "./changes.ts";
import { createServer, type Face } from "./mcp-server.ts";
import { ModernHandler } from "./modern.ts";
import { Refusal, readJson } from "./replies.ts";
import { SessionTransport } from "./session-transport.ts";

function header(request: IncomingMessage, name: string): string | undefined {
  return request.headers[name]?.toString();
}

/** One MCP address as one token sees it, for callers of both eras. */
export class Endpoint {
  readonly #face: Face;
  readonly #token: string;
  readonly #sessions = new Map<string | undefined, SessionTransport>();
  #modern?: ModernHandler;

  constructor(face: Face, token: string) {
    this.#face = face;
    this.#token = token;
  }

  /** Whether it has nothing to lose by being dropped. */
  get unused(): boolean {
    return this.#sessions.size === 0;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method === "POST") return this.#post(request, response);
    if (request.method === "GET" && request.headers["mcp-session-id"]) return this.#session(request).listen(response);
    if (request.method !== "DELETE" || !request.headers["mcp-session-id"]) {
      throw new Refusal(405, "This is a Streamable HTTP endpoint of MCP: send requests to it with POST.");
    }
    await this.#session(request).close();
    response.writeHead(200).end();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values(), this.#modern].map((each) => each?.close()));
  }

  async #post(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!isJsonContentType(header(request, "content-type"))) {
      throw new Refusal(415, "Content-Type must be application/json.");
    }
    const body = await readJson(request);
    const protocolVersionHeader = header(request, "mcp-protocol-version");
    const route = classifyInboundRequest({ httpMethod: "POST", protocolVersionHeader, body });
    if (route.kind !== "legacy") {
      // The SDK words the refusal of a malformed request, too.
      this.#modern ??= new ModernHandler(this.#face, this.#face.view.hub.standingSession(this.#token));
      return this.#modern.handle(request, body, response);
    }
    const session = route.reason === "initialize" ? await this.#open() : this.#session(request);
    session.post(body as JSONRPCMessage, response);
  }

  #session(request: IncomingMessage): SessionTransport {
    const id = header(request, "mcp-session-id");
    const version = header(request, "mcp-protocol-version");
    if (!id) throw new Refusal(400, "Send initialize first, then its Mcp-Session-Id with every request.");
    if (version && !SUPPORTED_PROTOCOL_VERSIONS.includes(version)) {
      throw new Refusal(400, `Unsupported protocol version. Use one of: ${SUPPORTED_PROTOCOL_VERSIONS.join(", ")}.`);
    }
    const session = this.#sessions.get(id);
    if (!session) throw new Refusal(404, "Session not found. Send initialize again.", -32001);
    return session;
  }

  async #open(): Promise<SessionTransport> {
    const { view } = this.#face;
    const session = view.hub.openSession();
    const server = await createServer(this.#face, session);
    const transport = new SessionTransport();
    relayChanges(view, session, server);
    server.onclose = () => {
      this.#sessions.delete(transport.sessionId);
      void view.hub.endSession(session);
    };
    await server.connect(transport);
    this.#sessions.set(transport.sessionId, transport);
    return transport;
  }
}
