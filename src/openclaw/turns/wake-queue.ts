import { setTimeout as sleep } from "node:timers/promises";
import type { CallRecord } from "../../hub/calls/record.ts";
import type { Host } from "../host.ts";
import type { Origin } from "./origin.ts";

/** The host tells no plugin when a session falls idle. To ask costs one look in a map. */
const POLL_MS = 25;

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

  async whenIdle({ origin, maker }: CallRecord, wake: () => Promise<void>): Promise<void> {
    const { sessionKey } = origin as Origin;
    // A subagent makes its calls in a session of its own. Its parent's other wakes do not wait for that.
    await this.#untilIdle(maker.conversation ?? sessionKey);
    const done = Promise.resolve(this.#last.get(sessionKey))
      .then(() => this.#untilIdle(sessionKey))
      .then(wake);
    const last: Promise<unknown> = done
      .catch(() => {})
      .then(() => this.#last.get(sessionKey) === last && this.#last.delete(sessionKey));
    this.#last.set(sessionKey, last);
    return done;
  }

  async #untilIdle(sessionKey: string): Promise<void> {
    while (await this.#host.isBusy(sessionKey)) await sleep(POLL_MS, undefined, { ref: false });
  }
}
