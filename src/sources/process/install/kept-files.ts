import { constants, existsSync } from "node:fs";
import { cp, lstat, mkdir, readdir, readFile, realpath, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { draftIn } from "../../../drafts.ts";
import { isInside } from "../../../store/local-file.ts";
import { type Copy, type InstallFolders, type Ledger, readJson, writeJson } from "./folders.ts";

// Some servers keep data beside their own code, where an update would lose it. So each file that a package did not
// bring is also kept outside, once for each server, and the server's copies are brought in step with that.

type Roots = Copy["roots"];

/** What is made from the code, and so belongs to one version. */
const DERIVED = /^(node_modules|__pycache__|\.clawspan-draft-.*|.*\.(pyc|node))$/;
/** A change to such a file of the package is a patch, and is no data. */
const CODE = /(\.([cm]?[jt]s|py|sh|so|wasm)|\/package\.json|\/[^/.]+)$/;
/** npm's own, in a package that it has built. */
const BUILD = /^(@[^/]+\/)?[^/]+\/build\/(Release|Debug|Makefile|config\.gypi|.*\.(mk|Makefile))(\/|$)/;

async function stampOf(file: string): Promise<string | null> {
  const found = await lstat(file).catch(() => undefined);
  return found?.isFile() ? `${found.size} ${found.mtimeMs}` : null;
}

/** The stamp of each file, by its path from the package's name on. Links are not followed. */
async function stampsIn(roots: Roots): Promise<Map<string, string>> {
  const stamps = new Map<string, string>();
  const visit = async (folder: string, path: string): Promise<void> => {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    const look = entries.map(async (entry) => {
      const [file, inner] = [join(folder, entry.name), `${path}/${entry.name}`];
      if (DERIVED.test(entry.name) || BUILD.test(inner)) return;
      if (entry.isDirectory()) return visit(file, inner);
      const stamp = await stampOf(file);
      if (stamp) stamps.set(inner, stamp);
    });
    await Promise.all(look);
  };
  for (const [name, folder] of Object.entries(roots)) await visit(folder, name);
  return stamps;
}

function fileAt(roots: Roots, path: string): string {
  const name = Object.keys(roots).find((each) => path.startsWith(`${each}/`)) as string;
  return join(roots[name] as string, path.slice(name.length));
}

/** Resolves to the new file's stamp. An install script may have left a link, which must not lead out of `within`. */
async function copyFile(from: string, to: string, within: string): Promise<string | null> {
  await mkdir(within, { recursive: true, mode: 0o700 });
  let present = dirname(to);
  while (!existsSync(present)) present = dirname(present);
  if (!isInside(await realpath(within), await realpath(present))) return null;
  await mkdir(dirname(to), { recursive: true });
  const draft = draftIn(dirname(to));
  await cp(from, draft, { preserveTimestamps: true, mode: constants.COPYFILE_FICLONE });
  await rename(draft, to);
  return stampOf(to);
}

/** A place where a server's packages are: one of our copies, or npx's. */
export interface Side {
  folder: string;
  roots: Roots;
  ledger: Ledger;
  /** Whether its changes are kept, and whether it gets the changes of others. */
  gives: boolean;
  takes: boolean;
}

export interface Outcome {
  /** Paths that were copied, either way. */
  copied: string[];
  /** Paths that had changed on both sides. */
  conflicts: string[];
}

/**
 * Brings one side in step with the kept files, and updates its ledger. Where both have changed a file, a side that gives
 * and takes wins, and the other file goes to `aside`. With any other side both files stay as they are.
 */
export async function syncSide(folders: InstallFolders, side: Side, aside = ""): Promise<Outcome> {
  const { roots, ledger, gives, takes } = side;
  const keptRoots = Object.fromEntries(Object.keys(roots).map((name) => [name, join(folders.kept, name)]));
  const [here, kept] = await Promise.all([stampsIn(roots), stampsIn(keptRoots)]);
  // Someone is deleting the folder, so a file that is missing was not removed by the server.
  const isDamaged = Object.entries(ledger).some(([path, [was, keptWas]]) => was && !keptWas && !here.has(path));
  const outcome: Outcome = { copied: [], conflicts: [] };
  for (const path of new Set([...here.keys(), ...kept.keys(), ...Object.keys(ledger)])) {
    const [was = null, keptWas = null] = ledger[path] ?? [];
    const [now, keptNow] = [here.get(path) ?? null, kept.get(path) ?? null];
    const [file, keptFile] = [fileAt(roots, path), fileAt(keptRoots, path)];
    if (was && !keptWas && CODE.test(path)) continue;
    const [changed, keptChanged] = [now !== was, keptNow !== keptWas];
    if (changed && keptChanged && now && keptNow) {
      if (await haveSameBytes(file, keptFile)) {
        ledger[path] = [now, keptNow];
        continue;
      }
      outcome.conflicts.push(path);
      if (!gives || !takes) continue;
      await copyFile(keptFile, join(aside, path), aside);
    }
    if (gives && changed && now) ledger[path] = [now, await copyFile(file, keptFile, folders.kept)];
    else if (takes && keptNow && (keptChanged || (!now && !gives)))
      ledger[path] = [await copyFile(keptFile, file, side.folder), keptNow];
    else {
      const removed = gives && takes && changed && !isDamaged ? keptFile : takes && keptChanged && !changed && file;
      if (!removed || (removed === file && !now)) continue;
      await rm(removed, { force: true });
      delete ledger[path];
      continue;
    }
    outcome.copied.push(path);
  }
  return outcome;
}

async function haveSameBytes(one: string, other: string): Promise<boolean> {
  const sizes = await Promise.all([one, other].map(async (file) => (await stampOf(file))?.split(" ")[0]));
  return !!sizes[0] && sizes[0] === sizes[1] && (await readFile(one)).equals(await readFile(other));
}

/** The ledger of a copy that has only what its packages brought. */
export async function ledgerOf(roots: Roots): Promise<Ledger> {
  return Object.fromEntries((await stampsIn(roots)).entries().map(([path, stamp]) => [path, [stamp, null]]));
}

/** The same for npx's copy, going by a `fresh` one. Unless that is of the same versions, only the names of files tell. */
export async function ledgerByComparing(roots: Roots, fresh: Roots, sameVersions: boolean): Promise<Ledger> {
  const ledger: Ledger = {};
  for (const [path, stamp] of await stampsIn(roots)) {
    const brought = fileAt(fresh, path);
    if (CODE.test(path) || !sameVersions ? existsSync(brought) : await haveSameBytes(fileAt(roots, path), brought))
      ledger[path] = [stamp, null];
  }
  return ledger;
}

/** Removes the files that a copy has gained since `ledger` was made. */
export async function removeGained(roots: Roots, ledger: Ledger): Promise<void> {
  for (const [path, stamp] of await stampsIn(roots)) {
    if (ledger[path]) ledger[path] = [stamp, null];
    else await rm(fileAt(roots, path));
  }
}

/** Brings all of a server's copies in step. Those that are pinned come last, and so win. It needs `folders.changing`. */
export async function syncCopies(folders: InstallFolders, warn: (message: string) => void): Promise<void> {
  const pinned = new Set(folders.keys.map((key) => folders.pin(key)?.copy));
  const copies = folders.copies.toSorted((a, b) => Number(pinned.has(a.id)) - Number(pinned.has(b.id)));
  for (const copy of copies.filter(({ id }) => existsSync(folders.folderOf(id)))) {
    const file = folders.copyFile(copy.id, "ledger");
    const ledger = readJson<Ledger>(file);
    if (!ledger) continue;
    const before = JSON.stringify(ledger);
    const aside = join(folders.setAside, `${Date.now()}-${copy.id}`);
    // Nothing flows from a confined copy to one that may not be.
    const side = {
      folder: folders.folderOf(copy.id),
      roots: copy.roots,
      ledger,
      gives: !copy.build.confined,
      takes: true,
    };
    const { conflicts } = await syncSide(folders, side, aside);
    if (JSON.stringify(ledger) !== before) writeJson(file, ledger);
    if (conflicts.length > 0 && side.gives)
      warn(`two of its versions both changed ${conflicts.join(", ")}. What it no longer uses is in ${aside}.`);
  }
}

/** Whether a server has kept anything. */
export async function hasKeptFiles(folders: InstallFolders): Promise<boolean> {
  return (await stampsIn({ all: folders.kept })).size > 0;
}
