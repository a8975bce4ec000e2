import { hostname, networkInterfaces } from "node:os";
import { isAddress, isLoopback } from "../addresses.ts";
import type { Hub } from "../hub/hub.ts";
import { Endpoints } from "./endpoints.ts";
import { requireBearer, requireOwnSite } from "./guards.ts";
import { type Listener, listen } from "./listen.ts";
import { Refusal } from "./replies.ts";

export interface HttpOptions {
  host: string;
  port: number;
  /** Absent with `--no-auth`. */
  token?: string;
  /** More names under which the server is reached, such as a reverse proxy's. */
  allowHosts: string[];
  /** `/mcp` is this one server, unprefixed. */
  server?: string;
}

const ROUTE = /^\/mcp(?:\/([^/?]*)\/?)?(?:\?|$)/;
const OWNER = "serve";

/** `/mcp` has every server, and `/mcp/<server>` has one. */
export async function serveHttp(hub: Hub, options: HttpOptions): Promise<Listener> {
  const open = !isLoopback(options.host);
  const names = new Set(
    [...options.allowHosts, ...(open ? [options.host, hostname()] : [])].map((name) => name.toLowerCase()),
  );
  const isOurs = (name: string): boolean => isLoopback(name) || names.has(name) || (open && isAddress(name));
  const endpoints = new Endpoints(hub, OWNER, "bare", () => ({ sender: OWNER, agent: OWNER }));

  const listener = await listen(options, hub.log, async (request, response) => {
    requireOwnSite(request, isOurs);
    if (options.token !== undefined) requireBearer(request, options.token);
    const route = ROUTE.exec(request.url ?? "");
    if (!route) throw new Refusal(404, "The endpoints are /mcp and /mcp/<server>.");
    await endpoints.handle(route[1] || (options.server ?? ""), request, response);
  });
  // An open listener answers to any address, but only this machine's own lead back to it.
  const local = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const isHere = (name: string): boolean =>
    isAddress(name) && !isLoopback(name) ? open && local.includes(name.replace(/^\[|\]$/g, "")) : isOurs(name);
  hub.loader.listensAt((url) => url.port === new URL(listener.origin).port && isHere(url.hostname));
  await hub.reload();
  return { origin: listener.origin, close: () => endpoints.close().then(listener.close) };
}
