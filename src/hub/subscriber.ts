import { digest } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { backoff } from "../time.ts";
import type { Caller } from "./caller.ts";
import type { Calls } from "./calls/calls.ts";
import type { RoutedCall } from "./calls/routed-call.ts";
import { mayCall } from "./catalog/agents.ts";
import { BARE } from "./catalog/naming.ts";
import type { Servers } from "./catalog/servers.ts";
import type { Pool } from "./pool/pool.ts";
import type { Subscription } from "./pool/subscriptions.ts";

interface Parts {
  calls: Calls;
  pool: Pool;
  servers: Servers;
}

/**
 * A client's subscription to a resource. It outlives a crash or a lost session of the server, which is no change. So it
 * keeps a digest of the resource, and after such a gap tells the client only if that differs, or is not known.
 */
export class Subscriber implements Subscription {
  readonly server: string;
  readonly uri: string;
  readonly #parts: Parts;
  readonly #caller: Caller;
  readonly #tell: (uri: string) => void;
  #digest?: string;
  #inDoubt = false;
  #failures = 0;
  #timer?: NodeJS.Timeout;
  #stopped = false;

  constructor(
    parts: Parts,
    { server, uri, caller }: { server: string; uri: string; caller: Caller },
    tell: (uri: string) => void,
  ) {
    const { session, sender, agent, label } = caller;
    this.server = server;
    this.uri = uri;
    this.#parts = parts;
    this.#caller = { session, sender, agent, label, can: caller.can, look: {} };
    this.#tell = tell;
  }

  async start(call: RoutedCall): Promise<void> {
    await this.#parts.calls.start(call.caller, () => ({ ...call, subscription: this })).result();
    void this.#read();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#parts.pool.usage.unsubscribe(this.#caller.session, this);
  }

  onUpdate(uri: string): void {
    const { session, agent } = this.#caller;
    if (!mayCall(this.#parts.servers.find(this.server)?.config ?? {}, session.holder, agent)) return;
    this.#digest = undefined;
    this.#tell(uri);
    this.#readLater();
  }

  onDoubt(): void {
    this.#inDoubt = true;
    this.#readLater();
  }

  #readLater(): void {
    this.#timer ??= setTimeout(() => this.#read(), backoff(LIMITS.restartMs, this.#failures + 1)).unref();
  }

  async #read(): Promise<void> {
    const { calls, servers } = this.#parts;
    const [caller, inDoubt, before] = [this.#caller, this.#inDoubt, this.#digest];
    this.#timer = undefined;
    if (this.#stopped || caller.session.ended) return;
    this.#inDoubt = false;
    const request = { method: "resources/read", params: { uri: this.uri } } as const;
    const call = calls.start(caller, () => ({ server: servers.get(this.server), request, naming: BARE, caller }));
    await call.wait();
    const { outcome } = call.record;
    if (outcome && "fault" in outcome) {
      this.#failures++;
      return void (inDoubt && this.onDoubt());
    }
    this.#failures = 0;
    this.#digest = outcome && "result" in outcome ? digest(outcome.result.contents) : undefined;
    if (inDoubt && (before === undefined || before !== this.#digest)) this.#tell(this.uri);
  }
}
