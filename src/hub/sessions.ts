import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { Quota } from "../quota.ts";
import { Session, type TokenHolder } from "./session.ts";

/** The open sessions of a hub. */
export class Sessions {
  /** Each with the way to give its place back. */
  readonly #open = new Map<Session, () => void>();
  readonly #standing = new Map<string, Session>();
  readonly #quota = new Quota(LIMITS.sessions);
  readonly #onEnd: (session: Session) => Promise<void>;

  /** `onEnd` frees what a session has used. */
  constructor(onEnd: (session: Session) => Promise<void>) {
    this.#onEnd = onEnd;
  }

  [Symbol.iterator](): Iterator<Session> {
    return this.#open.keys();
  }

  open(holder: TokenHolder): Session {
    const { token } = holder;
    if (!this.#quota.hasRoomFor(token)) {
      throw new Fault("limit", `${this.#quota.heldBy(token)} sessions are open under this token, which is its share.`);
    }
    const session = new Session(holder);
    this.#open.set(session, this.#quota.take(token));
    return session;
  }

  /** The session of all that is sent without one under a token. It lasts as long as the hub. */
  standing(holder: TokenHolder): Session {
    return this.#standing.getOrInsertComputed(holder.token, () => this.open(holder));
  }

  async endStanding(token: string): Promise<void> {
    const session = this.#standing.get(token);
    this.#standing.delete(token);
    if (session) await this.end(session);
  }

  end(session: Session): Promise<void> {
    session.end();
    this.#open.get(session)?.();
    this.#open.delete(session);
    return this.#onEnd(session);
  }
}
