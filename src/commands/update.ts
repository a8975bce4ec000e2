import type { Server } from "../hub/catalog/server.ts";
import { describeChanges } from "../hub/catalog/tool-changes.ts";
import type { Update } from "../hub/pool/updates.ts";
import type { Command, Context } from "./command.ts";
import { availableFor } from "./diagnosis/newer-version.ts";

interface Outcome extends Partial<Update> {
  name: string;
  state: "updated" | "current" | "failed" | "as written";
  /** What it runs now. */
  version?: string;
  /** A newer version that its entry rules out. */
  latest?: string;
  toLatest?: string;
  error?: string;
}

async function updateOne({ hub, terminal }: Context, server: Server): Promise<Outcome> {
  const { name, installation } = server;
  terminal?.progress(`Updating ${name}`);
  try {
    const moved = await hub.updates.update(server);
    const version = installation?.version;
    if (version === undefined) return { name, state: "as written" };
    const { latest, toLatest } = installation?.hasBounds ? await availableFor(server) : {};
    return { name, state: moved ? "updated" : "current", version, latest, toLatest, ...moved };
  } catch (error) {
    return { name, state: "failed", version: installation?.version, error: server.health.problemOf(error) };
  }
}

function render({ name, state, version, from, to, tools, latest, toLatest, error = "" }: Outcome): string[] {
  const head = {
    updated: `updated from ${from} to ${to}.`,
    current: latest ? `${version} is the newest that its entry allows.` : `${version} is the newest.`,
    failed: version ? `stays at ${version}.` : "it is not installed.",
    "as written": "it runs as written, so Clawspan has nothing to update.",
  }[state];
  const details = [
    describeChanges(tools),
    latest ? `For ${latest}, use ${toLatest}.` : [],
    error.split("\n").filter(Boolean),
  ];
  return [`${name}: ${head}`, ...details.flat().map((line) => `  ${line}`)];
}

export const update: Command = async (context, [only]) => {
  const { servers, updates } = context.hub;
  const chosen = only === undefined ? servers.all.filter(({ installation }) => installation) : [servers.get(only)];
  const data: Outcome[] = [];
  for (const server of chosen) data.push(await updateOne(context, server));
  await updates.cleanUp();
  const text = data.flatMap(render).join("\n") || "No server is installed by Clawspan: only npx and uvx entries are.";
  return { data, text, failed: data.some(({ state }) => state === "failed") };
};
