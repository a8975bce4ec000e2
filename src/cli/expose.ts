import { EXPOSED, findExposePaths } from "../config/gateway-expose.ts";
import { Fault } from "../errors.ts";
import type { Common } from "./common-options.ts";
import { type ServeOptions, serve } from "./serve.ts";

export type ExposeOptions = Pick<ServeOptions, "host" | "auth" | "allowHost"> & { port?: number };

/** How long the gateway is left alone after a start, so that a stored list goes out before the code to reach it loads. */
const FIRST_LOOK_MS = 500;

/** A hub whose only server is the gateway. */
export function expose({ port, ...options }: Common & ExposeOptions): Promise<number> {
  const serving = { ...options, port: port ?? 0, stdio: port === undefined, server: EXPOSED };
  return serve(findExposePaths(options.config), serving, async (hub) => {
    const problem = hub.config.current.entries[0]?.problem;
    if (problem) throw new Fault("usage", problem);
    // The connection stays, to notice a gateway that is late. It logs its own failures.
    const look = (): Promise<void> => hub.discovery.connect(hub.servers.get(EXPOSED)).catch(() => {});
    const server = hub.servers.get(EXPOSED);
    if (server.catalog.common) setTimeout(() => server.retired || look(), FIRST_LOOK_MS).unref();
    else void look();
  });
}
