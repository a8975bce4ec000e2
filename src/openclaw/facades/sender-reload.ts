import { hostIsReadOnly } from "../../config/paths.ts";
import { messageOf } from "../../errors.ts";
import { backoff } from "../../time.ts";
import type { Host } from "../host.ts";
import { perSenderKeys } from "./sender-facades.ts";

/** Also the pause after a start: a write during the host's own reload would start that reload again. */
const LOOK_MS = 2000;
/** A reload fails while a turn runs, and the host does not try it again. */
const RETRY_MS = { first: 15_000, longest: 10 * 60_000 };

/** Has the plugin reloaded until it gives a session for each sender to just the entries that need one. */
export class SenderReload {
  complaints: string[] = [];
  readonly #host: Host;
  #timer?: NodeJS.Timeout;
  #tries = 0;
  #nextTryAt = 0;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Takes the keys that the loaded copy of the plugin has registered. */
  start(registered: string[]): void {
    this.stop();
    this.#timer = setInterval(() => this.#look(registered), LOOK_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  async #look(registered: string[]): Promise<void> {
    const host = this.#host;
    if (`${perSenderKeys(host.entries)}` === `${registered}`) {
      [this.#tries, this.complaints] = [0, []];
      return;
    }
    if (performance.now() < this.#nextTryAt) return;
    this.#nextTryAt = performance.now() + backoff(RETRY_MS, ++this.#tries);
    try {
      if (hostIsReadOnly() || host.config.gateway?.reload?.mode === "off") throw new Error("it takes no edits");
      await host.requestReload();
    } catch (error) {
      const complaint = `Restart the gateway, to take up a change of "oauth.identity". It cannot reload: ${messageOf(error)}.`;
      if (!this.complaints.includes(complaint)) host.warn(complaint);
      this.complaints = [complaint];
    }
  }
}
