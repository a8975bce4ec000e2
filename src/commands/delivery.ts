import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";
import type { Command, Context } from "./command.ts";

/** How far some servers have got on their way to OpenClaw's agents. */
export interface Delivery {
  /** The keys in `mcp.servers` that the gateway has for them. */
  entries: string[];
  /** What keeps them from agents. */
  problems: string[];
  /** The servers that are in place, but have no tools to show so far, a line each. */
  pending: string[];
}

export type EditPlace = Pick<Context, "hub" | "publish" | "terminal" | "fleeting">;

/** Waits until OpenClaw has taken up a change to some entries. A hub that stays up tries their servers meanwhile. */
async function takeUp({ hub, publish, fleeting }: EditPlace, names: string[]): Promise<Omit<Delivery, "pending">> {
  const servers = names.flatMap((name) => hub.servers.find(name) ?? []);
  const [{ entries = [], refused = [], unwritten = [] } = {}] = await Promise.all([
    publish?.(names.map((name) => hub.servers.prefixOf(name))),
    fleeting || settlesWithin(hub.discovery.settle(servers, true), LIMITS.deliveryMs),
  ]);
  return { entries, problems: [refused, unwritten].flat() };
}

/** What keeps some servers from working after an edit. */
export async function troubleOf(place: EditPlace, names: string[]): Promise<string[]> {
  const { hub, terminal } = place;
  await hub.config.reload();
  if (names.length === 0) return [];
  terminal?.progress(`Trying ${names.join(", ")}`);
  const { problems } = await takeUp(place, names);
  const own = hub.config.current.entries
    .filter(({ name }) => names.includes(name))
    .flatMap(({ name, problem, warnings }) => {
      const server = hub.servers.find(name);
      const failure = problem ?? (server?.catalog.common ? undefined : server?.health.error);
      return failure ? [`${name} does not work yet: ${failure}`, ...warnings] : warnings;
    });
  return [...own, ...problems];
}

/** For `add` and `setup`. It takes the names of servers, and by default all. */
export const deliver: Command = async (context, names) => {
  const { hub, publish } = context;
  if (!publish) throw new Fault("usage", "This hub is not in a gateway.");
  const isChosen = ({ name }: { name: string }): boolean => names.length === 0 || names.includes(name);
  const servers = hub.servers.all.filter(isChosen);
  const { entries, problems } = await takeUp(
    context,
    servers.map(({ name }) => name),
  );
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
    data: { entries, problems: [...hub.config.current.errors, ...problems], pending } satisfies Delivery,
    text: "",
  };
};
