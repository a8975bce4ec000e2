import type { IncomingMessage, ServerResponse } from "node:http";
import { isLoopback } from "../addresses.ts";
import type { Publish } from "../commands/command.ts";
import { SITE_PATH } from "../config/paths.ts";
import type { Hub } from "../hub/hub.ts";
import { lazy } from "../lazy.ts";
import { requireOwnSite } from "../serve/guards.ts";
import { answer, type RequestHandler } from "../serve/replies.ts";
import { endpointIn, ScopedEndpoints } from "../serve/scoped.ts";
import { mountSite, siteAt } from "../serve/site/site.ts";
import { cancelChatCodes } from "../store/console-code.ts";
import type { Host } from "./host.ts";

const loadRoutes = lazy(() => import("../serve/site/routes.ts"));

/** The host's tools that can quote a transcript, which keeps the replies to commands too. */
const READS_CHATS = /^(sessions_(history|list|search)|memory_search)$/;

/** The hub's web pages and its token endpoint, on the gateway's port. */
export class GatewaySite {
  readonly #hub: Hub;
  readonly #pages: RequestHandler;
  readonly #endpoints: ScopedEndpoints;

  constructor(hub: Hub, host: Host, publish: Publish) {
    this.#hub = hub;
    this.#endpoints = new ScopedEndpoints(hub);
    this.#pages = mountSite(
      hub,
      () => siteAt(hub.config.current.publicOrigin ?? host.config.gateway?.publicOrigin, host.origin, SITE_PATH),
      SITE_PATH,
      publish,
    );
    hub.config.loader.listensAt((url) => {
      const direct = isLoopback(url.hostname) && url.port === new URL(host.origin).port;
      const own = direct ? url.origin + SITE_PATH : `${hub.site.address?.url}`;
      return url.href.startsWith(own) && endpointIn(url.href.slice(own.length)) !== undefined;
    });
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    answer(response, this.#hub.log, async () => {
      const segment = endpointIn((request.url ?? "").slice(SITE_PATH.length));
      if (segment === undefined) return this.#pages(request, response);
      // The gateway answers under any name. A rebound one gains nothing, since every request needs a token.
      requireOwnSite(request, () => true);
      await this.#endpoints.handle(segment, request, response);
    });
  }

  /** For a request that the host has let in. */
  handleTab(request: IncomingMessage, response: ServerResponse): void {
    answer(response, this.#hub.log, async () => {
      await (await loadRoutes()).tabRoute(this.#hub, `.${SITE_PATH}/`)(request, response);
    });
  }

  /** A code that was sent in a chat is void before an agent can read it there. */
  beforeToolCall(tool: string): void {
    if (READS_CHATS.test(tool)) cancelChatCodes(this.#hub.store);
  }

  close(): Promise<void> {
    return this.#endpoints.close();
  }
}
