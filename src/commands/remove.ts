import { join } from "node:path";
import { Adoptions } from "../config/adoptions.ts";
import { cleanUpAfterEdit, whereFilesStay } from "../sources/process/install/leaving.ts";
import { editOwnFile } from "../store/config-edit.ts";
import type { Command } from "./command.ts";

export const remove: Command = async ({ hub, publish }, [name = ""]) => {
  const { paths } = hub.config;
  const variablesOf = (): string[] => hub.config.current.entries.flatMap(({ variables }) => variables);
  const before = new Set(variablesOf());
  await editOwnFile(paths, (own) => {
    own.require(name);
    own.remove(name);
    // Otherwise `eject` would bring it back. Only our own file has adopted servers.
    if (paths.config !== join(paths.home, "config.json")) return;
    const adoptions = new Adoptions(paths);
    adoptions.set(name, undefined);
    adoptions.save();
  });
  await hub.config.reload();
  const { unwritten = [] } = (await publish?.([])) ?? {};
  const keys = [...before.difference(new Set(variablesOf()))]
    .filter((key) => hub.secrets.has(key))
    .map((key) => `Its key stays stored, until \`clawspan secret remove ${key}\`.`);
  const notes = [unwritten, keys, await cleanUpAfterEdit(paths), await whereFilesStay(paths, name)].flat();
  return { data: { removed: name, config: paths.config }, text: `Removed ${name} from ${paths.config}.`, notes };
};
