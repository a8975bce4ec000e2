import { accessSync, closeSync, constants, existsSync, openSync, readSync, statSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { type Folders, wayTo } from "./folders.ts";

// What "its own program" is: the command, its interpreter, and the script or project that it runs.

export const SCRIPT = /\.([cm]?[jt]s|py|sh|rb|php|jar)$/;
const MANIFESTS = ["package.json", "pyproject.toml", "deno.json"];
/** With no script named, these find what they run in their working folder. To any other program that is the user's data. */
const PROJECT_RUNNER = /^(node|npm|npx|pnpm|yarn|bun|deno|uv|poetry|pdm|hatch|python[\d.]*|make|env|(ba|z)?sh)$/;
/** Beside `bin`, what an installation such as nvm's or a Python environment needs. Others, as `~/.cargo`, hold keys. */
const INSTALLATION = ["bin", "lib", "lib64", "libexec", "pyvenv.cfg"];
/** A version manager's stand-ins, which need the real home folder. */
const SHIMS = /\/(shims|\.volta\/bin)\/?$/;

function isFile(path: string, mode = constants.R_OK): boolean {
  try {
    accessSync(path, mode);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(command: string, path: string, cwd = "/"): string | undefined {
  const folders = command.includes("/") ? [""] : path.split(delimiter).filter((folder) => !SHIMS.test(folder));
  return folders.map((folder) => resolve(cwd, folder, command)).find((file) => isFile(file, constants.X_OK));
}

function interpreterOf(file: string): string | undefined {
  const head = Buffer.alloc(256);
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    readSync(descriptor, head);
  } finally {
    closeSync(descriptor);
  }
  return /^#!\s*(?:\S*\/env\s+(?:-S\s+)?)?([^\s\0]+)/.exec(head.toString())?.[1];
}

const isProject = (folder: string): boolean => MANIFESTS.some((name) => existsSync(join(folder, name)));

/** The package or project that a file or folder is part of, and the libraries that Node would find from there. */
function openProject(path: string, folders: Folders): void {
  const modules = /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
  if (modules) return void folders.openProgram(modules);
  let found = false;
  for (let folder = path; folder !== "/"; folder = dirname(folder)) {
    folders.openProgram(join(folder, "node_modules"));
    if (folders.isTooWide(folder)) return;
    if (!found && isProject(folder)) {
      found = true;
      folders.openProgram(folder);
    }
  }
}

function openExecutable(file: string, folders: Folders): void {
  const { real, links } = wayTo(file);
  folders.openProgram(file);
  for (const bin of [real, ...links.keys()].map(dirname)) {
    if (basename(bin) !== "bin" || folders.isTooWide(dirname(bin))) continue;
    for (const name of INSTALLATION) folders.openProgram(join(dirname(bin), name));
  }
}

/** Whether a program is the Node that runs this hub, or a script for it. */
export function isOurNode(program: string, path: string): boolean {
  const interpreter = isFile(program) ? interpreterOf(program) : undefined;
  const file = interpreter ? findProgram(interpreter, path) : program;
  return file !== undefined && wayTo(file).real === wayTo(process.execPath).real;
}

/** Opens what it takes to run `program` for reading. Nothing that the program may have written has a say in that. */
export function openOwnProgram(
  folders: Folders,
  { program, args, cwd, path }: { program: string; args: string[]; cwd: string; path: string },
): void {
  const script = args.map((arg) => resolve(cwd, arg)).find((file) => SCRIPT.test(file) && isFile(file));
  openExecutable(process.execPath, folders);
  const runsProject = !script && PROJECT_RUNNER.test(basename(program)) && isProject(cwd);
  if (runsProject && !folders.isItsOwnWork(cwd)) openProject(wayTo(cwd).real, folders);
  if (script && !folders.isItsOwnWork(script)) {
    folders.openProgram(script);
    openProject(wayTo(script).real, folders);
  }
  if (folders.isItsOwnWork(program)) return;
  openExecutable(program, folders);
  const interpreter = isFile(program) ? interpreterOf(program) : undefined;
  if (!interpreter) return;
  openProject(wayTo(program).real, folders);
  const found = findProgram(interpreter, path);
  // A package writes its own first line, so that may name only a program.
  if (found && !folders.isItsOwnWork(found)) openExecutable(found, folders);
}
