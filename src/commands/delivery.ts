import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";
import type { Command } from "./command.ts";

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
export const deliver: Command = async ({ hub, publish }, names) => {
  if (!publish) throw new Fault("usage", "This hub is not in a gateway.");
  const isChosen = ({ name }: { name: string }): boolean => names.length === 0 || names.includes(name);
  const servers = hub.servers.all.filter(isChosen);
  const [{ entries, refused, unwritten = [] }] = await Promise.all([
    publish(servers.map(({ name }) => hub.servers.prefixOf(name))),
    settlesWithin(hub.discovery.settle(servers, true), LIMITS.deliveryMs),
  ]);
  const pending = [
    ...hub.config.current.entries
      .filter(isChosen)
      .flatMap(({ name, problem }) => (problem ? `Agents have no tools of "${name}". ${problem}` : [])),
    ...servers
      .filter(({ catalog }) => !catalog.common)
      .map(
        ({ name, health: { error } }) => `Agents have no tools of "${name}" yet: ${error ?? "it is still starting."}`,
      ),
  ];
  return {
    data: { entries, problems: [hub.config.current.errors, refused, unwritten].flat(), pending } satisfies Delivery,
    text: "",
  };
};
