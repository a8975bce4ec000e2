import type { Arrival } from "../../config/clients/gather.ts";
import type { OwnFile } from "../../config/own-file.ts";
import type { Paths } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { type JsonObject, membersOf, same } from "../../json.ts";
import { editWithCredentials } from "../credentials.ts";
import { describe } from "./inspect.ts";
import type { Step } from "./plan.ts";

export interface Placement extends Arrival, Step<"add" | "replace" | "unchanged" | "skip"> {
  /** What our config had under this name when the step was planned. */
  existing: unknown;
}

export const isChange = ({ action }: Placement): boolean => action === "add" || action === "replace";

/** What would become of a server that arrives in our file. One that is there already gives way only to `force`. */
export async function place(own: OwnFile, { name, entry, notes }: Arrival, force = false): Promise<Placement> {
  const existing = own.get(name);
  const step = { name, entry, existing, target: entry && (await describe(name, entry)) };
  if (!entry) return { ...step, action: "skip", notes };
  if (same(existing, entry)) return { ...step, action: "unchanged", notes: [] };
  const taken =
    existing !== undefined && !force ? "there is another server of this name; --force replaces it" : undefined;
  const obstacle = own.obstacle(name) ?? taken;
  if (obstacle) return { ...step, action: "skip", notes: [obstacle] };
  const remarks = [
    entry.enabled === false ? 'it is off, until "enabled: false" is taken out' : [],
    membersOf(existing).sandbox && !entry.sandbox
      ? 'it is no longer confined: the entry that it replaces had a "sandbox"'
      : [],
    own.shadowed(name) ? `agents get OpenClaw's own server of this name, until "clawspan adopt" hands it over` : [],
  ];
  return { ...step, action: existing === undefined ? "add" : "replace", notes: [...notes, ...remarks.flat()] };
}

/** Literal credentials go into the store, which each step's notes then say. So do `keys`, by variable. */
export async function savePlacements(
  paths: Paths,
  steps: Placement[],
  { settings = {}, keys }: { settings?: JsonObject; keys?: Record<string, string> },
): Promise<void> {
  const changes = steps.filter(isChange);
  const entries = changes.map(({ entry = {} }) => entry);
  const remarks = await editWithCredentials(paths, { entries, keys }, (own, move) => {
    for (const [option, value] of Object.entries(settings)) own.setSetting(option, value);
    return changes.map(({ name, entry = {}, existing }) => {
      if (!same(own.get(name), existing))
        throw new Fault("rejected", `Server "${name}" was changed meanwhile. Nothing was saved.`);
      const moved = move(name, entry);
      own.set(name, moved.entry);
      return moved.notes;
    });
  });
  for (const [at, step] of changes.entries()) step.notes.push(...(remarks[at] ?? []));
}
