import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import type { TokenHolder } from "../hub/session.ts";
import type { Sessions } from "../hub/sessions.ts";
import { valueAt } from "../json.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, fromHeader, LEGACY_VERSIONS, META, MODERN_VERSION, nameHeaderOf } from "../protocol/messages.ts";
import { wrongParamHeader } from "../protocol/param-headers.ts";
import { Backlog } from "./backlog.ts";
import type { Face } from "./face.ts";
import { HttpReply } from "./http-reply.ts";
import { HttpSession } from "./http-session.ts";
import { capabilitiesIn, isModern, ModernServer } from "./modern.ts";
import { Refusal, readJson } from "./replies.ts";
import { isMessage, isRequest, type Request, Requests } from "./requests.ts";

const MALFORMED = new Set<number>([CODE.headerMismatch, CODE.missingCapability, CODE.unsupportedVersion]);

function modernStatus({ params }: Request, { error }: Message): number {
  if (!error) return 200;
  if (error.code === CODE.methodNotFound) return 404;
  return MALFORMED.has(error.code) || !capabilitiesIn(params) ? 400 : 200;
}

/** The routing header, if any, that does not say what the body says. A proxy may have acted on it. */
function wrongHeader({ method, params }: Request, headers: IncomingHttpHeaders, tool?: Tool): string | undefined {
  const version = valueAt(params, "_meta", META.version);
  if (version === undefined) return undefined;
  if (headers["mcp-protocol-version"] !== version) return "MCP-Protocol-Version";
  if (version !== MODERN_VERSION) return undefined;
  if (headers["mcp-method"] !== method) return "Mcp-Method";
  const subject = nameHeaderOf(method, params);
  if (typeof subject === "string" && fromHeader(`${headers["mcp-name"]}`) !== subject) return "Mcp-Name";
  return tool && wrongParamHeader(tool, params?.arguments, headers);
}

/** One MCP address as one token sees it, for callers of both eras. */
export class Endpoint {
  readonly #face: Face;
  readonly #hubSessions: Sessions;
  readonly #holder: TokenHolder;
  readonly #backlog: Backlog;
  readonly #sessions = new Map<unknown, HttpSession>();
  readonly #modernRequests = new Requests();
  #modern?: ModernServer;

  constructor(face: Face, hubSessions: Sessions, holder: TokenHolder) {
    this.#hubSessions = hubSessions;
    this.#face = face;
    this.#holder = holder;
    this.#backlog = new Backlog(holder.token);
  }

  /** Whether it has nothing to lose by being dropped. */
  get unused(): boolean {
    return this.#sessions.size === 0;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers } = request;
    if (method === "POST") {
      if (!/^application\/json\s*(;|$)/i.test(headers["content-type"] ?? "")) {
        throw new Refusal(415, "Content-Type must be application/json.");
      }
      return this.#post(await readJson(request, this.#backlog), headers, response);
    }
    if ((method !== "GET" && method !== "DELETE") || !headers["mcp-session-id"]) {
      throw new Refusal(405, "This is a Streamable HTTP endpoint of MCP: send requests to it with POST.");
    }
    if (method === "GET") return this.#session(headers).listen(response);
    this.#session(headers).close();
    response.writeHead(200).end();
  }

  close(): void {
    for (const session of this.#sessions.values()) session.close();
    this.#modernRequests.close();
    this.#modern?.close();
  }

  #post(body: unknown, headers: IncomingHttpHeaders, response: ServerResponse): void {
    const messages: unknown[] = Array.isArray(body) ? body : [body];
    const [first] = messages;
    if (!isMessage(first) || !messages.every(isMessage)) {
      throw new Refusal(400, "The body is not a JSON-RPC 2.0 message.", CODE.invalidRequest);
    }
    if (isRequest(first) && this.#backlog.isFull) {
      throw new Refusal(
        503,
        "The request did not run: too many of this token's earlier results have not been read yet.",
      );
    }
    const claimsModern = !headers["mcp-session-id"] && headers["mcp-protocol-version"] === MODERN_VERSION;
    if (!this.#face.needsSessions && (isModern(first) || (claimsModern && first.method !== "initialize"))) {
      if (body !== first) throw new Refusal(400, "This revision has no batches.", CODE.invalidRequest);
      if (isRequest(first)) this.#postModern(first, headers, response);
      else response.writeHead(202).end();
    } else if (first.method === "initialize") this.#open(response).post(messages, response);
    else this.#session(headers).post(messages, response);
  }

  #postModern(request: Request, headers: IncomingHttpHeaders, response: ServerResponse): void {
    const { view } = this.#face;
    const session = this.#hubSessions.standing(this.#holder);
    this.#modern ??= new ModernServer(this.#face, session);
    const idle = request.method === "subscriptions/listen";
    const reply = new HttpReply(response, this.#backlog, 1, (answer) => modernStatus(request, answer), idle);
    const name = request.method === "tools/call" && request.params?.name;
    const wrong = wrongHeader(request, headers, typeof name === "string" ? view.listed(name, session) : undefined);
    if (wrong) {
      const message = `The ${wrong} header is missing, or does not match the body.`;
      return void reply.end({ id: request.id, error: { code: CODE.headerMismatch, message } });
    }
    // Clients that share a token also share ids. One that hangs up has cancelled its request.
    const key = {};
    response.on("close", () => this.#modernRequests.cancel(key));
    void this.#modernRequests.run(request, reply, this.#modern, key);
  }

  #session({ "mcp-session-id": id, "mcp-protocol-version": version }: IncomingHttpHeaders): HttpSession {
    if (!id) throw new Refusal(400, "Send initialize first, then its Mcp-Session-Id with every request.");
    if (version && !LEGACY_VERSIONS.includes(`${version}`)) {
      throw new Refusal(400, `Unsupported protocol version. Use one of: ${LEGACY_VERSIONS.join(", ")}.`);
    }
    const session = this.#sessions.get(id);
    if (!session) throw new Refusal(404, "Session not found. Send initialize again.", -32001);
    return session;
  }

  #open(response: ServerResponse): HttpSession {
    try {
      const session = this.#hubSessions.open(this.#holder);
      const opened: HttpSession = new HttpSession(this.#face, session, this.#backlog, () => {
        this.#sessions.delete(opened.id);
        void this.#hubSessions.end(session);
      });
      this.#sessions.set(opened.id, opened);
      response.setHeader("mcp-session-id", opened.id);
      return opened;
    } catch (error) {
      throw error instanceof Fault ? new Refusal(503, error.message) : error;
    }
  }
}
