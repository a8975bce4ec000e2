import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";
import type { Command } from "./commands.ts";

/** How far some servers have got on their way to OpenClaw's agents. */
export interface Delivery {
  /** The keys in `mcp.servers` that the gateway has for them. */
  entries: string[];
  /** What keeps them from agents. */
  problems: string[];
  /** The servers that are in place, but have no tools to show so far, a line each. */
  pending: string[];
}

/** For `add` and `setup`. It takes the names of servers, and by default all. */
export const deliver: Command = async ({ hub }, names) => {
  if (!hub.publish) throw new Fault("usage", "This hub is not in a gateway.");
  const isChosen = ({ name }: { name: string }): boolean => names.length === 0 || names.includes(name);
  const servers = hub.servers.filter(isChosen);
  const [{ entries, refused, unwritten = [] }] = await Promise.all([
    hub.publish(servers.map(({ name }) => hub.prefixOf(name))),
    settlesWithin(hub.discover(servers, true), LIMITS.deliveryMs),
  ]);
  const pending = [
    ...hub.config.entries
      .filter(isChosen)
      .flatMap(({ name, problem }) => (problem ? `Agents have no tools of "${name}". ${problem}` : [])),
    ...servers
      .filter(({ catalog }) => !catalog)
      .map(({ name, error }) => `Agents have no tools of "${name}" yet: ${error ?? "it is still starting."}`),
  ];
  return {
    data: { entries, problems: [hub.config.errors, refused, unwritten].flat(), pending } satisfies Delivery,
    text: "",
  };
};
