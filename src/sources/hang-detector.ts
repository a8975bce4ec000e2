import { LIMITS } from "../limits.ts";
import type { PendingCall, PendingCalls } from "./pending-calls.ts";
import type { RpcClient } from "./rpc-client.ts";

/**
 * Tells a server that has hung from one that is busy. One call that runs out of time may be slow work. A server that then
 * sends nothing, not even the answer to a ping, for the whole of a later call is either hung, or blocked by that work.
 */
export class HangDetector {
  readonly #rpc: RpcClient;
  readonly #ping: () => void;
  /** When a call last ran out of time, and how many messages the server had sent by then. */
  #lastTimeout?: { at: number; heard: number };
  /** Until when it may be working on a call that was given up, and that would be left half done. */
  #worksUntil = 0;

  constructor(rpc: RpcClient, ping: () => void) {
    this.#rpc = rpc;
    this.#ping = ping;
  }

  /** Takes a call that was given up. Says what the server's silence means, once it has lasted through a second one. */
  judge(pending: PendingCall, harmless: boolean, all: PendingCalls): "hung" | "busy" | undefined {
    const [{ heard }, now] = [this.#rpc, performance.now()];
    const silence = this.#lastTimeout?.heard === heard ? this.#lastTimeout : undefined;
    // A server that was silent already has not begun a later call.
    const isLater = silence && pending.startedAt >= silence.at;
    const { timeouts, ms } = LIMITS.abandonedWork;
    if (!harmless && !isLater) this.#worksUntil = now + Math.min(timeouts * pending.listener.timeoutMs, ms);
    if (!pending.timedOut) return undefined;
    // A call that it had before the silence began may be what blocks it, and has a time-out of its own.
    if (isLater) return now < this.#worksUntil || all.anyBegunBefore(silence.at) ? "busy" : "hung";
    if (!silence) {
      this.#lastTimeout = { at: now, heard };
      this.#ping();
    }
    return undefined;
  }
}
