import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { Session } from "../hub/session.ts";
import { LIMITS } from "../limits.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE } from "../protocol/messages.ts";
import { Deadline } from "../time.ts";
import type { Backlog } from "./backlog.ts";
import type { Face } from "./face.ts";
import { HttpReply } from "./http-reply.ts";
import { LegacyServer } from "./legacy.ts";
import { Refusal } from "./replies.ts";
import { isFleeting, isRequest, Requests } from "./requests.ts";

/** One 2025 session of Streamable HTTP. */
export class HttpSession {
  readonly id = randomUUID();
  readonly #server: LegacyServer;
  readonly #requests = new Requests();
  readonly #backlog: Backlog;
  readonly #onClose: () => void;
  /** The client's GET. */
  #stream?: HttpReply;
  /** What came while there was no stream, without repeats. */
  readonly #missed = new Map<string, Message>();
  #expiry?: Deadline;
  #patienceMs = 0;

  constructor(face: Face, session: Session, backlog: Backlog, onClose: () => void) {
    this.#server = new LegacyServer(face, session, { send: (message) => this.#announce(message) });
    this.#backlog = backlog;
    this.#onClose = onClose;
  }

  post(messages: Message[], response: ServerResponse): void {
    const ids = messages.filter(isRequest).map(({ id }) => id);
    if (ids.some((id) => this.#requests.has(id)) || (ids.length > 1 && new Set(ids).size < ids.length)) {
      throw new Refusal(400, "A request with this id is already in flight.", CODE.invalidRequest);
    }
    if (!this.#stream) this.#expireIn(LIMITS.silentSessionMs);
    const reply =
      ids.length > 0 ? new HttpReply(response, this.#backlog, ids.length) : void response.writeHead(202).end();
    for (const message of messages) {
      if (reply && isRequest(message)) void this.#requests.run(message, reply, this.#server);
      else if (message.method === "notifications/cancelled") this.#requests.cancel(message.params?.requestId);
      else this.#server.hear(message);
    }
  }

  /** A second GET replaces the first, whose client is likely gone without a word. */
  listen(response: ServerResponse): void {
    this.#expireIn(0);
    this.#stream?.end();
    const stream = new HttpReply(response, this.#backlog, 0);
    this.#stream = stream;
    response.once("close", () => {
      if (this.#stream !== stream) return;
      this.#stream = undefined;
      this.#expireIn(LIMITS.abandonedSessionMs);
    });
    for (const message of this.#missed.values()) stream.send(message);
    this.#missed.clear();
  }

  close(): void {
    this.#expireIn(0);
    this.#requests.close();
    this.#server.close();
    this.#stream?.end();
    this.#stream = undefined;
    this.#onClose();
  }

  #announce(message: Message): void {
    if (this.#stream) this.#stream.send(message);
    else if (!isFleeting(message) && this.#missed.size < LIMITS.subscriptions) {
      this.#missed.set(`${message.id} ${message.method} ${message.params?.uri}`, message);
    }
  }

  /** Most clients leave without a `DELETE`, and their servers would run for ever. 0 is never. */
  #expireIn(ms: number): void {
    if (ms === this.#patienceMs) return void this.#expiry?.restart();
    this.#patienceMs = ms;
    this.#expiry?.clear();
    const expire = (): unknown => (this.#requests.size > 0 ? this.#expiry?.restart() : this.close());
    this.#expiry = ms > 0 ? new Deadline(ms, expire).unref() : undefined;
  }
}
