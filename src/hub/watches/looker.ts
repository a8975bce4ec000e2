import { subjectOf } from "../../protocol/call-request.ts";
import type { Caller } from "../caller.ts";
import type { Calls } from "../calls/calls.ts";
import type { Outcome } from "../calls/record.ts";
import type { RoutedCall } from "../calls/routed-call.ts";
import { BARE } from "../catalog/naming.ts";
import type { Servers } from "../catalog/servers.ts";
import type { Connection } from "../pool/connection.ts";
import type { Pool } from "../pool/pool.ts";
import type { Subscription } from "../pool/subscriptions.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import type { WatchRecord } from "./record.ts";

export interface LookerParts {
  calls: Calls;
  servers: Servers;
  sessions: Sessions;
  pool: Pool;
  /** By conversation and server, the session that its watches share once its own has ended. */
  shared: Map<string, { session: Session; users: number }>;
}

/** Makes the requests of one watch, as its person, and in their conversation's session for as long as that lasts. */
export class Looker {
  readonly #parts: LookerParts;
  readonly #record: WatchRecord;
  readonly #subscription: Subscription;
  #session?: Session;
  #isShared = false;
  #subscribed = false;
  #abort?: AbortController;
  /** Keeps the connection that it last looked through from counting as quiet. */
  #watching?: Disposable;

  /** `onNotice` hears that there may be a change. */
  constructor(parts: LookerParts, record: WatchRecord, onNotice: () => void, session?: Session) {
    const { server, request } = record.aim;
    this.#parts = parts;
    this.#record = record;
    this.#session = session;
    const onDoubt = (): void => {
      this.#subscribed = false;
      onNotice();
    };
    this.#subscription = { server, uri: subjectOf(request).name, onUpdate: onNotice, onDoubt };
  }

  /** Whether the server has agreed to tell of changes. */
  get subscribed(): boolean {
    return this.#subscribed;
  }

  /** It subscribes first, so that no change falls between the two. */
  async look(): Promise<Outcome> {
    const { subscribes, aim } = this.#record;
    if (this.#session?.ended) this.release();
    if (subscribes && !this.#subscribed) {
      const request = { method: "resources/subscribe", params: { uri: this.#subscription.uri } } as const;
      this.#subscribed = true;
      const outcome = await this.#call({ request, subscription: this.#subscription });
      this.#subscribed &&= "result" in outcome;
      if ("fault" in outcome) return outcome;
    }
    return this.#call({ request: aim.request });
  }

  /** Lets go of all that it holds. A later look starts afresh. */
  release(): void {
    const { pool, sessions, shared } = this.#parts;
    const [session, entry] = [this.#session, this.#isShared ? shared.get(this.#key) : undefined];
    this.#abort?.abort();
    this.#watchThrough(undefined);
    this.#session = undefined;
    this.#subscribed = this.#isShared = false;
    if (session) pool.usage.unsubscribe(session, this.#subscription);
    if (!entry || --entry.users > 0) return;
    shared.delete(this.#key);
    void sessions.end(entry.session);
  }

  /** For a long pause: a process that runs only for this watch ends. */
  rest(): void {
    if (this.#isShared) this.release();
  }

  get #key(): string {
    const { maker, aim } = this.#record;
    return JSON.stringify([maker.holder, maker.sender, maker.conversation, aim.server]);
  }

  #watchThrough(connection: Connection | undefined): void {
    this.#watching?.[Symbol.dispose]();
    this.#watching = connection?.activity.watched();
  }

  #join(): Session {
    const { sessions, shared } = this.#parts;
    const entry = shared.get(this.#key) ?? { session: sessions.open(this.#record.maker.token), users: 0 };
    entry.users++;
    shared.set(this.#key, entry);
    this.#isShared = true;
    return entry.session;
  }

  async #call(what: Pick<RoutedCall, "request" | "subscription">): Promise<Outcome> {
    const { calls, servers, pool } = this.#parts;
    const { maker, aim, approved } = this.#record;
    this.#session ??= this.#join();
    this.#abort = new AbortController();
    const { signal } = this.#abort;
    const caller: Caller = { ...maker, audience: undefined, session: this.#session, look: { approved }, signal };
    const call = calls.start(caller, () => ({
      ...what,
      server: servers.get(aim.server),
      naming: BARE,
      settled: true,
      caller,
    }));
    await call.wait();
    if (!signal.aborted) this.#watchThrough(pool.usage.latestOf(caller.session).get(aim.server));
    return call.record.outcome as Outcome;
  }
}
