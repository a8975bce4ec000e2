import type { Tool } from "@modelcontextprotocol/client";
import type { ServerConfig } from "../../config/server-config.ts";
import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { lock, whenUnlocked } from "../../store/lock.ts";
import { Deadline } from "../../time.ts";

/** A call's turn at its server. */
export interface Turn {
  /** The call has begun to wait for a person. */
  onAsking(): void;
  /** The server may still be working on a call that was `abandoned`, so its turn lasts a little longer. */
  end(abandoned?: boolean): void;
}

/** Whether a call takes turns with others, and whether they wait for it however long it takes. */
export function turnTaking(config: ServerConfig, tool: Tool | undefined): "strict" | "bounded" | undefined {
  if (!tool || config.supportsParallelToolCalls === true) return undefined;
  if (config.supportsParallelToolCalls === false) return "strict";
  return config.target.transport === "stdio" && tool.annotations?.readOnlyHint === false ? "bounded" : undefined;
}

/**
 * Has one server's calls run one at a time, across all its connections and all hubs. Many local servers read a file, change it and
 * write it back with no lock, and so lose one of two writes that overlap.
 */
export class WriteQueue {
  readonly #waiting = new Set<() => void>();
  readonly #lockFile: string;
  #taken = false;

  constructor(lockFile: string) {
    this.#lockFile = lockFile;
  }

  async enter(kind: "strict" | "bounded", signal?: AbortSignal): Promise<Turn> {
    if (this.#taken) await this.#wait(signal);
    this.#taken = true;
    // Another hub's call ends its turn by itself, so only a suspended hub is waited out. No lock is no reason to fail.
    const waitMs = kind === "strict" ? Infinity : LIMITS.lockWaitMs;
    const unlock = await whenUnlocked(() => (signal?.aborted ? undefined : lock(this.#lockFile)), waitMs).catch(
      () => {},
    );
    let ended = false;
    const end = (): void => {
      if (ended) return;
      ended = true;
      patience?.clear();
      unlock?.();
      const [next] = this.#waiting;
      if (next) next();
      else this.#taken = false;
    };
    const patience = kind === "bounded" ? new Deadline(LIMITS.writeTurnMs, end).unref() : undefined;
    return {
      end: (abandoned) => (abandoned ? void (patience ?? new Deadline(LIMITS.writeTurnMs, end).unref()) : end()),
      onAsking: () => patience && end(),
    };
  }

  #wait(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (settle: () => void) => (): void => {
        this.#waiting.delete(admit);
        signal?.removeEventListener("abort", cancel);
        settle();
      };
      const admit = leave(resolve);
      const cancel = leave(() => reject(new Fault("cancelled", "the call was cancelled before it was sent.")));
      this.#waiting.add(admit);
      if (signal?.aborted) cancel();
      else signal?.addEventListener("abort", cancel);
    });
  }
}
