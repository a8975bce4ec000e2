import { wordOf } from "../../advice.ts";
import type { ConfigLoader } from "../../config/loader.ts";
import { Fault, messageOf } from "../../errors.ts";
import type { Server } from "../../hub/catalog/server.ts";
import { Hub } from "../../hub/hub.ts";
import { statusOf } from "../../hub/pool/status.ts";
import { listOf } from "../../json.ts";
import { plural } from "../../plural.ts";
import { connectionNotesIn } from "../../sources/process/host-gate.ts";
import type { Terminal } from "../terminal.ts";
import { describe, keysGiven, unplaced, withDraft } from "./inspect.ts";
import { type Addition, refuse } from "./planning.ts";

/** Where servers are tried. */
export interface TrialPlace {
  /** Of the config that they are for. */
  loader: ConfigLoader;
  stop: AbortSignal;
  terminal?: Pick<Terminal, "remark" | "progress">;
}

const QUIET = { info: () => {}, warn: () => {} };

const reasonOf = ({ name, config }: Server, error: unknown): string =>
  config.secrets.redact(messageOf(error)).replace(`Server "${name}": `, "");

/** Runs `work` for each server, on a hub that has just these. One that is faulty, or for which it fails, is turned down. */
async function onDraftHub(
  { loader, stop }: TrialPlace,
  steps: Addition[],
  work: (step: Addition, server: Server, hub: Hub) => Promise<void>,
): Promise<void> {
  if (steps.length === 0) return;
  await withDraft(loader.paths, steps, async (draft) => {
    const hub = await Hub.open(loader.of(draft, keysGiven(steps)), QUIET);
    const close = (): Promise<void> => hub.close();
    stop.addEventListener("abort", close);
    try {
      if (hub.config.current.errors.length > 0) throw new Fault("usage", hub.config.current.errors.join("\n"));
      for (const step of steps) {
        const { name } = step;
        const { config, problem } = hub.config.current.entries.find((entry) => entry.name === name) ?? {};
        if (problem) refuse(step, unplaced(problem, draft.config, name));
        if (!config || stop.aborted) continue;
        const server = hub.servers.get(name);
        await work(step, server, hub).catch((error) => refuse(step, reasonOf(server, error)));
      }
    } finally {
      stop.removeEventListener("abort", close);
      await close();
    }
  });
  if (stop.aborted) throw new Fault("rejected", "Stopped. Nothing was saved.");
}

/** Puts in the place of each `unpinned` package the version that npm resolves it to. */
export async function pinVersions(place: TrialPlace, steps: Addition[]): Promise<void> {
  for (const step of steps) {
    const { unpinned, entry = {} } = step;
    if (!unpinned) continue;
    // Its variables are left out, since they need not be set yet.
    const { command, sandbox } = entry;
    const lookUp = { ...step, entry: { command, args: ["-y", unpinned], ...(sandbox ? { sandbox } : {}) } };
    await onDraftHub(place, [lookUp], async (_step, { installation }) => {
      if (!installation) return;
      const { allowed } = await (await installation.installer(place.stop)).available();
      const pinned = `${installation.packageName}@${allowed}`;
      step.entry = { ...entry, args: listOf(entry.args).map((arg) => (arg === unpinned ? pinned : arg)) };
      step.target = await describe(step.name, step.entry);
    });
    step.action = lookUp.action;
  }
}

/** Connects to each server once, and turns down those that do not work, unless the owner has only to let them. */
export function probe(place: TrialPlace, steps: Addition[]): Promise<void> {
  return onDraftHub(place, steps, async ({ name, notes }, server, hub) => {
    place.terminal?.remark(`Trying ${name}…`);
    using _ = server.installation?.onProgress((message) => place.terminal?.progress(message));
    try {
      await hub.discovery.connect(server);
    } catch (error) {
      const reason = reasonOf(server, error);
      const blocked = connectionNotesIn(reason);
      // To allow a connection, the owner needs the server saved.
      if (blocked.length > 0) {
        notes.unshift(`it cannot start yet. ${blocked.join(" ")}`);
        return void notes.push(blocked.reduce((rest, note) => rest.replace(note, () => ""), reason).trim());
      }
      // A server that turns down a key which it was given will not be helped by signing in.
      const { target } = server.config;
      const canSignIn = target.transport !== "stdio" && target.signIn;
      if (!(canSignIn && error instanceof Fault && error.kind === "unauthorized")) throw error;
      return void notes.unshift(`it needs you to sign in: \`clawspan auth ${wordOf(name)}\``);
    }
    const { tools = 0, transport, version } = statusOf(hub, { name });
    if (version) notes.unshift(`version ${version} is installed`);
    notes.unshift(`it works: ${plural(tools, "tool")}, over ${transport}`);
    await hub.pool.close(name);
  });
}
