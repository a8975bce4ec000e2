import { isLoopback } from "../../addresses.ts";
import type { Publish } from "../../commands/command.ts";
import type { Hub } from "../../hub/hub.ts";
import type { SiteAddress } from "../../hub/site.ts";
import { lazy } from "../../lazy.ts";
import type { RequestHandler } from "../replies.ts";
import { Uploads } from "./uploads.ts";

const loadRoutes = lazy(() => import("./routes.ts"));

/** Makes a face the home of the hub's web pages, under `path`. Nothing of them is loaded until one is asked for. */
export function mountSite(hub: Hub, address: () => SiteAddress, path = "", publish?: Publish): RequestHandler {
  hub.site.mountAt(address);
  const uploads = new Uploads(hub);
  void uploads.removeLeftovers();
  let routes: Promise<RequestHandler> | undefined;
  return async (request, response) => {
    routes ??= loadRoutes().then(({ siteRoutes }) => siteRoutes({ hub, uploads, path, publish }));
    return (await routes)(request, response);
  };
}

/** The site under `path`: at the public origin if there is one, and otherwise at this machine's. */
export function siteAt(publicOrigin: string | undefined, localOrigin: string, path = ""): SiteAddress {
  const url = (publicOrigin ?? localOrigin).replace(/\/+$/, "") + path;
  return { url, isPublic: publicOrigin !== undefined && !isLoopback(new URL(url).hostname) };
}
