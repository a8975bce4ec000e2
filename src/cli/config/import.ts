import { statSync } from "node:fs";
import { noteProblems } from "../../commands/adding/inspect.ts";
import { isChange, place, savePlacements } from "../../commands/adding/placement.ts";
import { outcome } from "../../commands/adding/plan.ts";
import type { Output } from "../../commands/command.ts";
import { asSavedBefore } from "../../commands/credentials.ts";
import { CLIENT_IDS, findClient, requireClient } from "../../config/clients/clients.ts";
import { type FileHaul, readClient, readFile } from "../../config/clients/read.ts";
import { ConfigLoader } from "../../config/loader.ts";
import { OwnFile } from "../../config/own-file.ts";
import { expandHome, findPaths } from "../../config/paths.ts";
import { settingsSchema } from "../../config/schema.ts";
import { Fault } from "../../errors.ts";
import { plural } from "../../plural.ts";
import { didYouMean } from "../../suggest.ts";
import { agreed, type Consent, settled } from "./preview.ts";

export interface ImportOptions extends Consent {
  from?: string;
  force?: boolean;
}

function read(source: string, from?: string): FileHaul {
  const client = findClient(source);
  const found = statSync(expandHome(source), { throwIfNoEntry: false });
  if (client && !found?.isFile()) return readClient(client);
  if (found) return readFile(source, from === undefined ? undefined : requireClient(from, CLIENT_IDS));
  const clients = CLIENT_IDS.join(", ");
  throw new Fault("usage", `"${source}" is neither a file nor one of ${clients}.${didYouMean(source, CLIENT_IDS)}`);
}

export async function importServers(source: string, options: ImportOptions): Promise<Output> {
  const paths = findPaths(options);
  const { files, servers, settings, notes } = read(source, options.from);
  if (servers.length === 0)
    throw new Fault("not-found", [`There are no servers in ${files.join(" or ")}.`, ...notes].join("\n"));
  const own = new OwnFile(paths);
  const arrivals = await Promise.all(servers.map((arrival) => asSavedBefore(paths, own, arrival)));
  const steps = await Promise.all(arrivals.map((arrival) => place(own, arrival, options.force)));
  const changes = steps.filter(isChange);
  await noteProblems(new ConfigLoader(paths), changes);

  const carried = Object.entries(settings).filter(([option, value]) => {
    const ours = own.settings[option as keyof typeof own.settings];
    const fits = ours === undefined && settingsSchema.safeParse({ [option]: value }).success;
    if (ours !== value) notes.push(fits ? `${option} becomes ${value}.` : `The setting ${option} is not carried.`);
    return fits;
  });
  const plan = { heading: `From ${files.join(" and ")}:`, steps, notes, data: { files, config: own.file } };
  if (changes.length + carried.length === 0) return outcome(plan, false, "There is nothing new to import.");
  const count = plural(changes.length, "server");
  if (!(await agreed(plan, `Import ${count}? Clawspan will run the commands above.`, options)))
    return settled(plan, options);
  await savePlacements(paths, steps, { settings: Object.fromEntries(carried) });
  return settled(plan, options, `Saved ${count} in ${own.file}. Check on them with "clawspan servers".`);
}
