import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { setCommand } from "../../advice.ts";
import type { Account } from "../../auth/account.ts";
import { dispatcherFor } from "../../auth/dispatcher.ts";
import type { Secrets } from "../../config/secrets.ts";
import type { RemoteTarget } from "../../config/server-config.ts";
import { codeOf, Fault, messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { secondsToWait } from "../../time.ts";
import { Cookies } from "./cookies.ts";

const KEY_ADVICE = `To give it a key, use \`clawspan secret set NAME\`, and then ${setCommand({ apiKey: `\${NAME}` })}.`;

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

/** Failures that come before a byte of the request is sent. */
const NOT_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|TLS|SSL|SIGN/;

/** The `WWW-Authenticate` header of a reply that another token could cure. */
function challengeOf({ statusCode, headers }: HttpResponse): string | undefined {
  if (statusCode !== 401 && statusCode !== 403) return undefined;
  const challenge = [headers["www-authenticate"] ?? ""].flat().join(", ");
  return statusCode === 401 || challenge.includes("insufficient_scope") ? challenge : undefined;
}

/** Where a redirect leads, if that is within the origin. */
function redirected(from: URL, location: string): URL {
  const next = URL.parse(location, from.href);
  // A server behind a TLS proxy often redirects to its own http:// address. We stay on https.
  if (next?.host === from.host && from.protocol === "https:") next.protocol = "https:";
  if (next?.origin === from.origin) return next;
  const where = next ? `${next.origin}${next.pathname}` : "an invalid address";
  throw new Fault("unreachable", `it redirects to another origin. If you trust ${where}, make that its url.`);
}

/** The sockets and cookies of one connection to a remote server. Its headers never leave the server's origin. */
export class HttpClient {
  readonly url: URL;
  readonly #target: RemoteTarget;
  readonly #secrets: Secrets;
  readonly #account?: Account;
  readonly #agent: Dispatcher;
  readonly #cookies = new Cookies();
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
      throw new Fault(
        "unauthorized",
        challenge || token ? `it needs ${need}.` : `it needs sign-in, or a key. ${KEY_ADVICE}`,
      );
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
      if (![301, 302, 303, 307, 308].includes(reply.statusCode) || typeof location !== "string") {
        if (request.method === "POST" && reply.statusCode < 300) this.#moved ??= { from: first, to: url };
        return reply;
      }
      await reply.body.dump();
      // Only 307 and 308 promise that a request has not run. The others are followed during the handshake alone.
      if (this.#moved && request.method === "POST" && reply.statusCode < 307) {
        if (reply.statusCode === 303) return this.#fetchAnswer(request, url, location, token);
        throw new Fault("session-doubted", `it answered HTTP ${reply.statusCode}, a redirect`);
      }
      if (hops === LIMITS.redirects) throw new Fault("unreachable", "it redirects in a circle.");
      url = redirected(url, location);
    }
  }

  /** A 303 says that a request was taken, and where its answer is. No failure from here on means that it did not run. */
  async #fetchAnswer(post: HttpRequest, from: URL, location: string, token: string | undefined): Promise<HttpResponse> {
    try {
      const reply = await this.#follow(
        { ...post, method: "GET", url: redirected(from, location), body: undefined },
        token,
      );
      if (reply.statusCode < 300) return reply;
      void reply.body.dump();
      throw this.refusal(reply, "");
    } catch (error) {
      throw new Fault("outcome-unknown", `its answer could not be fetched after HTTP 303: ${messageOf(error)}`);
    }
  }

  /** The fault for an HTTP error, quoting the start of its body. */
  refusal({ statusCode: status, headers }: HttpResponse, body: string): Fault {
    const quoted = /^\s*</.test(body) ? "" : this.#secrets.redact(body).trim().slice(0, LIMITS.quotedChars);
    const answer = `HTTP ${status}${quoted && ` (${quoted})`}`;
    if (status === 401) {
      return new Fault("unauthorized", `it wants credentials: ${answer}. Check any "headers". ${KEY_ADVICE}`);
    }
    const wait = Math.ceil(secondsToWait(headers["retry-after"]));
    const advice =
      wait > 0 ? ` It asks for a wait of ${wait} s.` : status === 429 ? " It asks for fewer requests." : "";
    return new Fault(
      status >= 500 ? "outcome-unknown" : status === 429 ? "busy" : "rejected",
      `it answered ${answer}.${advice}`,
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
      this.#cookies.addTo(all, url);
      // Some servers take no body whose length is not told.
      if (Array.isArray(body)) all["content-length"] = `${body.reduce((sum, { length }) => sum + length, 0)}`;
      const sent = Array.isArray(body) ? Readable.from(body) : body;
      const reply = await this.#agent.request({ origin: url.origin, path, method, headers: all, body: sent, signal });
      const cookies = reply.headers["set-cookie"];
      if (cookies) await this.#cookies.keep([cookies].flat(), url);
      return reply;
    } catch (error) {
      if (NOT_SENT.test(`${codeOf(error)}`)) {
        throw new Fault("unreachable", `${url.origin} cannot be reached: ${messageOf(error)}.`);
      }
      throw new Fault("outcome-unknown", `the connection to ${url.origin} broke: ${messageOf(error)}.`);
    }
  }
}
