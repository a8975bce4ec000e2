import { execFile } from "node:child_process";
import { existsSync, realpathSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { LocalTarget } from "../../../config/server-config.ts";
import { isObject } from "../../../json.ts";
import { searchPath } from "../search-path.ts";
import { readJson } from "./folders.ts";
import type { Package, Request } from "./request.ts";

// What npx decides from the files around it, before it turns to a registry.

export interface Manifest {
  name?: string;
  version?: string;
  bin?: string | Record<string, string>;
}

function foldersUpFrom(cwd = "."): string[] {
  const folder = resolve(cwd);
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** The folder whose packages and `.npmrc` npm uses when it is run in `cwd`. */
export function projectOf(cwd: string | undefined): string {
  const isProject = (folder: string): boolean =>
    ["package.json", "node_modules"].some((name) => existsSync(join(folder, name)));
  return foldersUpFrom(cwd).find(isProject) ?? resolve(cwd ?? ".");
}

/** Where npx looks for programs, after the package's own and before PATH. */
export function localBins(cwd: string | undefined): string[] {
  return foldersUpFrom(projectOf(cwd))
    .map((folder) => join(folder, "node_modules", ".bin"))
    .filter(existsSync);
}

/** Whether a package in `modules` may be the one that is wanted. Only npx can judge a range. */
export function mayBeIn(modules: string, { name, wanted }: Package): boolean {
  const { version } = readJson<Manifest>(join(modules, name, "package.json")) ?? {};
  return version !== undefined && (version === wanted || !/^\d+\.\d+\.\d\S*$/.test(wanted));
}

/** Whether npx would take a package from the project that it is run in. */
export function isLocal({ packages, program }: Request, cwd: string | undefined): boolean {
  const project = projectOf(cwd);
  if (packages.some((each) => mayBeIn(join(project, "node_modules"), each))) return true;
  if (program) return false;
  const [{ spec }] = packages;
  const { name, bin } = readJson<Manifest>(join(project, "package.json")) ?? {};
  const isOwnProgram = isObject(bin) ? Object.hasOwn(bin, spec) : bin && name?.replace(/^@.*\//, "") === spec;
  return !!isOwnProgram || localBins(cwd).some((folder) => existsSync(join(folder, spec)));
}

const nodeVersions = new Map<string, Promise<string>>();

/** The major version of the Node that an entry's PATH leads to, which need not be ours. */
export async function nodeOf({ env, cwd }: LocalTarget): Promise<string> {
  const name = process.platform === "win32" ? "node.exe" : "node";
  const path = env.PATH ?? searchPath();
  const found = path
    .split(delimiter)
    .map((folder) => resolve(cwd ?? ".", folder, name))
    .find(existsSync);
  const ask = (node: string): Promise<string> =>
    promisify(execFile)(node, ["--version"], { cwd }).then(
      ({ stdout }) => stdout,
      () => "",
    );
  const version =
    !found || realpathSync(found) === process.execPath
      ? process.version
      : await nodeVersions.getOrInsertComputed(`${found} ${cwd} ${statSync(found).ctimeMs}`, () => ask(found));
  return `node ${/\d+/.exec(version)?.[0]}`;
}
