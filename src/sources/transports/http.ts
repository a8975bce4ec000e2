import { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { createParser, type ParserCallbacks } from "eventsource-parser";
import type { Dispatcher } from "undici";
import type { Account } from "../../auth/account.ts";
import { dispatcherFor } from "../../auth/dispatcher.ts";
import type { Secrets } from "../../config/secrets.ts";
import type { RemoteTarget } from "../../config/server-config.ts";
import { codeOf, Fault, messageOf } from "../../errors.ts";
import { GrowingBytes } from "../../growing-bytes.ts";
import { LIMITS } from "../../limits.ts";
import { tooLarge } from "./transport.ts";

export type HttpResponse = Dispatcher.ResponseData;

export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  url?: URL;
  headers: Record<string, string>;
  body?: string | Buffer[];
  signal?: AbortSignal;
  /** Nobody waits for it, so its refusal is no reason to renew a token. */
  optional?: boolean;
}

const [LF, CR] = [10, 13];

/** Failures that come before a byte of the request is sent. */
const NOT_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|TLS|SSL|SIGN/;

/** The `WWW-Authenticate` header of a reply that another token could cure. */
function challengeOf({ statusCode, headers }: HttpResponse): string | undefined {
  if (statusCode !== 401 && statusCode !== 403) return undefined;
  const challenge = [headers["www-authenticate"] ?? ""].flat().join(", ");
  return statusCode === 401 || challenge.includes("insufficient_scope") ? challenge : undefined;
}

/** The sockets of one connection to a remote server. Its headers never leave the server's origin. */
export class HttpClient {
  readonly url: URL;
  readonly #target: RemoteTarget;
  readonly #secrets: Secrets;
  readonly #account?: Account;
  readonly #agent: Dispatcher;
  /** Where the first message that the server took ended up. */
  #moved?: { from: URL; to: URL };

  constructor(target: RemoteTarget, secrets: Secrets, account?: Account) {
    this.url = new URL(target.url);
    this.#target = target;
    this.#secrets = secrets;
    this.#account = account;
    this.#agent = dispatcherFor(this.url, target);
  }

