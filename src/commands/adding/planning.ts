import { asOptionsOfAdd } from "../../advice.ts";
import { OwnFile } from "../../config/own-file.ts";
import type { Paths } from "../../config/paths.ts";
import { type Assessment, completeArrival } from "../../config/popular/needs.ts";
import { listOf, valueAt } from "../../json.ts";
import { asSavedBefore } from "../credentials.ts";
import { readShape } from "./inspect.ts";
import { isChange, type Placement, place } from "./placement.ts";
import type { AddOptions, Candidate } from "./request.ts";
import { type Whether, withSandbox, withSandboxOf } from "./sandbox-offer.ts";

/** One server as it is to be saved. It holds only JSON, since a proposal is stored. */
export interface Addition extends Placement, Candidate {
  assessment?: Assessment;
}

export function refuse(step: Placement, reason: string): void {
  step.action = "skip";
  step.notes.push(asOptionsOfAdd(reason));
}

/** A package that names no version is the one that an earlier `add` has pinned. */
function withSavedVersion(candidate: Candidate, existing: unknown): Candidate {
  const { unpinned, entry } = candidate;
  const start = unpinned?.slice(0, unpinned.lastIndexOf("@") + 1);
  const pinned =
    unpinned === `${start}latest` && listOf(valueAt(existing, "args")).find((arg) => `${arg}`.startsWith(`${start}`));
  if (!pinned) return candidate;
  const args = listOf(entry?.args).map((arg) => (arg === unpinned ? pinned : arg));
  return { ...candidate, entry: { ...entry, args }, unpinned: undefined };
}

/** What would become of each server, with what a popular one needs and any sandbox. Nothing is run or written. */
export async function planAdditions(
  paths: Paths,
  candidates: Candidate[],
  { force, sandbox = false }: AddOptions,
  whether: Whether = async () => false,
): Promise<Addition[]> {
  const own = new OwnFile(paths);
  const steps: Addition[] = [];
  for (const asked of candidates) {
    const candidate = await asSavedBefore(paths, own, force ? asked : withSavedVersion(asked, own.get(asked.name)));
    const existing = force ? undefined : own.get(candidate.name);
    const { assessment, ...completed } = completeArrival(paths, withSandboxOf(existing, candidate), existing);
    // What is there already stays as it is, so it is offered nothing.
    const stays = existing !== undefined && !sandbox;
    const arrival = stays ? completed : await withSandbox({ ...candidate, ...completed }, sandbox, whether);
    const step = { ...candidate, ...(await place(own, arrival, force)), assessment };
    const { problem } = isChange(step) ? await readShape(step.name, step.entry ?? {}) : {};
    if (problem) refuse(step, problem);
    steps.push(step);
  }
  return steps;
}
