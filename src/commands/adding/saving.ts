import { same } from "../../config/document.ts";
import { OwnFile } from "../../config/own-file.ts";
import type { Paths } from "../../config/paths.ts";
import { prepareData } from "../../sources/process/earlier-data.ts";
import { withConfig } from "../../store/secrets.ts";
import { asSavedBefore } from "../credentials.ts";
import { noteProblems } from "./inspect.ts";
import { isChange, savePlacements } from "./placement.ts";
import type { Addition } from "./planning.ts";
import { pinVersions, probe, type TrialPlace } from "./trial.ts";

export interface Saving {
  /** False saves them untried. */
  probe?: boolean;
  /** The variables that a server has yet to be given. It is saved untried, and starts once it has them. */
  missingKeysOf?(step: Addition): string[];
}

async function storeKeys(paths: Paths, steps: Addition[]): Promise<void> {
  const given = steps.flatMap(({ action, secrets = {} }) => (action === "skip" ? [] : Object.entries(secrets)));
  if (given.length === 0) return;
  await withConfig(paths, ({ secrets }) =>
    secrets.store.write(() => {
      for (const [name, value] of given) secrets.put(name, value);
    }),
  );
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
  if (saving.probe !== false) await probe(place, ready);
  await storeKeys(paths, steps);
  if (saving.probe === false) await noteProblems(paths, ready);
  for (const { assessment, notes } of steps.filter(isChange)) {
    if (assessment) notes.push(...(await prepareData(paths, assessment)));
  }
  if (steps.some(isChange)) await savePlacements(paths, steps);
}

/** The servers whose tools agents are to have now. */
export function namesToDeliver(steps: Addition[], { missingKeysOf }: Saving): string[] {
  return steps
    .filter((step) => step.action !== "skip" && step.entry?.enabled !== false && !missingKeysOf?.(step).length)
    .map(({ name }) => name);
}