  /** A 401 proves that the request did not run, so it is sent once more if another token can be had. */
  async request(request: HttpRequest): Promise<HttpResponse> {
    const token = await this.#account?.token();
    const reply = await this.#follow(request, token);
    const challenge = challengeOf(reply);
    if (!this.#account || challenge === undefined || request.optional) return reply;
    void reply.body.dump();
    const fresh = await this.#account.replace(token, challenge);
    if (!fresh) {
      const need = reply.statusCode === 403 ? "sign-in again, for more permissions" : "sign-in";
      throw new Fault("unauthorized", challenge || token ? `it needs ${need}.` : 'it needs sign-in, or an "apiKey".');
    }
    const second = await this.#follow(request, fresh);
    if (challengeOf(second) === undefined) return second;
    void second.body.dump();
    // Some servers tie a session to the token that opened it.
    const inSession = request.url !== undefined || "mcp-session-id" in request.headers;
    throw new Fault(inSession ? "session-lost" : "unauthorized", "it refuses a fresh token, and may need sign-in.");
  }

  async #follow(request: HttpRequest, token: string | undefined): Promise<HttpResponse> {
    const first = request.url ?? this.url;
    let url = this.#moved?.from === first ? this.#moved.to : first;
    for (let hops = 0; ; hops++) {
      const send = (credentials?: Record<string, string>) => this.#send(url, request, credentials);
      const reply = await (token && this.#account ? this.#account.present(token, request.method, url, send) : send());
      const { location } = reply.headers;
      if (![301, 302, 307, 308].includes(reply.statusCode) || typeof location !== "string") {
        if (request.method === "POST" && reply.statusCode < 300) this.#moved ??= { from: first, to: url };
        return reply;
      }
      await reply.body.dump();
      // Only 307 and 308 promise that a request has not run. The others are followed during the handshake alone.
      if (this.#moved && request.method === "POST" && reply.statusCode < 307) {
        throw new Fault("session-doubted", `it answered HTTP ${reply.statusCode}, a redirect`);
      }
      const next = URL.parse(location, url.href);
      // A server behind a TLS proxy often redirects to its own http:// address. We stay on https.
      if (next?.host === url.host && url.protocol === "https:") next.protocol = "https:";
      if (next?.origin !== url.origin) {
        const where = next ? `${next.origin}${next.pathname}` : "an invalid address";
        throw new Fault("unreachable", `it redirects to another origin. If you trust ${where}, make that its url.`);
      }
      if (hops === LIMITS.redirects) throw new Fault("unreachable", "it redirects in a circle.");
      url = next;
    }
  }

  /** The fault for an HTTP error, quoting the start of its body. */
  refusal(status: number, body: string): Fault {
    const quoted = /^\s*</.test(body) ? "" : this.#secrets.redact(body).trim().slice(0, LIMITS.quotedChars);
    const answer = `HTTP ${status}${quoted && ` (${quoted})`}`;
    if (status === 401) {
      return new Fault("unauthorized", `it wants credentials: ${answer}. Check its "apiKey" or "headers".`);
    }
    return new Fault(
      status >= 500 ? "outcome-unknown" : status === 429 ? "busy" : "rejected",
      `it answered ${answer}.`,
    );
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #send(
    url: URL,
    { method, headers, body, signal }: HttpRequest,
    credentials?: Record<string, string>,
  ): Promise<HttpResponse> {
    try {
      const path = url.pathname + url.search;
      const all: Record<string, string> = { "user-agent": "clawspan", ...this.#target.headers, ...headers };
      Object.assign(all, credentials);
      // Some servers take no body whose length is not told.
      if (Array.isArray(body)) all["content-length"] = `${body.reduce((sum, { length }) => sum + length, 0)}`;
      const sent = Array.isArray(body) ? Readable.from(body) : body;
      return await this.#agent.request({ origin: url.origin, path, method, headers: all, body: sent, signal });
    } catch (error) {
      if (NOT_SENT.test(`${codeOf(error)}`)) {
        throw new Fault("unreachable", `${url.origin} cannot be reached: ${messageOf(error)}.`);
      }
      throw new Fault("outcome-unknown", `the connection to ${url.origin} broke: ${messageOf(error)}.`);
    }
  }
}

export function isEventStream(reply: HttpResponse): boolean {
  return reply.statusCode === 200 && /^text\/event-stream/i.test(`${reply.headers["content-type"]}`);
}

/** Resolves to the error that cut the body short, if any. `onChunk` can throw one. */
function readBody({ body }: HttpResponse, onChunk: (chunk: Buffer) => void): Promise<unknown> {
  return new Promise((resolve) => {
    if (body.destroyed) resolve(body.errored);
    body.on("error", resolve).on("close", () => resolve(body.errored));
    body.on("data", (chunk: Buffer) => {
      try {
        onChunk(chunk);
      } catch (error) {
        body.destroy(error as Error);
      }
    });
  });
}

export async function readText(reply: HttpResponse): Promise<string> {
  const body = new GrowingBytes();
  const error = await readBody(reply, (chunk) => {
    if (body.size + chunk.length > LIMITS.messageBytes) throw tooLarge();
    body.add(chunk);
  });
  if (!error) return body.takeText();
  throw error instanceof Fault ? error : new Fault("outcome-unknown", `its answer broke off: ${messageOf(error)}.`);
}

/** Resolves when the stream ends or is cut, which mean the same to every reader. */
export async function readEvents(reply: HttpResponse, callbacks: ParserCallbacks): Promise<void> {
  const decoder = new StringDecoder();
  const parser = createParser({
    ...callbacks,
    maxBufferSize: LIMITS.messageBytes,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw tooLarge();
    },
  });
  // The parser would hold a very long line twice, in pieces and joined, so it gets none before its end.
  const unfed = new GrowingBytes();
  const feed = (): void => {
    for (const text of unfed.takeTexts((bytes) => decoder.write(bytes))) parser.feed(text);
  };
  const error = await readBody(reply, (chunk) => {
    const end = Math.max(chunk.lastIndexOf(LF), chunk.lastIndexOf(CR)) + 1;
    if (end > 0) {
      unfed.add(chunk.subarray(0, end));
      feed();
    }
    if (end < chunk.length) unfed.add(chunk.subarray(end));
    if (unfed.size > LIMITS.messageBytes) feed();
  });
  if (error instanceof Fault) throw error;
  if (error) return;
  // Some servers end the stream without the blank line that ends its last event.
  feed();
  parser.feed("\n\n");
}
