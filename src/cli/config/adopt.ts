import { quote } from "shlex";
import { describe, noteProblems, readShape } from "../../commands/adding/inspect.ts";
import { outcome, type Step } from "../../commands/adding/plan.ts";
import type { Output } from "../../commands/command.ts";
import { asSavedBefore } from "../../commands/credentials.ts";
import { Adoptions } from "../../config/adoptions.ts";
import { isOurs } from "../../config/clients/gather.ts";
import { fromHostEntry, tieToHost } from "../../config/clients/openclaw.ts";
import { HALVED, HostSection } from "../../config/host-file.ts";
import { foldedPrefix } from "../../config/host-names.ts";
import { ConfigLoader } from "../../config/loader.ts";
import { OwnFile } from "../../config/own-file.ts";
import { FACADE_PATH, GATEWAY_PORT, isFacadeUrl, type Paths } from "../../config/paths.ts";
import { settingsSchema } from "../../config/schema.ts";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, same, valueAt } from "../../json.ts";
import { plural } from "../../plural.ts";
import { editOwnFile } from "../../store/config-edit.ts";
import { didYouMean } from "../../suggest.ts";
import { hostPaths, whenApplied } from "./handover.ts";
import { agreed, type Consent, choose, settled } from "./preview.ts";

export interface AdoptOptions extends Consent {
  share?: string[];
}

interface Move extends Step<"adopt" | "leave"> {
  original: JsonObject;
  entry: JsonObject;
}

/**
 * Holds an entry's place until the plugin fills in the real address and the secret. OpenClaw gives out names in the
 * order of its entries, and `eject` puts each one back where it was.
 */
function placeholder(name: string, { config }: HostSection): JsonObject {
  const port = Number(valueAt(config, "gateway", "port")) || GATEWAY_PORT;
  const url = `http://127.0.0.1:${port}${FACADE_PATH}${encodeURIComponent(name.toWellFormed())}`;
  return { url, transport: "streamable-http" };
}

async function reasonToStay(
  { name, original, entry }: Move,
  host: HostSection,
  own: OwnFile,
): Promise<string | undefined> {
  if (original.enabled === false) return "it is turned off";
  if (isOurs(original)) return "it is Clawspan itself";
  const tie = tieToHost(original);
  if (tie) return tie;
  if (!same(host.written("servers", name), original))
    return "it is set by way of $include; use clawspan import, and remove it there";
  const [twin] = host.servers.find(([other]) => other !== name && foldedPrefix(other) === foldedPrefix(name)) ?? [];
  if (twin)
    return `OpenClaw numbers its tools to tell them from those of "${twin}", so a policy rule could stop matching`;
  const ours = own.get(name);
  // An equal entry comes from `import`, or from an adoption that was cut short.
  const equal = isObject(ours) && same({ ...ours, sharing: undefined }, { ...entry, sharing: undefined });
  if (ours !== undefined && !equal)
    return own.obstacle(name) ?? `Clawspan has another server of this name; "clawspan remove" it first`;
  const { problem, prefix } = await readShape(name, entry);
  if (prefix !== name) return '"toolPrefix" would rename its tools, so a policy rule could stop matching';
  return problem ?? own.obstacle(name);
}

async function planMoves(paths: Paths, host: HostSection, chosen: string[]): Promise<Move[]> {
  const own = new OwnFile(paths);
  const theirs = host.servers.filter(([, entry]) => !isFacadeUrl(entry.url));
  const known = theirs.map(([name]) => name);
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown)
    throw new Fault("not-found", `OpenClaw has no server "${unknown}" of its own.${didYouMean(unknown, known)}`);
  const moves: Move[] = [];
  for (const [name, original] of theirs) {
    if (chosen.length > 0 && !chosen.includes(name)) continue;
    // After `import`, our copy has its credentials in the store.
    const { entry } = await asSavedBefore(paths, own, { name, entry: fromHostEntry(original, host.config) });
    const move: Move = { name, original, entry, action: "adopt", target: await describe(name, entry), notes: [] };
    const reason =
      (await reasonToStay(move, host, own)) ?? (host.replaceServer(name, placeholder(name, host)) ? undefined : HALVED);
    if (reason) Object.assign(move, { action: "leave", notes: [reason] });
    else if (entry.auth && !entry.command) move.notes.push(`it needs a new sign-in: clawspan auth ${quote(name)}`);
    moves.push(move);
  }
  return moves;
}

