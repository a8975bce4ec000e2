import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError } from "@modelcontextprotocol/client";
import { LIMITS } from "../limits.ts";
import { backoff } from "../time.ts";
import type { RelayClient } from "./client.ts";

type Filter = Parameters<RelayClient["listen"]>[0];

/**
 * A 2026 server announces changes only to a client that listens. This listens until `stop` fires, and reports each
 * gap to `onMissed`. It resolves once the first attempt is settled.
 */
export function keepListening(
  client: RelayClient,
  filter: Filter,
  stop: AbortSignal,
  onMissed: () => void,
): Promise<void> {
  const first = Promise.withResolvers<void>();
  const listen = async (): Promise<void> => {
    for (let drops = 0; !stop.aborted; ) {
      const opened = Date.now();
      try {
        const subscription = await client.listen(filter, { signal: stop });
        first.resolve();
        if (drops > 0) onMissed();
        // A server that ends it in good order has nothing more to announce.
        if ((await subscription.closed) === "graceful" && Date.now() - opened < LIMITS.reconnectMs.first) return;
      } catch (error) {
        first.resolve();
        if (error instanceof ProtocolError) return;
      }
      drops = Date.now() - opened > LIMITS.reconnectMs.longest ? 1 : drops + 1;
      await sleep(backoff(LIMITS.reconnectMs, drops), undefined, { signal: stop }).catch(() => {});
    }
  };
  void listen().finally(first.resolve);
  return first.promise;
}
