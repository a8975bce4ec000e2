import { describe } from "../../commands/adding/inspect.ts";
import { outcome, type Step } from "../../commands/adding/plan.ts";
import type { Output } from "../../commands/command.ts";
import { storedKeysOf } from "../../commands/credentials.ts";
import { type Adoption, Adoptions } from "../../config/adoptions.ts";
import { HALVED, HostSection } from "../../config/host-file.ts";
import { OwnFile } from "../../config/own-file.ts";
import { isFacadeUrl, type Paths } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, membersOf, same, valueAt } from "../../json.ts";
import { plural } from "../../plural.ts";
import { cleanUpAfterEdit, handBack } from "../../sources/process/install/leaving.ts";
import { editOwnFile } from "../../store/config-edit.ts";
import { loadConfig, withConfig } from "../../store/secrets.ts";
import { didYouMean } from "../../suggest.ts";
import { hostPaths, showToHost, whenApplied } from "./handover.ts";
import { agreed, type Consent, settled } from "./preview.ts";

type Return = Step<"restore" | "clear" | "leave">;

/** The options that keep tools from agents. To undo a later change of one would widen access. */
const RESTRICTIONS = ["enabled", "toolFilter", "codex"];

/** The plugin leaves empty lists out of an entry. */
function withoutEmptyLists(option: unknown): unknown {
  return isObject(option) ? Object.fromEntries(Object.entries(option).filter(([, list]) => `${list}` !== "")) : option;
}

function laterRestrictions({ original }: Adoption, ours: unknown, facade: JsonObject | undefined): JsonObject {
  const now = RESTRICTIONS.map((option) => [option, facade?.[option] ?? membersOf(ours)[option]] as const);
  const differs = (option: string, value: unknown): boolean =>
    value !== undefined && !same(withoutEmptyLists(value), withoutEmptyLists(original[option]));
  return Object.fromEntries(now.filter(([option, value]) => differs(option, value)));
}

/** OpenClaw cannot read our store, and nothing shows a stored value, so the user has to supply it again. */
function noteStoredKeys(paths: Paths, steps: Return[], adopted: ReadonlyMap<string, Adoption>): Promise<void> {
  return withConfig(paths, (loaded) => {
    for (const { name, notes } of steps) {
      for (const key of storedKeysOf(loaded, adopted.get(name)?.original))
        notes.push(`only Clawspan can read the stored ${key}; for OpenClaw, add ${key}=… to ${paths.dotenv}`);
    }
  });
}

/** A restriction in our copy that OpenClaw's entry would not have. */
function lostRestriction(ours: unknown): string | undefined {
  const { approval = "never", agents, roots, sandbox } = membersOf(ours);
  if (agents !== undefined) return "agents";
  if (sandbox) return "sandbox";
  const verdicts = isObject(approval) ? Object.values(approval) : [approval];
  if (verdicts.some((verdict) => verdict !== "never" && verdict !== "allow")) return "approval";
  if (valueAt(ours, "oauth", "identity") === "per-requester") return "oauth.identity";
  return roots === undefined ? undefined : "roots";
}

