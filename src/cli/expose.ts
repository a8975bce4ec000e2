import { EXPOSED, findExposePaths } from "../config/gateway-expose.ts";
import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";
import type { Common } from "./definition.ts";
import { type ServeOptions, serve } from "./serve.ts";

export type ExposeOptions = Pick<ServeOptions, "host" | "auth" | "allowHost"> & { port?: number };

/** A hub whose only server is the gateway. */
export function expose({ port, ...options }: Common & ExposeOptions): Promise<number> {
  const serving = { ...options, port: port ?? 0, stdio: port === undefined, server: EXPOSED };
  return serve(findExposePaths(options.config), serving, async (hub) => {
    const problem = hub.config.entries[0]?.problem;
    if (problem) throw new Fault("usage", problem);
    // Many clients list only once, so that list should be today's. The connection stays, to notice a gateway that is late.
    await settlesWithin(hub.connect(EXPOSED), LIMITS.discoveryWaitMs);
  });
}
