import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../errors.ts";
import { BARE } from "../hub/catalog/naming.ts";
import type { ViewParts } from "../hub/view.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import type { Store } from "../store/store.ts";
import { findToken, type Token } from "../store/tokens.ts";
import { Endpoints } from "./endpoints.ts";
import { bearerOf, noBearer } from "./guards.ts";
import { Refusal } from "./replies.ts";

const ROUTE = /^\/mcp(?:\/([^/?]*)\/?)?(?:\?|$)/;

/** For `/mcp/<server>` the server as it is written there, for `/mcp` the empty string, and otherwise undefined. */
export function endpointIn(path: string): string | undefined {
  const route = ROUTE.exec(path);
  return route ? (route[1] ?? "") : undefined;
}

type Parts = ViewParts & { store: Store; log: Log };

interface Holder {
  endpoints: Endpoints;
  trustedUntil: number;
}

/** The endpoints of scoped tokens. Each token has its own, so no session passes to another, and they end with it. */
export class ScopedEndpoints {
  readonly #hub: Parts;
  /** By the token's secret. */
  readonly #holders = new Map<string, Holder>();
  #sweeper?: NodeJS.Timeout;

  constructor(hub: Parts) {
    this.#hub = hub;
  }

  async handle(segment: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const secret = bearerOf(request);
    const known = this.#holders.get(secret);
    const holder =
      known && Date.now() < known.trustedUntil ? known : await this.#hub.store.read(() => this.#lookUp(secret));
    if (holder) return holder.endpoints.handle(segment, request, response);
    throw secret ? new Refusal(401, "The bearer token is unknown, revoked or expired.") : noBearer();
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await Promise.all(this.#holders.values().map(({ endpoints }) => endpoints.close()));
  }

  #lookUp(secret: string): Holder | undefined {
    const token = findToken(this.#hub.store, "bearer", secret);
    const known = this.#holders.get(secret);
    if (!token) {
      this.#holders.delete(secret);
      known?.endpoints.close().catch((error) => this.#hub.log.warn(messageOf(error)));
      return undefined;
    }
    const trustedUntil = Math.min(Date.now() + LIMITS.tokenCacheMs, token.expiresAt ?? Number.POSITIVE_INFINITY);
    const holder = { endpoints: known?.endpoints ?? this.#open(token), trustedUntil };
    this.#holders.set(secret, holder);
    this.#sweeper ??= setInterval(() => this.#sweep(), LIMITS.tokenCacheMs).unref();
    return holder;
  }

  #open({ id, name: given, tools = [], sessionKey }: Token): Endpoints {
    const name = `token ${id}`;
    const label = given ? `the token "${given}" (${id})` : `the token ${id}`;
    // Its holder may be an agent, which could answer any question that is sent to it. So approvals go to the owner.
    const identify = () => ({ sender: name, agent: name, label, guest: true });
    return new Endpoints(this.#hub, {
      token: name,
      tokenId: id,
      sender: name,
      naming: BARE,
      scope: { tools, sessionKey },
      identify,
    });
  }

  /** Ends the sessions of tokens that are gone, whose streams would otherwise stay open. */
  #sweep(): void {
    // While the store cannot be read, sessions are kept, and each request is refused with the cause.
    this.#hub.store.tryRead(() => {
      for (const secret of this.#holders.keys()) this.#lookUp(secret);
    });
  }
}