/** Raises `maxConcurrentServers` to fit, and says so. OpenClaw has no such limit. */
function fitLimit(own: OwnFile, adoptions: Adoptions): string[] {
  const before = own.settings.maxConcurrentServers;
  const after = own.names.length;
  if (after <= (before ?? settingsSchema.parse({}).maxConcurrentServers)) return [];
  own.setSetting("maxConcurrentServers", after);
  const earlier = adoptions.limit;
  adoptions.limit = { before: earlier && earlier.after === before ? earlier.before : before, after };
  if (own.settings.maxConcurrentServers === after) return [`maxConcurrentServers is now ${after}.`];
  return [`Raise plugins.entries.clawspan.config.maxConcurrentServers to ${after} in OpenClaw's config.`];
}

/** The record comes first and OpenClaw's file last, so that a server is never in neither place. */
function apply(paths: Required<Paths>, own: OwnFile, moves: Move[]): string[] {
  const host = new HostSection(paths.hostConfig, "mcp");
  for (const { name, original } of moves) {
    if (!same(host.written("servers", name), original))
      throw new Fault("rejected", `mcp.servers.${name} was changed meanwhile. Nothing was adopted.`);
    host.set(["servers", name], placeholder(name, host));
  }
  const adoptions = new Adoptions(paths);
  for (const { name, original, entry } of moves) {
    own.set(name, entry);
    adoptions.set(name, { original, adopted: entry });
  }
  const said = fitLimit(own, adoptions);
  adoptions.save();
  own.save();
  const count = plural(moves.length, "server");
  if (host.readOnly) {
    const names = moves.map(({ name }) => name).join(", ");
    return [
      `Copied ${count} to ${paths.config}. OpenClaw's config is read-only, so remove these from its mcp.servers: ${names}.`,
      'In chat, "/clawspan servers" then prints the entries to paste in their place.',
      ...said,
    ];
  }
  host.document.save();
  return [`Adopted ${count} into ${paths.config}. "clawspan eject" hands them back.`, whenApplied(host), ...said];
}

export async function adopt(chosen: string[], options: AdoptOptions): Promise<Output> {
  const paths = hostPaths(options);
  const host = new HostSection(paths.hostConfig, "mcp");
  const steps = await planMoves(paths, host, chosen);
  const moves = steps.filter(({ action }) => action === "adopt");
  const names = moves.map(({ name }) => name);
  const stray = options.share?.find((name) => !names.includes(name));
  if (stray) throw new Fault("usage", `--share ${stray}: no such server is being adopted.${didYouMean(stray, names)}`);
  await noteProblems(new ConfigLoader(paths), moves);
  const plan = { heading: `OpenClaw's own servers, in ${host.document.file}:`, steps, notes: [] as string[] };
  if (moves.length === 0) return outcome(plan, false, "There is nothing to adopt.");
  if (!host.pluginIsOn)
    throw new Fault(
      "usage",
      'The plugin is not on in OpenClaw, so agents would lose these servers. Run "clawspan setup" first.',
    );

  plan.notes.push(
    "Tool names, filters and OpenClaw's policy rules stay as they are.",
    'Modes with no gateway, such as "openclaw agent --local", lose adopted servers.',
  );
  const count = plural(moves.length, "server");
  if (!(await agreed(plan, `Let Clawspan run ${count}?`, options))) return settled(plan, options);
  const question =
    "Which may all conversations share? A shared server runs once, and what it remembers is common to all.";
  const shared = options.share ?? (await choose(names, question, options));
  if (!shared) return settled(plan, options);
  for (const move of moves.filter(({ name }) => shared.includes(name))) {
    move.entry.sharing = "shared";
    move.notes.push("all conversations share it");
  }
  const said = await editOwnFile(paths, (own) => apply(paths, own, moves));
  return settled(plan, options, said.join("\n"));
}
