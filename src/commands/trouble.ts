import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";
import type { Context } from "./command.ts";

export type EditPlace = Pick<Context, "hub" | "publish" | "terminal" | "fleeting">;

/** What keeps a server from working, once the hub and OpenClaw have taken up a change to it. A hub that stays up tries it. */
export async function troubleOf({ hub, publish, terminal, fleeting }: EditPlace, name: string): Promise<string[]> {
  await hub.config.reload();
  const server = hub.servers.find(name);
  terminal?.progress(`Trying ${name}`);
  const [{ refused = [], unwritten = [] } = {}] = await Promise.all([
    publish?.([hub.servers.prefixOf(name)]),
    server && !fleeting && settlesWithin(hub.discovery.settle([server], true), LIMITS.deliveryMs),
  ]);
  const { problem, warnings = [] } = hub.config.current.entries.find((entry) => entry.name === name) ?? {};
  const failure = problem ?? (server?.catalog.common ? undefined : server?.health.error);
  return [failure ? `${name} does not work yet: ${failure}` : [], warnings, refused, unwritten].flat();
}
