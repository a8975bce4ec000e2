import type { ServerResponse } from "node:http";
import { LIMITS } from "../limits.ts";
import type { Message } from "../protocol/messages.ts";
import type { Backlog } from "./backlog.ts";
import { openStream, sendText } from "./replies.ts";
import { encode, isFleeting, type Reply } from "./requests.ts";

/** The answer to one HTTP request. A quick one is plain JSON. It becomes a stream only when something has to go first. */
export class HttpReply implements Reply {
  readonly #response: ServerResponse;
  readonly #backlog: Backlog;
  readonly #statusOf?: (response: Message) => number;
  /** Turns a slow answer into a stream, before a client's wait for headers runs out. */
  readonly #timer: NodeJS.Timeout;
  readonly #keepAliveMs: number;
  #unanswered: number;

  /** A batch has several `answers`, and a stream that belongs to no request has none. An `idle` one only waits for news. */
  constructor(
    response: ServerResponse,
    backlog: Backlog,
    answers: number,
    statusOf?: (response: Message) => number,
    idle = answers === 0,
  ) {
    this.#response = response;
    this.#backlog = backlog;
    this.#unanswered = answers;
    this.#statusOf = statusOf;
    this.#keepAliveMs = idle ? LIMITS.idleKeepAliveMs : LIMITS.keepAliveMs;
    this.#timer = setTimeout(() => this.#open(), LIMITS.keepAliveMs).unref();
    if (answers !== 1) this.#open();
  }

  /** A client that does not read misses progress and logs, and in the end loses the stream. */
  send(message: Message): void {
    const behind = this.#response.writableLength > LIMITS.unreadEventBytes;
    if (behind && this.#unanswered === 0 && !isFleeting(message)) this.#response.destroy();
    else if (!behind || !isFleeting(message)) this.#event(message);
  }

  end(message?: Message): void {
    const response = this.#response;
    clearTimeout(this.#timer);
    if (message && !response.headersSent) sendText(response, this.#statusOf?.(message) ?? 200, encode(message));
    else {
      if (message) this.#event(message);
      if (--this.#unanswered <= 0) this.#open().end();
    }
    this.#backlog.holdUnread(response);
  }

  #event(message: Message): void {
    if (this.#response.writableEnded) return;
    for (const piece of encode(message, "event: message\ndata: ", "\n\n")) this.#open().write(piece);
  }

  #open(): ServerResponse {
    if (!this.#response.headersSent && !this.#response.destroyed) openStream(this.#response, this.#keepAliveMs);
    return this.#response;
  }
}
