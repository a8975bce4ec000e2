import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../../errors.ts";
import { decode } from "../../growing-bytes.ts";
import { InFlight } from "../../in-flight.ts";
import { LIMITS } from "../../limits.ts";
import type { Message } from "../../protocol/messages.ts";
import { CODE, MODERN_VERSION, nameHeaderOf, toHeader } from "../../protocol/messages.ts";
import { paramHeaders } from "../../protocol/param-headers.ts";
import { parseMessages } from "../../protocol/parse.ts";
import { jsonFor } from "../../protocol/verbatim.ts";
import { backoff, secondsToWait, settlesWithin, timeoutSignal } from "../../time.ts";
import { isBusy, outwait } from "./busy.ts";
import type { HttpClient, HttpResponse } from "./http.ts";
import { isEventStream, messagesIn, readEvents, readText, readWhole } from "./http-body.ts";
import { inSession, mentionsSession } from "./lost-session.ts";
import type { SendOptions, Transport } from "./transport.ts";

/** The least pause before a stream is resumed, whatever the server asks for. */
const LEAST_RETRY_MS = 20;

/** How far a stream has been read. */
interface Cursor {
  lastEventId?: string;
  retryMs?: number;
}

/** A request whose stream is open. */
interface Exchange extends Cursor {
  id: number;
  /** The call that the request is part of. */
  call?: number;
  abort: AbortController;
  /** Set once nobody waits for it, to take the socket from a server that leaves the stream open. */
  released?: NodeJS.Timeout;
}

/** Streamable HTTP, in both eras. */
export class StreamableTransport implements Transport {
  readonly name = "streamable-http";
  version?: string;
  streams?: boolean;
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  ongap?: () => void;

  readonly #http: HttpClient;
  readonly #closed = new AbortController();
  readonly #open = new InFlight<Exchange>();
  #sessionId?: string;
  #closing?: Promise<void>;

  constructor(http: HttpClient) {
    this.#http = http;
  }

  get stateful(): boolean {
    return this.#sessionId !== undefined;
  }

  get sessionId(): string | undefined {
    return this.#sessionId;
  }

  async start(): Promise<void> {}

  joinSession(id: string): void {
    this.#sessionId = id;
    void this.#listen();
  }

  /** For a request, this settles when its answer has been delivered or can no longer come. */
  send(message: Message, options?: SendOptions): Promise<void> {
    return message.method !== undefined && message.id !== undefined ? this.#ask(message, options) : this.#tell(message);
  }

  release(id: number): void {
    const exchange = this.#open.get(id);
    if (exchange) exchange.released = setTimeout(() => exchange.abort.abort(), LIMITS.closeStepMs).unref();
  }

