import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, JSONRPCRequest, RequestId, TransportSendOptions } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { META, subjectOf, toHeader } from "../protocol.ts";
import { backoff, settlesWithin } from "../time.ts";
import { type HttpClient, isEventStream, type Reply, readEvents, readText } from "./http.ts";
import { markStream, parseMessages, type Wire } from "./wire.ts";

/** How far a stream has been read, and whether the request that it belongs to has its answer. */
interface Cursor {
  request?: RequestId;
  /** The call that the request is part of. */
  call?: RequestId;
  answered?: boolean;
  lastEventId?: string;
  retryMs?: number;
}

/** From 2026 on, a request repeats its version, method and subject in headers. */
function routingHeaders({ method, params }: JSONRPCRequest): Record<string, string> | undefined {
  const version = params?._meta?.[META.version];
  if (typeof version !== "string") return undefined;
  const subject = subjectOf(method, params);
  return {
    "mcp-protocol-version": version,
    "mcp-method": method,
    ...(typeof subject === "string" && { "mcp-name": toHeader(subject) }),
  };
}

/**
 * Streamable HTTP, in both eras. The SDK's transport leaves a call whose stream was cut waiting for its time-out, and
 * stops reopening the notification stream after two tries.
 */
export class StreamableWire implements Wire {
  readonly name = "streamable-http";
  readonly hasPerRequestStream = true;
  sessionId?: string;
  onmessage?: Wire["onmessage"];
  onclose?: () => void;
  onerror?: (error: Error) => void;

  readonly #http: HttpClient;
  readonly #closed = new AbortController();
  /** Lets a cancelled 2025 request give up its socket, since the server will never answer it. */
  readonly #open = new Map<unknown, AbortController>();
  #closing?: Promise<void>;
  #version?: string;

  constructor(http: HttpClient) {
    this.#http = http;
  }

  get stateful(): boolean {
    return this.sessionId !== undefined;
  }

  async start(): Promise<void> {}

  setProtocolVersion(version: string): void {
    this.#version = version;
  }

