import { OwnFile } from "../../config/own-file.ts";
import { same } from "../../json.ts";
import { prepareData } from "../../sources/process/earlier-data.ts";
import type { Command } from "../command.ts";
import { asSavedBefore } from "../credentials.ts";
import { keysGiven, noteProblems } from "./inspect.ts";
import { isChange, savePlacements } from "./placement.ts";
import type { Addition } from "./planning.ts";
import { pinVersions, probe, type TrialPlace } from "./trial.ts";

export interface Saving {
  /** False saves them untried. */
  probe?: boolean;
  /** The variables that a server has yet to be given. It is saved untried, and starts once it has them. */
  missingKeysOf?(step: Addition): string[];
}

/** Tries the servers that are to change, and saves those that work. Their steps say what came of each. */
export async function tryAndSave(place: TrialPlace, steps: Addition[], saving: Saving): Promise<void> {
  const { paths } = place.loader;
  await pinVersions(place, steps.filter(isChange));
  const own = new OwnFile(paths);
  // A hub may have saved it just before it died.
  for (const step of steps.filter(isChange)) {
    if (same(own.get(step.name), (await asSavedBefore(paths, own, step)).entry)) step.action = "unchanged";
  }
  const ready: Addition[] = [];
  for (const step of steps.filter(({ action }) => action !== "skip")) {
    const missing = saving.missingKeysOf?.(step) ?? [];
    step.notes.unshift(...missing.map((name) => `it starts once it has a key: \`clawspan secret set ${name}\``));
    if (missing.length === 0 && isChange(step)) ready.push(step);
  }
  await (saving.probe === false ? noteProblems(place.loader, ready) : probe(place, ready));
  for (const { assessment, notes } of steps.filter(isChange)) {
    if (assessment) notes.push(...(await prepareData(paths, assessment)));
  }
  const keys = keysGiven(steps.filter(({ action }) => action !== "skip"));
  if (steps.some(isChange) || Object.keys(keys).length > 0) await savePlacements(paths, steps, { keys });
}

/** The servers whose tools agents are to have now. */
export function namesToDeliver(steps: Addition[], { missingKeysOf }: Saving): string[] {
  return steps
    .filter((step) => step.action !== "skip" && step.entry?.enabled !== false && !missingKeysOf?.(step).length)
    .map(({ name }) => name);
}

/** For a shell's `add`, whose servers have SecretRefs that only this hub's gateway can resolve. */
export const save: Command = async ({ hub, caller, terminal }, _args, options) => {
  const { steps, probe, missing } = options as {
    steps: Addition[];
    probe?: boolean;
    missing: Record<string, string[]>;
  };
  const place = { loader: hub.config.loader, stop: caller.signal as AbortSignal, terminal };
  await tryAndSave(place, steps, { probe, missingKeysOf: ({ name }) => missing[name] ?? [] });
  return { data: steps, text: "" };
};
