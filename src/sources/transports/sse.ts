import { Fault } from "../../errors.ts";
import { toJson } from "../../protocol/long-text.ts";
import type { Message } from "../../protocol/messages.ts";
import { parseMessages } from "../../protocol/parse.ts";
import { type HttpClient, isEventStream, readEvents, readText } from "./http.ts";
import { inSession } from "./lost-session.ts";
import type { Transport } from "./transport.ts";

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
  #endpoint?: URL;
  #closing?: Promise<void>;

  constructor(http: HttpClient) {
    this.#http = http;
  }

  async start(): Promise<void> {
    const reply = await this.#http.request({ method: "GET", headers: { accept: "text/event-stream" } });
    if (!isEventStream(reply)) throw this.#http.refusal(reply.statusCode, await readText(reply));
    const endpoint = Promise.withResolvers<URL | null>();
    const end = (failure: Fault): void => {
      endpoint.reject(failure);
      if (!this.#closing) this.failure = failure;
      void this.close();
    };
    readEvents(reply, {
      onEvent: ({ event = "message", data }) => {
        if (event === "endpoint") endpoint.resolve(URL.parse(data.trim(), this.#http.url.href));
        else if (event === "message") for (const message of parseMessages(data)) this.onmessage?.(message);
      },
    }).then(() => end(new Fault("outcome-unknown", "it closed its event stream.")), end);
    const url = await endpoint.promise;
    if (url?.origin !== this.#http.url.origin) {
      throw new Fault(
        "unreachable",
        `it asks for messages to go to another origin. If you trust ${url?.origin}, put that in its url.`,
      );
    }
    this.#endpoint = url;
  }

  async send(message: Message): Promise<void> {
    const headers = { "content-type": "application/json" };
    const body = toJson(message);
    const reply = await this.#http.request({ method: "POST", url: this.#endpoint, headers, body });
    const answer = await readText(reply);
    const status = reply.statusCode;
    if (status >= 300) throw inSession(this.#http.refusal(status, answer), status, answer);
    // Some servers answer in the body, as they would over Streamable HTTP.
    for (const each of parseMessages(answer)) if (each.id === message.id && message.method) this.onmessage?.(each);
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#http.close();
      this.onclose?.();
    }
    return this.#closing;
  }
}
