import { wordOf } from "../../advice.ts";
import { Fault } from "../../errors.ts";
import { entryOf } from "../../registry/entry.ts";
import type { Need } from "../../registry/inputs.ts";
import type { Registry } from "../../registry/registry.ts";

export interface ListingPlace {
  registry: Pick<Registry, "lookUp">;
  /** Asks a person at a terminal for a required value. Nothing if they give none, or a key is set already. */
  ask?(need: Need, server: string): Promise<string | undefined>;
}

/** A server of the registry. With no version, it is the latest. */
export interface Wanted {
  name: string;
  version?: string;
}

function lacking(name: string, needs: Need[]): Fault {
  const lines = needs.map(({ key, description, choices }) =>
    [`• ${key}`, description, choices && `one of ${choices.join(", ")}`].filter(Boolean).join(": "),
  );
  const sets = needs.map(({ key }) => `--set ${wordOf(key)}=…`).join(" ");
  return new Fault("usage", [`${name} needs:`, ...lines, `Add to the command: ${sets}`].join("\n"));
}

/** A server of the registry, with its required values. `rest` has the assignments that are options of its entry. */
export async function readListed({ name, version }: Wanted, given: string[], { registry, ask }: ListingPlace) {
  const found = await registry.lookUp(name, version);
  if (!found) {
    const missing = version ? `version ${version} of "${name}"` : `server "${name}"`;
    const search = `\`clawspan find ${name.split("/")[1]}\` searches it`;
    throw new Fault("not-found", `The registry has no ${missing}. ${search}. A program's path goes after "--".`);
  }
  const set = [...given];
  for (const need of ask ? entryOf(found.server, set).needs : []) {
    const value = await ask?.(need, name);
    if (value) set.push(`${need.key}=${value}`);
  }
  const { name: short, entry, via, needs, secrets, rest, notes } = entryOf(found.server, set);
  const open = needs.filter(({ secret }) => !secret);
  if (open.length > 0) throw lacking(name, open);
  const described = needs.flatMap(({ key, description }) => (description ? `${key} is: ${description}` : []));
  const listed = {
    name: short,
    entry,
    notes: [...found.notes, ...described, ...notes],
    // The sandbox has no way to Docker. There the container confines.
    isForeign: via !== "oci",
    listing: { name: found.name, entry },
    secrets,
  };
  return { listed, rest };
}
