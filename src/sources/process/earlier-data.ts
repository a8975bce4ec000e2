import {
  constants,
  copyFileSync,
  existsSync,
  globSync,
  lstatSync,
  mkdirSync,
  realpathSync,
  rmSync,
  statSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { spawn } from "cross-spawn";
import { expandHome, type Paths } from "../../config/paths.ts";
import type { Assessment } from "../../config/popular/needs.ts";
import { isInside } from "../../store/local-file.ts";
import { InstallFolders } from "./install/folders.ts";
import { searchPath } from "./search-path.ts";

// A popular server that is pointed at a new data file must not forget what it kept where it ran before.

/** A link counts as empty: a confined server could have pointed one at a file that it may not read. */
function sizeOf(file: string): number {
  const found = lstatSync(file, { throwIfNoEntry: false });
  return found?.isFile() ? found.size : 0;
}

const under = (cwd: string, pattern: string): string[] => globSync(pattern, { cwd }).map((path) => join(cwd, path));

async function npmCache(): Promise<string> {
  const npm = spawn("npm", ["config", "get", "cache"], {
    env: { ...process.env, PATH: searchPath() },
    windowsHide: true,
  });
  // With no npm, there is no cache of its either.
  npm.on("error", () => {});
  return (await text(npm.stdout)).trim();
}

/** The folders in which launchers have put a package, and the one that this command line points into. */
async function copiesOf(
  paths: Paths,
  npm: string,
  { launch: { command, args, cwd = "" }, from, name }: Assessment,
): Promise<string[]> {
  const inside = join("node_modules", npm);
  const programs = [
    ...searchPath()
      .split(delimiter)
      .map((folder) => resolve(folder, command)),
    resolve(cwd, expandHome(args[from - 1] ?? command)),
  ];
  const named = programs
    .filter(existsSync)
    .map((path) => realpathSync(path))
    .find((path) => path.includes(inside));
  if (named) return [named.slice(0, named.lastIndexOf(inside) + inside.length)];
  const cache = await npmCache();
  const own = InstallFolders.of(paths.home, name);
  return [
    cache ? under(cache, `_npx/*/node_modules/${npm}`) : [],
    under(own.packages, `*/node_modules/${npm}`),
    join(own.kept, npm),
    under(homedir(), `{.cache,Library/Caches}/pnpm/dlx/*/*/node_modules/${npm}`),
    /bun/.test(command) ? under(tmpdir(), `bunx-${process.getuid?.()}-${npm}@*/node_modules/${npm}`) : [],
  ].flat();
}

/** The data files that a server has made where it keeps them by default: this entry's own first, then the last written. */
export async function findEarlierData(paths: Paths, assessment: Assessment): Promise<string[]> {
  const { npm, data: { besideCode = [], inCwd } = {} } = assessment.server;
  const folders = npm ? await copiesOf(paths, npm, assessment) : [];
  const files = [
    ...folders.flatMap((folder) => besideCode.map((file) => join(folder, file))),
    ...(inCwd ? [resolve(inCwd)] : []),
  ];
  const isOwn = (file: string): number => Number(isInside(paths.home, file));
  return files
    .filter((file) => sizeOf(file) > 0)
    .sort((a, b) => isOwn(b) - isOwn(a) || statSync(b).mtimeMs - statSync(a).mtimeMs);
}

/** Makes the folder of the data file that a server was given, and fills an empty one from its earlier data. Returns notes. */
export async function prepareData(paths: Paths, assessment: Assessment): Promise<string[]> {
  const file = assessment.lacks.find(({ dataFile }) => dataFile)?.dataFile;
  if (!file) return [];
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const [latest, ...others] = sizeOf(file) > 0 ? [] : await findEarlierData(paths, assessment);
  if (!latest) return [];
  rmSync(file, { force: true });
  copyFileSync(latest, file, constants.COPYFILE_EXCL);
  return [`copied its earlier data from ${latest}`, ...others.map((each) => `left other data in ${each}`)];
}
