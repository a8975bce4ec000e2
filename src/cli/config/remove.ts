import type { Output } from "../../commands/command.ts";
import { Adoptions } from "../../config/adoptions.ts";
import { OwnFile } from "../../config/own-file.ts";
import { findPaths } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { cleanUpAfterEdit, whereFilesStay } from "../../sources/process/install/leaving.ts";
import { didYouMean } from "../../suggest.ts";
import type { Common } from "../common-options.ts";

export async function remove(name: string, options: Common): Promise<Output> {
  const paths = findPaths(options);
  OwnFile.edit(paths, (own) => {
    if (!own.names.includes(name)) {
      const hint = own.shadowed(name) ? ` OpenClaw has one: openclaw mcp unset ${name}` : didYouMean(name, own.names);
      throw new Fault("not-found", `There is no server "${name}".${hint}`);
    }
    own.remove(name);
    // Otherwise `eject` would bring it back. Only our own file has adopted servers.
    if (paths.config !== findPaths().config) return;
    const adoptions = new Adoptions(paths);
    adoptions.set(name, undefined);
    adoptions.save();
  });
  const notes = [...(await cleanUpAfterEdit(paths)), ...(await whereFilesStay(paths, name))];
  return { data: { removed: name, config: paths.config }, text: `Removed ${name} from ${paths.config}.`, notes };
}
