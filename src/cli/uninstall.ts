import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { quote } from "shlex";
import type { Output } from "../commands/command.ts";
import { fromHostConfig } from "../config/blocks.ts";
import { Document } from "../config/document.ts";
import { HostSection } from "../config/host-file.ts";
import { OwnFile } from "../config/own-file.ts";
import type { Paths } from "../config/paths.ts";
import type { RawEntry } from "../config/reading.ts";
import { Fault, messageOf } from "../errors.ts";
import { isObject, type JsonObject, listOf, same, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { editOwnFile } from "../store/config-edit.ts";
import { isInside } from "../store/local-file.ts";
import { eject } from "./config/eject.ts";
import { hostPaths, showToHost } from "./config/handover.ts";
import { type Consent, canAsk, whether } from "./config/preview.ts";
import { liveCards } from "./control-client.ts";
import { runProgram } from "./run-program.ts";
import { NODE_ENTRY } from "./setup-node.ts";

const POLL_MS = 250;
/** Below this part of its size, the last edits could halve OpenClaw's config, which it would undo. */
const NEARLY_HALVED = 0.7;

const isEmpty = (value: unknown): boolean => isObject(value) && Object.keys(value).length === 0;

/** An entry's folders are relative to its file, so one that moves needs them whole. */
function withWholeFolders({ file, value }: RawEntry): JsonObject {
  const entry = structuredClone(value) as JsonObject;
  const lists = [valueAt(entry, "roots"), valueAt(entry, "sandbox", "read"), valueAt(entry, "sandbox", "write")];
  for (const list of lists.filter(Array.isArray)) {
    for (const [at, folder] of list.entries())
      if (typeof folder === "string" && !/^(~([\\/]|$)|\$\{)/.test(folder)) list[at] = resolve(dirname(file), folder);
  }
  return entry;
}

/** OpenClaw deletes the plugin's block with the plugin, so what it holds goes to our own file first. */
async function keepBlock(paths: Required<Paths>): Promise<string[]> {
  const host = new HostSection(paths.hostConfig, "plugins");
  const { entries, settings } = fromHostConfig(host.config, paths.hostConfig);
  if (entries.length + Object.keys(settings).length === 0) return [];
  return editOwnFile({ ...paths, hostConfig: undefined }, (own) => {
    const notes: string[] = [];
    for (const each of entries) {
      const [entry, overruled] = [withWholeFolders(each), own.get(each.name)];
      own.set(each.name, entry);
      if (!isObject(overruled) || same(overruled, entry)) continue;
      let aside = `${each.name}-old`;
      while (own.names.includes(aside) || entries.some(({ name }) => name === aside)) aside += "-old";
      own.set(aside, { ...overruled, enabled: false });
      notes.push(
        `${own.file} had another "${each.name}", which the plugin's block overruled. It stays as "${aside}", turned off.`,
      );
    }
    for (const [option, value] of Object.entries(settings)) own.setSetting(option, value);
    return notes;
  });
}

/** OpenClaw stops the plugin in a running gateway, and takes it out of `plugins.allow`. */
async function removePlugin({ hostConfig }: Required<Paths>): Promise<boolean> {
  if (!valueAt(new HostSection(hostConfig, "plugins").config, "plugins", "entries", "clawspan")) return false;
  process.stderr.write("Removing the plugin from OpenClaw…\n");
  await runProgram("openclaw", ["plugins", "uninstall", "clawspan", "--force"]).catch((error) => {
    if (!messageOf(error).includes("Plugin not found")) throw error;
  });
  return true;
}

/** Takes an entry out of a section of OpenClaw's config, with each object on the way that it leaves empty. */
function prune(section: HostSection, path: string[]): void {
  section.remove(path);
  const parent = path.slice(0, -1);
  if (path.length > 0 && isEmpty(section.written(...parent))) prune(section, parent);
}

/** Takes out what is left: OpenClaw's marker that the plugin is off, and what `setup --node` wrote. */
function removeTraces({ hostConfig }: Required<Paths>): string[] {
  const edit = (name: "plugins" | "mcp" | "nodeHost", path: string[], isOurs: (value: unknown) => boolean): boolean => {
    const section = new HostSection(hostConfig, name);
    if (!isOurs(section.written(...path))) return false;
    prune(section, path);
    section.document.save();
    return true;
  };
  edit("plugins", ["entries", "clawspan"], isObject);
  edit("mcp", ["servers"], isEmpty);
  const hadNode = edit("nodeHost", NODE_ENTRY, (entry) => valueAt(entry, "env", "CLAWSPAN_HOME") !== undefined);
  return hadNode ? ['The node host no longer starts Clawspan, once you restart it: "openclaw node restart".'] : [];
}

/** A gateway's hub waits a few seconds for the next copy of the plugin before it closes. */
async function hubsHaveGone(paths: Paths): Promise<boolean> {
  const deadline = performance.now() + LIMITS.deliveryMs;
  while (liveCards(paths, "gateway").length > 0 && performance.now() < deadline) await sleep(POLL_MS);
  return liveCards(paths, "anywhere").length === 0;
}

/** Resolves to what becomes of the state folder. Only a person's yes deletes it. */
async function settleState(paths: Required<Paths>, options: Consent): Promise<{ deleted: boolean; lines: string[] }> {
  const { home } = paths;
  if (!existsSync(home)) return { deleted: false, lines: [] };
  const { names } = new OwnFile(paths);
  const holds = "sign-ins, stored keys, history and servers' data";
  const servers =
    names.length > 0 ? `Agents no longer have these, which stay in ${paths.config}: ${names.join(", ")}.` : [];
  const kept = (ending: string) => ({
    deleted: false,
    lines: [servers, `${home} stays, with ${holds}. ${ending}`].flat(),
  });
  // CLAWSPAN_HOME may name any folder.
  if ([homedir(), paths.hostConfig].some((place) => isInside(home, place)))
    return kept("It also holds files of others.");
  const byHand = `To delete it: rm -r ${quote(home)}`;
  const also = names.length > 0 ? `, and the servers ${names.join(", ")}` : "";
  if (!(await whether(`Delete ${home} too, with ${holds}${also}?`, options).catch(() => false))) return kept(byHand);
  if (!(await hubsHaveGone(paths))) return kept(`A hub still uses it, so stop that first. ${byHand}`);
  await rm(home, { recursive: true });
  return { deleted: true, lines: [`Deleted ${home}.`] };
}

/** Undoes `setup`. Each step can be taken again, so after a failure the same command finishes the job. */
export async function uninstall(options: Consent): Promise<Output> {
  const paths = hostPaths(options);
  const before = new HostSection(paths.hostConfig, "plugins");
  if (before.readOnly) {
    throw new Fault(
      "usage",
      `${before.document.file} is read-only, so nothing was changed. "clawspan eject" says what to paste for adopted servers. ` +
        'Then take "clawspan" out of plugins in its source, and each entry of mcp.servers with /clawspan/facade/ in its url.',
    );
  }
  if (!options.yes && !canAsk(options))
    throw new Fault("usage", "Nothing was changed. To remove Clawspan from OpenClaw without being asked, add --yes.");
  if (!options.yes && !(await whether("Remove Clawspan from OpenClaw, and hand adopted servers back?", options)))
    return { data: { uninstalled: false }, text: "Nothing was changed." };

  const setAside = await keepBlock(paths);
  // First, or the plugin would write its entries again.
  const removed = await removePlugin(paths);
  const { bytesBefore } = new Document(paths.hostConfig, false);
  const ejected = await eject([], { ...options, yes: true });
  if (new Document(paths.hostConfig, false).bytesBefore < bytesBefore * NEARLY_HALVED) await showToHost();
  const notes = [...setAside, ...(ejected.notes ?? []), ...removeTraces(paths)];
  const allowed = (config: unknown): number => listOf(valueAt(config, "plugins", "allow")).length;
  if (allowed(before.config) > 0 && allowed(new HostSection(paths.hostConfig, "plugins").config) === 0)
    notes.push("plugins.allow named only Clawspan. Without it, OpenClaw may load any plugin.");
  // What could not go back is known only to the state folder.
  const state = ejected.failed ? { deleted: false, lines: [] } : await settleState(paths, options);
  const lines = [
    ejected.text,
    removed ? "The plugin is removed from OpenClaw." : "OpenClaw does not have the plugin.",
    ...state.lines,
    ejected.failed
      ? "See to what was left, and run this again."
      : 'To remove this command: "npm uninstall -g clawspan"',
  ];
  const data = {
    uninstalled: !ejected.failed,
    servers: valueAt(ejected.data, "servers"),
    state: paths.home,
    stateDeleted: state.deleted,
  };
  return { data, text: lines.join("\n"), notes, failed: ejected.failed };
}
