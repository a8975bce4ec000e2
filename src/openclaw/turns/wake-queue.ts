import { setTimeout as sleep } from "node:timers/promises";
import type { CallRecord } from "../../hub/calls/record.ts";
import type { Host } from "../host.ts";
import type { Origin } from "./origin.ts";

const POLL_MS = 500;

/**
 * Holds a call's wake back for as long as a turn runs that could collect the outcome. The host would queue the wake by
 * itself, but one that it has taken cannot be withdrawn.
 */
export class WakeQueue {
  readonly #host: Host;
  /** By session key, the end of its last wake. A woken turn can collect the outcomes behind it, too. */
  readonly #last = new Map<string, Promise<unknown>>();

  constructor(host: Host) {
    this.#host = host;
  }

  whenIdle({ origin, maker }: CallRecord, wake: () => Promise<void>): Promise<void> {
    const { sessionKey } = origin as Origin;
    const done = Promise.resolve(this.#last.get(sessionKey)).then(async () => {
      // A subagent makes its calls in a session of its own, and its parent is woken.
      const isBusy = async (): Promise<boolean> =>
        (await this.#host.isBusy(sessionKey)) || this.#host.isBusy(maker.conversation ?? sessionKey);
      while (await isBusy()) await sleep(POLL_MS, undefined, { ref: false });
      await wake();
    });
    const last: Promise<unknown> = done
      .catch(() => {})
      .then(() => this.#last.get(sessionKey) === last && this.#last.delete(sessionKey));
    this.#last.set(sessionKey, last);
    return done;
  }
}
