import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { RpcError } from "../protocol/messages.ts";
import { backoff, settlesWithin } from "../time.ts";
import type { RpcClient } from "./rpc-client.ts";

/**
 * A 2026 server announces changes only to a client that listens. This listens until `stop` fires, and reports each
 * gap to `onMissed`. It resolves once the first attempt is settled, or is slow.
 */
export async function keepListening(
  rpc: RpcClient,
  notifications: JsonObject,
  stop: AbortSignal,
  onMissed: () => void,
): Promise<void> {
  const first = Promise.withResolvers<void>();
  const listen = async (): Promise<void> => {
    for (let drops = 0; !stop.aborted;) {
      const opened = performance.now();
      const onAcknowledged = drops > 0 ? onMissed : first.resolve;
      try {
        await rpc.request("subscriptions/listen", { notifications }, { signal: stop, onAcknowledged });
        // A server that ends it at once and in good order has nothing to announce.
        if (performance.now() - opened < LIMITS.reconnectMs.first) return;
      } catch (error) {
        if (error instanceof RpcError) return;
      } finally {
        first.resolve();
      }
      drops = performance.now() - opened > LIMITS.reconnectMs.longest ? 1 : drops + 1;
      await sleep(backoff(LIMITS.reconnectMs, drops), undefined, { signal: stop }).catch(() => {});
    }
  };
  void listen();
  await settlesWithin(first.promise, LIMITS.probeMs, stop);
}
