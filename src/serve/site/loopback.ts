import type { Hub } from "../../hub/hub.ts";
import { requireOwnHost } from "../guards.ts";
import { type Listener, listen } from "../listen.ts";
import type { RequestHandler } from "../replies.ts";
import { mountSite, siteAt } from "./site.ts";

/** The pages alone, on a loopback port of their own, for a hub that is served over stdio. */
export async function servePages(hub: Hub): Promise<Listener> {
  const listener: Listener = await listen({ host: "127.0.0.1", port: 0 }, hub.log, async (request, response) => {
    requireOwnHost(request);
    await pages(request, response);
  });
  const pages: RequestHandler = mountSite(hub, () => siteAt(undefined, listener.origin));
  return listener;
}
