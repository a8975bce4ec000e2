import type { ServerResponse } from "node:http";
import { LIMITS } from "../limits.ts";
import { Quota } from "../quota.ts";

/** Less than this is not worth counting: a socket's own buffers take it. */
const SMALL_BYTES = 64 * 1024;

const bytes = new Quota(LIMITS.backlogOfClientsBytes);

/** The memory that one token's clients tie up: results that they have not read, and requests that they still send. */
export class Backlog {
  readonly #token: string;

  constructor(token: string) {
    this.#token = token;
  }

  /** A token that holds little is never refused over what others hold. */
  get isFull(): boolean {
    return bytes.heldBy(this.#token) > LIMITS.backlogOfClientsBytes / 8 && !bytes.hasRoomFor(this.#token);
  }

  /** Returns the way to give them back. */
  hold(amount: number): () => void {
    return bytes.take(this.#token, amount);
  }

  /** Counts what is left of an answer until it is read. A client that stops reading loses it. */
  holdUnread(response: ServerResponse): void {
    const left = response.writableLength;
    if (left < SMALL_BYTES || response.destroyed) return;
    response.once("close", this.hold(left));
    // A socket that is writing times out only when a whole second period has passed with no progress.
    response.setTimeout(LIMITS.unreadResultMs / 2, () => response.destroy());
  }
}