  /** For a request, this settles when its answer has been delivered or can no longer come. */
  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!("method" in message && "id" in message)) return this.#tell(message);
    const abort = new AbortController();
    this.#open.set(message.id, abort);
    try {
      await this.#ask(message, options, options?.requestSignal ?? abort.signal);
    } finally {
      this.#open.delete(message.id);
    }
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#end();
      this.onclose?.();
    }
    return this.#closing;
  }

  async #tell(message: JSONRPCMessage): Promise<void> {
    const notification = "method" in message ? message : undefined;
    try {
      const reply = await this.#post(message);
      if (reply.statusCode >= 300) throw this.#refusal(reply.statusCode, await readText(reply));
      void reply.body.dump();
    } finally {
      if (notification?.method === "notifications/cancelled") this.#open.get(notification.params?.requestId)?.abort();
    }
    if (notification?.method === "notifications/initialized") this.#listen().catch((error) => this.onerror?.(error));
  }

  async #ask(request: JSONRPCRequest, options: TransportSendOptions | undefined, signal: AbortSignal): Promise<void> {
    const reply = await this.#post(request, { ...options?.headers, ...routingHeaders(request) }, signal);
    const session = reply.headers["mcp-session-id"];
    if (request.method === "initialize" && typeof session === "string") this.sessionId = session;

    const cursor: Cursor = { request: request.id, call: options?.relatedRequestId };
    if (isEventStream(reply)) return this.#follow(reply, cursor, signal);
    const body = await readText(reply);
    const messages = parseMessages(body);
    const status = reply.statusCode;
    if (status >= 300) {
      const refusal = this.#refusal(status, body);
      // A JSON-RPC error about this very request says more than its status does.
      const explained = messages.some((message) => "error" in message && message.id === request.id);
      if (!explained || refusal.kind === "session-lost" || refusal.kind === "unauthorized") throw refusal;
    }
    for (const message of messages) this.#deliver(message, cursor);
    // After a 202, the answer may still come on the notification stream.
    if (!cursor.answered && status !== 202) {
      throw new Fault("outcome-unknown", `it answered HTTP ${status} with no MCP reply to the request.`);
    }
  }

  /** Reads a request's stream, and resumes it from its last event for as long as that makes headway. */
  async #follow(first: Reply, cursor: Cursor, signal: AbortSignal): Promise<void> {
    await this.#read(first, cursor);
    for (let failures = 0; !cursor.answered; ) {
      if (!cursor.lastEventId || failures === LIMITS.resumeAttempts) {
        throw new Fault("outcome-unknown", "its stream ended before the answer came.");
      }
      const pause = cursor.retryMs ?? backoff(LIMITS.reconnectMs, failures + 1);
      await sleep(pause, undefined, { signal: AbortSignal.any([signal, this.#closed.signal]) });
      const reply = await this.#get(cursor, signal);
      if (reply && isEventStream(reply)) {
        failures = 0;
        await this.#read(reply, cursor, true);
      } else {
        failures++;
        void reply?.body.dump();
      }
    }
  }

  /** Keeps the optional stream of a 2025 server open. No request ever waits for it. */
  async #listen(): Promise<void> {
    const cursor: Cursor = {};
    for (let failures = 1; !this.#closed.signal.aborted; failures++) {
      const reply = await this.#get(cursor);
      if (reply && isEventStream(reply)) {
        const opened = Date.now();
        await this.#read(reply, cursor);
        if (Date.now() - opened > LIMITS.reconnectMs.first) failures = 1;
      } else if (reply) {
        void reply.body.dump();
        const passing = reply.statusCode >= 500 || [401, 409, 429].includes(reply.statusCode);
        if (!passing && !cursor.lastEventId) return;
        if (!passing) cursor.lastEventId = undefined;
      }
      const pause = Math.max(cursor.retryMs ?? 0, backoff(LIMITS.reconnectMs, failures));
      await sleep(pause, undefined, { signal: this.#closed.signal }).catch(() => {});
    }
  }

  #read(reply: Reply, cursor: Cursor, resumed = false): Promise<void> {
    return readEvents(reply, {
      onId: (id) => {
        cursor.lastEventId = id;
      },
      onRetry: (ms) => {
        cursor.retryMs = Math.min(ms, LIMITS.reconnectMs.longest);
      },
      onEvent: ({ event = "message", data }) => {
        if (event === "message" && data) for (const message of parseMessages(data)) this.#deliver(message, cursor);
        // Servers tend to leave a resumed stream open after its answer.
        if (resumed && cursor.answered) reply.body.destroy();
      },
    });
  }

  #deliver(message: JSONRPCMessage, cursor: Cursor): void {
    // An error with no id, in reply to one request, can only be about that request.
    if ("error" in message) message.id ??= cursor.request;
    if ("method" in message) markStream(message, cursor.call);
    else if (`${message.id}` === `${cursor.request}`) cursor.answered = true;
    this.onmessage?.(message);
  }

  #refusal(status: number, body: string): Fault {
    const lost = this.stateful && (status === 404 || (status === 400 && /session/i.test(body)));
    return lost ? new Fault("session-lost", "it has forgotten the session.") : this.#http.refusal(status, body);
  }

  #headers(extra: Record<string, string>): Record<string, string> {
    return {
      ...(this.sessionId && { "mcp-session-id": this.sessionId }),
      ...(this.#version && { "mcp-protocol-version": this.#version }),
      ...extra,
    };
  }

  #post(message: JSONRPCMessage, extra?: Record<string, string>, signal?: AbortSignal): Promise<Reply> {
    const accept = "application/json, text/event-stream";
    const headers = this.#headers({ ...extra, accept, "content-type": "application/json" });
    return this.#http.request({ method: "POST", headers, body: JSON.stringify(message), signal });
  }

  #get({ lastEventId }: Cursor, signal?: AbortSignal): Promise<Reply | undefined> {
    const headers = this.#headers({
      accept: "text/event-stream",
      ...(lastEventId && { "last-event-id": lastEventId }),
    });
    return this.#http.request({ method: "GET", headers, signal, optional: true }).catch(() => undefined);
  }

  async #end(): Promise<void> {
    this.#closed.abort();
    if (this.stateful) {
      const deleted = this.#http
        .request({ method: "DELETE", headers: this.#headers({}), optional: true })
        .then(readText);
      await settlesWithin(deleted, LIMITS.closeStepMs);
    }
    await this.#http.close();
  }
}
