import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import {
  INVALID_REQUEST,
  type JSONRPCMessage,
  type RequestId,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/server";
import { LIMITS } from "../limits.ts";
import { openStream, Refusal, sendEvent, sendJson } from "./replies.ts";

/** A POST that waits for its answers. */
interface Exchange {
  response: ServerResponse;
  unanswered: number;
  /** Turns a slow answer into a stream, before a client's wait for headers runs out. */
  timer: NodeJS.Timeout;
}

function asStream(response: ServerResponse): ServerResponse {
  if (!response.headersSent && !response.destroyed) openStream(response);
  return response;
}

/**
 * One 2025 session of Streamable HTTP, straight on `node:http`. A quick answer is plain JSON. An exchange becomes a
 * stream only when something else has to go first.
 */
export class SessionTransport implements Transport {
  readonly sessionId = randomUUID();
  onmessage?: Transport["onmessage"];
  onclose?: () => void;

  readonly #exchanges = new Map<unknown, Exchange>();
  /** The client's GET. */
  #stream?: ServerResponse;
  /** List changes that came while there was no stream, by method. */
  readonly #missed = new Map<string, JSONRPCMessage>();
  #expiry?: NodeJS.Timeout;
  #closed = false;

  async start(): Promise<void> {}

  post(body: JSONRPCMessage | JSONRPCMessage[], response: ServerResponse): void {
    const messages = [body].flat();
    const ids = messages.flatMap((message) => ("method" in message && "id" in message ? [message.id] : []));
    if (ids.some((id, index) => this.#exchanges.has(id) || ids.indexOf(id) !== index)) {
      throw new Refusal(400, "A request with this id is already in flight.", INVALID_REQUEST);
    }
    if (!this.#stream) this.#expireIn(LIMITS.silentSessionMs);
    response.setHeader("mcp-session-id", this.sessionId);
    if (ids.length === 0) response.writeHead(202).end();
    else {
      const timer = setTimeout(asStream, LIMITS.keepAliveMs, Array.isArray(body) ? asStream(response) : response);
      const exchange = { response, unanswered: ids.length, timer };
      for (const id of ids) this.#exchanges.set(id, exchange);
    }
    for (const message of messages) {
      this.onmessage?.(message);
      // A cancelled request is never answered.
      if ("method" in message && message.method === "notifications/cancelled") this.#settle(message.params?.requestId);
    }
  }

  /** A second GET replaces the first, whose client is likely gone without a word. */
  listen(response: ServerResponse): void {
    clearTimeout(this.#expiry);
    this.#stream?.end();
    this.#stream = asStream(response);
    response.once("close", () => {
      if (this.#stream !== response) return;
      this.#stream = undefined;
      this.#expireIn(LIMITS.abandonedSessionMs);
    });
    for (const message of this.#missed.values()) sendEvent(response, message);
    this.#missed.clear();
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!("method" in message)) return this.#settle(message.id, message);
    const response = this.#exchanges.get(options?.relatedRequestId)?.response ?? this.#stream;
    if (response) sendEvent(asStream(response), message);
    else if (message.method.endsWith("/list_changed")) this.#missed.set(message.method, message);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    clearTimeout(this.#expiry);
    const error = { code: -32000, message: "The session ended before the answer came. The outcome is unknown." };
    for (const id of this.#exchanges.keys()) this.#settle(id, { jsonrpc: "2.0", id: id as RequestId, error });
    this.#stream?.end();
    this.#stream = undefined;
    this.onclose?.();
  }

  #settle(id: unknown, message?: JSONRPCMessage): void {
    const exchange = this.#exchanges.get(id);
    if (!exchange) return;
    const { response, timer } = exchange;
    this.#exchanges.delete(id);
    clearTimeout(timer);
    if (message && !response.headersSent) sendJson(response, 200, message);
    else {
      if (message) sendEvent(response, message);
      if (--exchange.unanswered === 0) asStream(response).end();
    }
  }

  /** Most clients leave without a `DELETE`, and their servers would run for ever. */
  #expireIn(ms: number): void {
    clearTimeout(this.#expiry);
    const expire = (): unknown => (this.#exchanges.size > 0 ? this.#expireIn(ms) : this.close());
    this.#expiry = setTimeout(expire, ms).unref();
  }
}