/** Makes the changes on `host` and `own`, which the caller saves, or if it `plans`, drops. */
function giveBack(host: HostSection, own: OwnFile, adoptions: Adoptions, chosen: string[], plans = false): Return[] {
  const adopted = adoptions.servers;
  const present = new Map(host.servers);
  const steps: Return[] = [];
  for (const [name, adoption] of adopted) {
    if (chosen.length > 0 && !chosen.includes(name)) continue;
    const [entry, ours] = [present.get(name), own.get(name)];
    const later = laterRestrictions(adoption, ours, entry);
    const lost = lostRestriction(ours);
    const restored = { ...adoption.original, ...later, ...(lost && { enabled: false }) };
    const leave = (reason: string): number => steps.push({ name, action: "leave", notes: [reason] });
    const obstacle = own.obstacle(name);
    if (obstacle) leave(obstacle);
    else if (entry && !isFacadeUrl(entry.url) && !same(entry, restored))
      leave("OpenClaw has another server of this name now");
    else if (host.readOnly && !same(entry, restored)) {
      leave(
        `OpenClaw's config is read-only; paste servers.${name}.original from ${adoptions.file} as mcp.servers.${name}, and run this again`,
      );
    } else if (!same(entry, restored) && !host.replaceServer(name, restored, plans)) leave(HALVED);
    else {
      const notes = Object.keys(later).map((option) => `it keeps the "${option}" that it has now`);
      if (lost) notes.push(`it goes back turned off, since its "${lost}" would no longer hold`);
      if (isObject(ours) && !same(ours, adoption.adopted)) {
        own.set(name, { ...ours, enabled: false });
        notes.push(`it was edited in ${own.file}; that version stays there, turned off`);
      } else own.remove(name);
      adoptions.set(name, undefined);
      steps.push({ name, action: "restore", notes });
    }
  }
  // While the plugin is on, it looks after its entries itself.
  for (const [name, { url }] of host.pluginIsOn || host.readOnly || chosen.length > 0 ? [] : present) {
    if (adopted.has(name) || !isFacadeUrl(url) || !isFacadeUrl(host.written("servers", name, "url"))) continue;
    const cleared = host.replaceServer(name, undefined, plans);
    const why = `with the plugin off, its entry leads nowhere; the server stays in Clawspan's config`;
    steps.push({ name, action: cleared ? "clear" : "leave", notes: [cleared ? why : HALVED] });
  }
  const { limit } = adoptions;
  if (limit && adoptions.servers.size === 0) {
    if (own.settings.maxConcurrentServers === limit.after) own.setSetting("maxConcurrentServers", limit.before);
    adoptions.limit = undefined;
  }
  return steps;
}

/** OpenClaw's file comes first and the record last, so that a server is never in neither place. */
function apply(paths: Required<Paths>, chosen: string[]): Promise<Return[]> {
  return editOwnFile(paths, (own) => {
    const host = new HostSection(paths.hostConfig, "mcp");
    const adoptions = new Adoptions(paths);
    const steps = giveBack(host, own, adoptions, chosen);
    host.document.save();
    own.save();
    adoptions.save();
    return steps;
  });
}

/** OpenClaw undoes an edit that halves its config, so a large one is made in parts. Resolves to the steps that none could hold. */
async function applyInParts(paths: Required<Paths>, chosen: string[]): Promise<Return[]> {
  const steps = await apply(paths, chosen);
  const waiting = steps.filter(({ notes }) => notes.includes(HALVED));
  if (waiting.length === 0 || steps.every(({ action }) => action === "leave")) return waiting;
  await showToHost();
  return applyInParts(paths, chosen);
}

export async function eject(chosen: string[], options: Consent): Promise<Output> {
  const paths = hostPaths(options);
  const host = new HostSection(paths.hostConfig, "mcp");
  const adoptions = new Adoptions(paths);
  const adopted = adoptions.servers;
  const unknown = chosen.find((name) => !adopted.has(name));
  if (unknown) throw new Fault("not-found", `"${unknown}" was not adopted.${didYouMean(unknown, adopted.keys())}`);
  const steps = giveBack(host, new OwnFile(paths), adoptions, chosen, true);
  for (const step of steps) step.target = await describe(step.name, adopted.get(step.name)?.original ?? {});

  const plan = { heading: `Back to ${host.document.file}:`, steps, notes: [] };
  await noteStoredKeys(paths, steps, adopted);
  const changes = steps.filter(({ action }) => action !== "leave").length;
  const failed = changes < steps.length;
  if (changes === 0)
    return { ...outcome(plan, false, failed ? "Nothing was changed." : "There is nothing to hand back."), failed };
  if (!(await agreed(plan, "Go ahead?", options))) return settled(plan, options);
  const notes: string[] = [];
  for (const { name, config } of (await loadConfig(paths)).entries) {
    const goes = steps.some((step) => step.name === name && step.action === "restore");
    if (goes) notes.push(...(await handBack(paths, name, config)).map((note) => `${name}: ${note}.`));
  }
  const stuck = await applyInParts(paths, chosen);
  for (const step of steps)
    Object.assign(
      step,
      stuck.find(({ name }) => name === step.name),
    );
  notes.push(...(await cleanUpAfterEdit(paths)));
  const count = plural(steps.filter(({ action }) => action === "restore").length, "server");
  return {
    ...settled(plan, options, `Handed ${count} back to OpenClaw.\n${whenApplied(host)}`),
    notes,
    failed: failed || stuck.length > 0,
  };
}
