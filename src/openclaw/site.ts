import type { IncomingMessage, ServerResponse } from "node:http";
import type { Hub } from "../hub/hub.ts";
import { answer } from "../serve/replies.ts";
import { mountSite, type PageHandler, siteAt } from "../serve/site/site.ts";
import type { Host } from "./host.ts";
import { SITE_PATH } from "./site-routes.ts";

/** The hub's web pages and its token endpoint, on the gateway's port. */
export class Site {
  readonly #hub: Hub;
  readonly #pages: PageHandler;

  constructor(hub: Hub, host: Host) {
    this.#hub = hub;
    this.#pages = mountSite(hub, () =>
      siteAt(hub.config.publicOrigin ?? host.config.gateway?.publicOrigin, host.origin, SITE_PATH),
    );
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    answer(response, this.#hub.log, () => this.#pages((request.url ?? "").slice(SITE_PATH.length), request, response));
  }

  async close(): Promise<void> {}
}
