import { dataFolderOf, type Paths } from "../../../config/paths.ts";
import type { ServerConfig } from "../../../config/server-config.ts";
import { messageOf } from "../../../errors.ts";
import { LIMITS } from "../../../limits.ts";
import { loadConfig } from "../../../store/secrets.ts";
import { cleanUp } from "./cleanup.ts";
import { InstallFolders, type Ledger, namesIn, readJson, writeJson } from "./folders.ts";
import { hasKeptFiles, syncCopies, syncSide } from "./kept-files.ts";
import { npm } from "./npm.ts";
import { keyOf, requestOf } from "./request.ts";
import { runnerFor } from "./run.ts";

// What becomes of a server's packages, and of the files that it kept beside its code, when its entry goes. Each function
// resolves to notes for the user.

/** Puts a server's kept files where npx will look for them, unless something else has changed them there. */
export async function handBack(paths: Paths, name: string, config: ServerConfig | undefined): Promise<string[]> {
  const folders = InstallFolders.of(paths.home, name);
  const notes: string[] = [];
  if (folders.keys.length === 0) return notes;
  await folders.changing(() => syncCopies(folders, (message) => notes.push(message)));
  if (!(await hasKeptFiles(folders))) return notes;
  const left = [...notes, `it starts without the files that it kept beside its code, which stay in ${folders.kept}`];
  if (config?.target.transport !== "stdio") return left;
  const { target } = config;
  const request = requestOf(target);
  if (request?.manager !== "npm" || config.confinement) return left;
  const run = runnerFor(request.command, target, config, AbortSignal.timeout(LIMITS.versionLookupMs));
  const job = { request, target, confined: false, run };
  const { cached } = (await npm.survey(job).catch(() => undefined)) ?? {};
  if (!cached) return left;
  const { folder, roots } = cached;
  return folders.changing(async () => {
    const file = folders.recordFile(keyOf(request), "npx");
    const ledger = readJson<{ ledger: Ledger }>(file)?.ledger ?? {};
    const { copied, conflicts } = await syncSide(folders, { folder, roots, ledger, gives: false, takes: true });
    writeJson(file, { ledger });
    if (copied.length > 0) {
      const caution = "npx drops such files when it gets a newer version, so they also stay in";
      notes.push(`${copied.join(", ")} went back to npx's cache; ${caution} ${folders.kept}`);
    }
    if (conflicts.length > 0)
      notes.push(
        `something else has changed ${conflicts.join(", ")} in ${folder}, so its own stays in ${folders.kept}`,
      );
    return notes;
  });
}

/** Removes the packages of entries that have left the config. */
export async function cleanUpAfterEdit(paths: Paths): Promise<string[]> {
  const notes: string[] = [];
  if (InstallFolders.all(paths.home).length === 0) return notes;
  await cleanUp(paths, await loadConfig(paths), (message) => notes.push(message)).catch((error) =>
    notes.push(`Unused packages could not be removed: ${messageOf(error)}`),
  );
  return notes;
}

export async function whereFilesStay(paths: Paths, name: string): Promise<string[]> {
  const folders = InstallFolders.of(paths.home, name);
  const data = dataFolderOf(paths, name);
  return [
    (await hasKeptFiles(folders)) ? `The files that it kept beside its code stay in ${folders.kept}.` : [],
    namesIn(data).length > 0 ? `Its data stays in ${data}, and the next server of this name gets it.` : [],
  ].flat();
}

/** Whether a new server of this name would get files of an earlier one. */
export async function hasLeftFiles(paths: Paths, name: string): Promise<boolean> {
  return (await whereFilesStay(paths, name)).length > 0;
}
