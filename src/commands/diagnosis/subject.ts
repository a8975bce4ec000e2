import type { Tool } from "@modelcontextprotocol/client";
import type { Entry } from "../../config/entry.ts";
import type { HostSection } from "../../config/host-file.ts";
import { hostNames, hostPrefix } from "../../config/host-names.ts";
import { isFacadeUrl } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { exposedNames, safePrefix } from "../../hub/catalog/names.ts";
import { passesFilter } from "../../hub/catalog/policy.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import { SEPARATOR } from "../../protocol/tool-names.ts";
import { didYouMean } from "../../suggest.ts";

/** Whose tool a name is: one of our servers, an entry that OpenClaw runs itself, or with neither, OpenClaw's own. */
export interface Owner {
  ours?: Entry;
  /** The key in `mcp.servers`. */
  key?: string;
}

const begins = (name: string, prefix: string, ofHost = hostPrefix(prefix)): boolean =>
  [prefix + SEPARATOR, safePrefix(prefix) + SEPARATOR, ofHost].some((head) =>
    name.toLowerCase().startsWith(head.toLowerCase()),
  );

/** The tool that a name stands for, under any of the names that it goes by, and OpenClaw's name for it. */
export function findTool({ catalog, rules }: Server, name: string): { tool?: Tool; id: string; known: string[] } {
  const tools = catalog.common?.tools ?? [];
  const real = tools.map((tool) => tool.name);
  // OpenClaw numbers colliding names among the tools that it is shown.
  const shown = real.filter((each) => passesFilter(rules.toolFilter, each));
  const theirs = new Map([...hostNames(rules.hostPrefix, real), ...hostNames(rules.hostPrefix, shown)]);
  const ours = exposedNames(rules.prefix, real);
  const namesOf = (tool: Tool): unknown[] => [theirs.get(tool.name), ours.get(tool.name), tool.name];
  const tool =
    tools.find((each) => name === rules.prefix + SEPARATOR + each.name) ??
    tools.find((each) => namesOf(each).includes(name));
  return { tool, id: (tool && theirs.get(tool.name)) ?? name, known: [...theirs.values()] };
}

export async function findOwner(hub: Hub, host: HostSection | undefined, name: string): Promise<Owner> {
  if (!name.includes(SEPARATOR)) {
    await hub.discovery.settle(hub.servers.all);
    const owners = hub.servers.all.filter((server) => findTool(server, name).tool);
    if (owners.length > 1) {
      const names = owners.map((server) => findTool(server, name).id).join(", ");
      throw new Fault("usage", `Several servers have a tool "${name}". Ask about one of: ${names}.`);
    }
    const ours = hub.config.current.entries.find((entry) => entry.name === owners[0]?.name);
    if (ours || host) return { ours, key: ours && hub.servers.prefixOf(ours.name) };
    throw new Fault("not-found", `No server that has listed its tools has "${name}". Write it as server__${name}.`);
  }
  const theirs = (host?.servers ?? []).filter(([, { url }]) => !isFacadeUrl(url)).map(([key]) => key);
  const fitting = [
    ...hub.config.current.entries.map((ours) => ({ ours, key: hub.servers.prefixOf(ours.name) })),
    ...theirs.map((key) => ({ ours: undefined, key })),
  ]
    .filter(({ key }) => begins(name, key, hub.config.current.hostPrefixes.get(key)))
    .sort((a, b) => b.key.length - a.key.length);
  // Both `db` and `db__ro` fit `db__ro__query`.
  const hasTool = ({ ours }: Owner): boolean => {
    const server = ours && hub.servers.find(ours.name);
    return !!server && !!findTool(server, name).tool;
  };
  const owner = fitting.find(hasTool) ?? fitting[0];
  if (owner) return owner;
  const [head = ""] = name.split(SEPARATOR, 1);
  throw new Fault(
    "not-found",
    `There is no server "${head}".${didYouMean(head, [...hub.servers.prefixes.values(), ...theirs])}`,
  );
}
