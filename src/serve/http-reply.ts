import type { ServerResponse } from "node:http";
import { LIMITS } from "../limits.ts";
import { openStream, sendText } from "./replies.ts";
import { encode, isFleeting, type Message, type Reply } from "./rpc.ts";

/** Results that clients have not read yet, in characters, over the whole process. */
let unread = 0;

/** Whether new calls must wait until clients have read what they asked for. */
export function isBacklogged(): boolean {
  return unread > LIMITS.unreadResultBytes;
}

/** The answer to one HTTP request. A quick one is plain JSON. It becomes a stream only when something has to go first. */
export class HttpReply implements Reply {
  readonly #response: ServerResponse;
  readonly #statusOf?: (response: Message) => number;
  /** Turns a slow answer into a stream, before a client's wait for headers runs out. */
  readonly #timer: NodeJS.Timeout;
  #unanswered: number;

  /** A batch has several `answers`, and a stream that belongs to no request has none. */
  constructor(response: ServerResponse, answers: number, statusOf?: (response: Message) => number) {
    this.#response = response;
    this.#unanswered = answers;
    this.#statusOf = statusOf;
    this.#timer = setTimeout(() => this.#open(), LIMITS.keepAliveMs).unref();
    if (answers !== 1) this.#open();
  }

  /** A client that does not read misses progress and logs, and in the end loses the stream. */
  send(message: Message): void {
    const behind = this.#response.writableLength > LIMITS.unreadEventBytes;
    if (behind && this.#unanswered === 0 && !isFleeting(message)) this.#response.destroy();
    else if (!behind || !isFleeting(message)) this.#event(encode(message));
  }

  end(message?: Message): void {
    const response = this.#response;
    const text = message ? encode(message) : "";
    clearTimeout(this.#timer);
    if (message && !response.headersSent) sendText(response, this.#statusOf?.(message) ?? 200, text);
    else {
      if (message) this.#event(text);
      if (--this.#unanswered <= 0) this.#open().end();
    }
    if (response.writableLength > LIMITS.unreadEventBytes && !response.destroyed) {
      unread += text.length;
      response.once("close", () => {
        unread -= text.length;
      });
    }
  }

  #event(text: string): void {
    if (!this.#response.writableEnded) this.#open().write(`event: message\ndata: ${text}\n\n`);
  }

  #open(): ServerResponse {
    if (!this.#response.headersSent && !this.#response.destroyed) openStream(this.#response);
    return this.#response;
  }
}
