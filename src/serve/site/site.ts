import type { IncomingMessage, ServerResponse } from "node:http";
import { isLoopback } from "../../addresses.ts";
import type { Publish } from "../../commands/command.ts";
import type { Hub } from "../../hub/hub.ts";
import type { SiteAddress } from "../../hub/site.ts";
import { lazy } from "../../lazy.ts";
import { Uploads } from "./uploads.ts";

const loadRoutes = lazy(() => import("./routes.ts"));

export type PageHandler = (path: string, request: IncomingMessage, response: ServerResponse) => Promise<void>;

/**
 * Makes a face the home of the hub's web pages. The handler takes what follows the site's own path in a request's URL.
 * Nothing of the pages is loaded until one is asked for.
 */
export function mountSite(hub: Hub, address: () => SiteAddress, publish?: Publish): PageHandler {
  hub.site.mountAt(address);
  const uploads = new Uploads(hub);
  void uploads.removeLeftovers();
  return async (path, request, response) =>
    (await loadRoutes()).route({ hub, uploads, publish }, path, request, response);
}

/** The site under `path`: at the public origin if there is one, and otherwise at this machine's. */
export function siteAt(publicOrigin: string | undefined, localOrigin: string, path = ""): SiteAddress {
  const url = (publicOrigin ?? localOrigin).replace(/\/+$/, "") + path;
  return { url, isPublic: publicOrigin !== undefined && !isLoopback(new URL(url).hostname) };
}
