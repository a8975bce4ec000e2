import { readFileSync } from "node:fs";
import { createParser, type ParserCallbacks } from "eventsource-parser";
import { Agent, type Dispatcher } from "undici";
import type { RemoteTarget } from "../config/entry.ts";
import type { Secrets } from "../config/secrets.ts";
import { codeOf, Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { tooLarge } from "./wire.ts";

export type Reply = Dispatcher.ResponseData;

export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  url?: URL;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

/** Failures that come before a byte of the request is sent. */
const NOT_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|TLS|SSL|SIGN/;

function readTlsFile(option: string, file: string | undefined): Buffer | undefined {
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (error) {
    throw new Fault("unreachable", `its ${option} cannot be read: ${messageOf(error)}.`);
  }
}

/** The sockets of one connection to a remote server. Its headers never leave the server's origin. */
export class HttpClient {
  readonly url: URL;
  readonly #target: RemoteTarget;
  readonly #secrets: Secrets;
  readonly #agent: Agent;

  constructor(target: RemoteTarget, secrets: Secrets) {
    this.url = new URL(target.url);
    this.#target = target;
    this.#secrets = secrets;
    const connect = {
      rejectUnauthorized: target.sslVerify,
      cert: readTlsFile("clientCert", target.clientCert),
      key: readTlsFile("clientKey", target.clientKey),
    };
    // A stream may be silent for days, and calls have deadlines of their own.
    this.#agent = new Agent({ connect, headersTimeout: 0, bodyTimeout: 0 });
  }

  async request(request: HttpRequest): Promise<Reply> {
    let url = request.url ?? this.url;
    for (let hops = 0; ; hops++) {
      const reply = await this.#send(url, request);
      const { location } = reply.headers;
      if (![301, 302, 307, 308].includes(reply.statusCode) || typeof location !== "string") return reply;
      await reply.body.dump();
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
    return new Fault(status >= 500 ? "outcome-unknown" : "rejected", `it answered ${answer}.`);
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #send(url: URL, { method, headers, body, signal }: HttpRequest): Promise<Reply> {
    try {
      const path = url.pathname + url.search;
      const all = { "user-agent": "clawspan", ...this.#target.headers, ...headers };
      return await this.#agent.request({ origin: url.origin, path, method, headers: all, body, signal });
    } catch (error) {
      if (NOT_SENT.test(`${codeOf(error)}`)) {
        throw new Fault("unreachable", `${url.origin} cannot be reached: ${messageOf(error)}.`);
      }
      throw new Fault("outcome-unknown", `the connection to ${url.origin} broke: ${messageOf(error)}.`);
    }
  }
}

export function isEventStream(reply: Reply): boolean {
  return reply.statusCode === 200 && /^text\/event-stream/i.test(`${reply.headers["content-type"]}`);
}

export async function readText(reply: Reply): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of reply.body) {
      size += chunk.length;
      if (size > LIMITS.messageBytes) throw tooLarge();
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof Fault ? error : new Fault("outcome-unknown", `its answer broke off: ${messageOf(error)}.`);
  }
  return Buffer.concat(chunks).toString();
}

/** Resolves when the stream ends or is cut, which mean the same to every reader. */
export async function readEvents(reply: Reply, callbacks: ParserCallbacks): Promise<void> {
  const decoder = new TextDecoder();
  const parser = createParser({
    ...callbacks,
    maxBufferSize: LIMITS.messageBytes,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw tooLarge();
    },
  });
  try {
    for await (const chunk of reply.body) parser.feed(decoder.decode(chunk, { stream: true }));
  } catch (error) {
    if (error instanceof Fault) throw error;
  }
}
