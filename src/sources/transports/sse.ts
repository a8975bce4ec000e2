import { Fault } from "../../errors.ts";
import { decode } from "../../growing-bytes.ts";
import type { Message } from "../../protocol/messages.ts";
import { parseMessages } from "../../protocol/parse.ts";
import { jsonFor } from "../../protocol/verbatim.ts";
import { isBusy, outwait } from "./busy.ts";
import type { HttpClient } from "./http.ts";
import { isEventStream, messagesIn, readEvents, readText } from "./http-body.ts";
import { inSession } from "./lost-session.ts";
import type { SendOptions, Transport } from "./transport.ts";

/**
 * Where messages may have to go, likeliest first. A server behind a proxy names the origin and the path that it knows
 * itself by. So we keep to the stream's origin, and try the path under each folder of the stream's address too.
 */
function endpointsFor({ pathname, search }: URL, stream: URL): URL[] {
  const folders = stream.pathname.split("/").slice(1, -1);
  const prefixes = folders.map((_, at) => `/${folders.slice(0, at + 1).join("/")}`).toReversed();
  return ["", ...prefixes].map((prefix) => new URL(stream.origin + prefix + pathname + search));
}

/**
 * The HTTP+SSE transport of 2024-11-05. The stream is the session, so its end closes the connection.
 */
export class SseTransport implements Transport {
  readonly name = "sse";
  readonly stateful = true;
  failure?: Fault;
  onmessage?: Transport["onmessage"];
  onclose?: () => void;

  readonly #http: HttpClient;
  /** The requests that somebody waits for. */
  readonly #wanted = new Set<unknown>();
  /** The first is in use. The others are left until it has taken a message. */
  #endpoints: URL[] = [];
  /** The other origin that the server named, until a message has been taken at ours. */
  #elsewhere?: string;
  #closing?: Promise<void>;

  constructor(http: HttpClient) {
    this.#http = http;
  }

  async start(): Promise<void> {
    const send = () => this.#http.request({ method: "GET", headers: { accept: "text/event-stream" } });
    const reply = await outwait(await send(), { http: this.#http, send, isWanted: () => !this.#closing });
    if (!isEventStream(reply)) throw this.#http.refusal(reply, await readText(reply));
    const endpoint = Promise.withResolvers<URL | null>();
    const end = (failure: Fault): void => {
      endpoint.reject(failure);
      if (!this.#closing) this.failure = failure;
      void this.close();
    };
    readEvents(reply, {
      onEvent: ({ event = "message", data }) => {
        if (event === "endpoint") endpoint.resolve(URL.parse(decode(data).trim(), this.#http.url.href));
        else if (event === "message") for (const message of parseMessages(data)) this.onmessage?.(message);
      },
    }).then(() => end(new Fault("outcome-unknown", "it closed its event stream.")), end);
    const url = await endpoint.promise;
    if (!url || !/^https?:$/.test(url.protocol)) throw new Fault("unreachable", "it names no address for messages.");
    if (url.origin !== this.#http.url.origin) this.#elsewhere = url.origin;
    this.#endpoints = endpointsFor(url, this.#http.url);
  }

  async send(message: Message, { tool }: SendOptions = {}): Promise<void> {
    const isRequest = message.method !== undefined && message.id !== undefined;
    if (isRequest) this.#wanted.add(message.id);
    const headers = { "content-type": "application/json" };
    const send = () => this.#http.request({ method: "POST", url: this.#endpoints[0], headers, body: jsonFor(message) });
    let reply = await send();
    if (isBusy(reply, message, tool)) {
      const isWanted = (): boolean => (isRequest ? this.#wanted.has(message.id) : !this.#closing);
      reply = await outwait(reply, { http: this.#http, message, tool, send, isWanted });
    }
    const answer = await readText(reply);
    const status = reply.statusCode;
    const isNotThere = status === 404 || status === 405;
    if (isNotThere && this.#endpoints.length > 1) {
      this.#endpoints.shift();
      return this.send(message);
    }
    if (isNotThere && this.#elsewhere) {
      const advice = `If you trust ${this.#elsewhere}, put that in its url.`;
      throw new Fault("unreachable", `it asks for messages to go to another origin. ${advice}`);
    }
    this.#endpoints.length = 1;
    this.#elsewhere = undefined;
    if (status >= 300) throw inSession(this.#http.refusal(reply, answer), status, answer);
    // Some servers answer in the body, as they would over Streamable HTTP.
    for (const each of messagesIn(answer)) if (each.id === message.id && message.method) this.onmessage?.(each);
  }

  release(id: number): void {
    this.#wanted.delete(id);
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#http.close();
      this.onclose?.();
    }
    return this.#closing;
  }
}