  close(keepSession = false): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#end(keepSession);
      this.onclose?.();
    }
    return this.#closing;
  }

  get #modern(): boolean {
    return this.version === MODERN_VERSION && !this.stateful;
  }

  async #tell(message: Message): Promise<void> {
    // From 2026 on, a request is cancelled by closing its stream.
    if (this.#modern && message.method === "notifications/cancelled") {
      return this.#open.get(message.params?.requestId)?.abort.abort();
    }
    try {
      const send = () => this.#post(message, this.#headers(), timeoutSignal(LIMITS.notificationMs));
      const reply = await outwait(await send(), { http: this.#http, message, send, isWanted: () => !this.#closing });
      if (reply.statusCode >= 300) throw this.#refusal(reply, await readText(reply));
      void reply.body.dump().catch(() => {});
    } finally {
      if (message.method === "notifications/initialized") void this.#listen();
    }
  }

  async #ask(request: Message, { call, tool }: SendOptions = {}): Promise<void> {
    const { method = "", params } = request;
    const headers = this.#headers();
    if (this.#modern) {
      const subject = nameHeaderOf(method, params);
      headers["mcp-method"] = method;
      if (typeof subject === "string") headers["mcp-name"] = toHeader(subject);
      if (tool) Object.assign(headers, paramHeaders(tool, params?.arguments));
    }
    const exchange: Exchange = { id: request.id as number, call, abort: new AbortController() };
    this.#open.set(exchange.id, exchange);
    try {
      const send = () => this.#post(request, headers, exchange.abort.signal);
      let reply = await send();
      if (isBusy(reply, request, tool)) {
        reply = await outwait(reply, {
          http: this.#http,
          message: request,
          tool,
          send,
          isWanted: () => !exchange.released,
        });
      }
      const session = reply.headers["mcp-session-id"];
      if (method === "initialize" && reply.statusCode < 300) this.#sessionId = [session].flat()[0] || undefined;
      if (method === "initialize") this.streams = isEventStream(reply);
      await (isEventStream(reply) ? this.#follow(reply, exchange) : this.#readWhole(reply, exchange));
    } finally {
      clearTimeout(exchange.released);
      this.#open.take(exchange.id);
    }
  }

  async #readWhole(reply: HttpResponse, exchange: Exchange): Promise<void> {
    const body = await readWhole(reply);
    const messages = messagesIn(body);
    const status = reply.statusCode;
    if (status >= 300) {
      const refusal = this.#refusal(reply, decode(body));
      // A JSON-RPC error about this very request says more than its status does.
      const explained = messages.some(({ error, id }) => {
        const ofVersion = id === undefined && error?.code === CODE.unsupportedVersion;
        return (
          error && (`${id}` === `${exchange.id}` || ofVersion || (status >= 500 && mentionsSession(error.message)))
        );
      });
      if (!explained || refusal.kind === "session-lost" || refusal.kind === "unauthorized") throw refusal;
    }
    for (const message of messages) this.#deliver(message, exchange);
    // After a 202, the answer may still come on the notification stream.
    if (!exchange.released && status !== 202) {
      throw new Fault("outcome-unknown", `it answered HTTP ${status} with no MCP reply to the request.`);
    }
  }

  /** Reads a request's stream, and resumes it from its last event for as long as that makes headway. */
  async #follow(first: HttpResponse, exchange: Exchange): Promise<void> {
    const { signal } = exchange.abort;
    await this.#read(first, exchange, exchange);
    for (let failures = 0; !exchange.released;) {
      if (!exchange.lastEventId || this.#modern || failures === LIMITS.resumeAttempts) {
        throw new Fault("outcome-unknown", "its stream ended before the answer came.");
      }
      const pause = Math.max(exchange.retryMs ?? backoff(LIMITS.reconnectMs, failures + 1), LEAST_RETRY_MS);
      await sleep(pause, undefined, { signal });
      const reply = await this.#get(exchange, signal);
      if (reply && isEventStream(reply)) {
        failures = 0;
        await this.#read(reply, exchange, exchange);
      } else {
        failures++;
        void reply?.body.dump();
      }
    }
  }

  /** Keeps the optional stream of a 2025 server open. No request ever waits for it. */
  async #listen(): Promise<void> {
    const cursor: Cursor = {};
    let wasOpen = false;
    for (let failures = 1; !this.#closed.signal.aborted; failures++) {
      const reply = await this.#get(cursor);
      if (reply && isEventStream(reply)) {
        if (wasOpen && !cursor.lastEventId) this.ongap?.();
        wasOpen = true;
        const opened = performance.now();
        await this.#read(reply, cursor).catch(() => {
          // To resume would bring the same message over the limit again.
          cursor.lastEventId = undefined;
        });
        if (performance.now() - opened > LIMITS.reconnectMs.first) failures = 1;
      } else if (reply) {
        void reply.body.dump();
        const passing = reply.statusCode >= 500 || [401, 409, 429].includes(reply.statusCode);
        // The session may be gone, which the next request finds out.
        if (!passing && !cursor.lastEventId) return void (wasOpen && this.ongap?.());
        if (!passing) cursor.lastEventId = undefined;
      }
      const asked = Math.min(secondsToWait(reply?.headers["retry-after"]) * 1000, LIMITS.discoveryRetryMs.longest);
      const pause = Math.max(asked, cursor.retryMs ?? 0, backoff(LIMITS.reconnectMs, failures));
      await sleep(pause, undefined, { signal: this.#closed.signal }).catch(() => {});
    }
  }

  #read(reply: HttpResponse, cursor: Cursor, exchange?: Exchange): Promise<void> {
    return readEvents(reply, {
      onId: (id) => {
        cursor.lastEventId = id;
      },
      onRetry: (ms) => {
        cursor.retryMs = Math.min(ms, LIMITS.reconnectMs.longest);
      },
      onEvent: ({ data }) => {
        if (data) for (const message of parseMessages(data)) this.#deliver(message, exchange);
      },
    });
  }

  #deliver(message: Message, exchange: Exchange | undefined): void {
    // An error with no id, in reply to one request, can only be about that request.
    if (exchange && message.error) message.id ??= exchange.id;
    this.onmessage?.(message, exchange?.call);
  }

  #refusal(reply: HttpResponse, body: string): Fault {
    const refusal = this.#http.refusal(reply, body);
    return this.stateful ? inSession(refusal, reply.statusCode, body) : refusal;
  }

  #headers(): Record<string, string> {
    const headers: Record<string, string> = {};
    if (this.#sessionId) headers["mcp-session-id"] = this.#sessionId;
    if (this.version) headers["mcp-protocol-version"] = this.version;
    return headers;
  }

  #post(message: Message, headers: Record<string, string>, signal: AbortSignal): Promise<HttpResponse> {
    headers.accept = "application/json, text/event-stream";
    headers["content-type"] = "application/json";
    // The handshake also goes to servers of 2026, which expect every request to name its method.
    if (message.method === "initialize" || message.method === "notifications/initialized")
      headers["mcp-method"] = message.method;
    return this.#http.request({ method: "POST", headers, body: jsonFor(message), signal });
  }

  #get({ lastEventId }: Cursor, signal?: AbortSignal): Promise<HttpResponse | undefined> {
    const headers = {
      ...this.#headers(),
      accept: "text/event-stream",
      ...(lastEventId && { "last-event-id": lastEventId }),
    };
    return this.#http.request({ method: "GET", headers, signal, optional: true }).catch(() => undefined);
  }

  async #end(keepSession: boolean): Promise<void> {
    this.#closed.abort();
    for (const { abort } of this.#open.values()) abort.abort();
    if (this.stateful && !keepSession) {
      const deleted = this.#http.request({ method: "DELETE", headers: this.#headers(), optional: true }).then(readText);
      await settlesWithin(deleted, LIMITS.closeStepMs);
    }
    await this.#http.close();
  }
}
