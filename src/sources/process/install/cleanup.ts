import { existsSync, rmSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import type { Config } from "../../../config/loader.ts";
import type { Paths } from "../../../config/paths.ts";
import { same } from "../../../json.ts";
import { isShared, tryLock } from "../../../store/lock.ts";
import { filesOf, InstallFolders, namesIn, writeJson } from "./folders.ts";
import { hasKeptFiles, syncCopies } from "./kept-files.ts";
import { keyOf, requestOf } from "./request.ts";

type Warn = (message: string) => void;

/** Removes the copies that are not pinned and that nothing runs. Only with the install lock can `halfDone` ones go too. */
export function removeUnused(folders: InstallFolders, warn: Warn, halfDone = true): Promise<void> {
  return folders.changing(async () => {
    const pinned = new Set(folders.keys.map((key) => folders.pin(key)?.copy));
    const ids = new Set(namesIn(folders.packages).flatMap((name) => /^[\da-f]{12}\b/.exec(name) ?? []));
    const unused = [...ids.difference(pinned)].filter(
      (id) => (halfDone || folders.copy(id)) && !isShared(folders.useLock(id)),
    );
    await syncCopies(folders, warn);
    for (const id of unused) {
      const paths = [
        folders.copyFile(id, "copy"),
        folders.copyFile(id, "ledger"),
        folders.folderOf(id),
        folders.useLock(id),
      ];
      for (const path of paths) await rm(path, { recursive: true, force: true, maxRetries: 3 });
    }
    // It fails while anything is left there.
    if (halfDone) await rmdir(folders.packages).catch(() => {});
  });
}

/** Keeps what a server has written beside its code, and removes what is not needed. */
export async function tidy(folders: InstallFolders, warn: Warn): Promise<void> {
  const unlock = tryLock(folders.installLock);
  await removeUnused(folders, warn, unlock !== undefined).finally(unlock);
}

/** Forgets the pins that no config has an entry for, and removes their packages. A server's kept files stay. */
export async function cleanUp(paths: Paths, { entries, errors }: Config, warn: Warn): Promise<void> {
  if (errors.length > 0) return;
  const ours = filesOf(paths);
  const byId = new Map(entries.map((entry) => [InstallFolders.of(paths.home, entry.name).id, entry]));
  for (const folders of InstallFolders.all(paths.home)) {
    const entry = byId.get(folders.id);
    const target = entry?.config?.target;
    const request = target?.transport === "stdio" ? requestOf(target) : undefined;
    // An entry that is turned off, or lacks a variable, keeps what it has.
    if (entry && !target) continue;
    await folders.changing(() => {
      for (const key of folders.keys) {
        const pin = folders.pin(key);
        const others = pin?.configs.filter((files) => !same(files, ours) && files.some(existsSync)) ?? [];
        const configs = request && keyOf(request) === key ? [...others, ours] : others;
        if (configs.length === 0)
          for (const kind of ["pin", "tree"] as const) rmSync(folders.recordFile(key, kind), { force: true });
        else if (pin && !same(configs, pin.configs)) writeJson(folders.recordFile(key, "pin"), { ...pin, configs });
      }
    });
    await tidy(folders, warn);
    const isEmpty = (): boolean => folders.keys.length === 0 && !existsSync(folders.packages);
    await folders.changing(async () => {
      if (isEmpty() && !existsSync(folders.setAside) && !(await hasKeptFiles(folders)))
        await rm(folders.records, { recursive: true, force: true });
    });
  }
}
