import { hostname, networkInterfaces } from "node:os";
import { isAddress, isLoopback, withoutBrackets } from "../addresses.ts";
import { BARE } from "../hub/catalog/naming.ts";
import type { Hub } from "../hub/hub.ts";
import { BEARER_PREFIX } from "../store/tokens.ts";
import { Endpoints } from "./endpoints.ts";
import { bearerOf, hasBearer, requireOwnHost, requireOwnSite } from "./guards.ts";
import { type Listener, listen } from "./listen.ts";
import type { RequestHandler } from "./replies.ts";
import { endpointIn, ScopedEndpoints } from "./scoped.ts";
import { mountSite, siteAt } from "./site/site.ts";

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

const OWNER = "serve";

/** `/mcp` has every server, and `/mcp/<server>` has one. */
export async function serveHttp(hub: Hub, options: HttpOptions): Promise<Listener> {
  const open = !isLoopback(options.host);
  const names = new Set(
    [...options.allowHosts, ...(open ? [options.host, hostname()] : [])].map((name) => name.toLowerCase()),
  );
  const isOurs = (name: string): boolean => isLoopback(name) || names.has(name) || (open && isAddress(name));
  const isPublic = (name: string): boolean => name === URL.parse(hub.config.current.publicOrigin ?? "")?.hostname;
  const isOursOrPublic = (name: string): boolean => isOurs(name) || isPublic(name);
  const identify = () => ({ sender: OWNER, agent: OWNER, label: "a client with the hub's token" });
  const own = new Endpoints(hub, { token: OWNER, sender: OWNER, naming: BARE, identify });
  const scoped = new ScopedEndpoints(hub);
  const { server = "" } = options;
  const token = options.token === undefined ? undefined : Buffer.from(options.token);

  const listener: Listener = await listen(options, hub.log, (request, response) => {
    const path = request.url ?? "";
    const segment = endpointIn(path);
    if (segment === undefined) {
      requireOwnHost(request, isOursOrPublic);
      return pages(request, response);
    }
    // Without a token, the endpoints never answer under the public name.
    requireOwnSite(request, token === undefined ? isOurs : isOursOrPublic);
    const isOwner = token === undefined ? !bearerOf(request).startsWith(BEARER_PREFIX) : hasBearer(request, token);
    return (isOwner ? own : scoped).handle(segment || server, request, response);
  });
  const here = listener.origin.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//127.0.0.1:");
  const pages: RequestHandler = mountSite(hub, () => siteAt(hub.config.current.publicOrigin, here));
  // An open listener answers to any address, but only this machine's own lead back to it.
  const local = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const isHere = (name: string): boolean =>
    isAddress(name) && !isLoopback(name) ? open && local.includes(withoutBrackets(name)) : isOurs(name);
  hub.config.loader.listensAt((url) => url.port === new URL(listener.origin).port && isHere(url.hostname));
  await hub.config.reload();
  return { origin: listener.origin, close: () => Promise.all([own.close(), scoped.close()]).then(listener.close) };
}
