// Runs an npm script from a fresh clone: gets a Node that is new enough, installs, builds, then does the task.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { isNewEnough, tooOld } from "../bin/node-version.js";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const windows = process.platform === "win32";
const [task, ...rest] = process.argv.slice(2);

/** An install that npm's own `pack` or `install -g` has started would otherwise inherit their options. */
const HERE = ["--global=false", "--location=project", "--no-dry-run", "--include=dev", "--no-audit", "--no-fund"];

/** Leaves out test/package.json, which has OpenClaw and the test tools, and those of them that tsdown takes as peers. */
const FOR_BUILD = ["--workspaces=false", "--legacy-peer-deps", "--ignore-scripts"];

const TASKS = {
  build: [],
  start: [["node", "scripts/start.ts", ...rest]],
  fast: [["vitest", "run", "--project", "fast", ...rest]],
  slow: [["vitest", "run", "--project", "slow", ...rest]],
  demo: [["node", "scripts/demo.ts"]],
  soak: [["node", "scripts/soak.ts", ...rest]],
  "real-servers": [["node", "scripts/real-servers.ts", ...rest]],
  "real-clients": [["node", "scripts/real-clients.ts", ...rest]],
  "real-harnesses": [["node", "scripts/real-harnesses.ts", ...rest]],
  bench: [["node", "bench/main.ts", ...rest]],
  test: [
    ["biome", "check", "--error-on-warnings"],
    ["tsc"],
    ["tsc", "-p", "src/console"],
    ["knip"],
    ["publint", "--strict"],
    ["vitest", "run", "--project", "!slow", ...rest],
  ],
};

async function run(command, ...args) {
  const child = spawn(command, args, { cwd: root, stdio: "inherit", shell: windows });
  const forward = (signal) => child.kill(signal);
  process.on("SIGINT", forward).on("SIGTERM", forward);
  const [code] = await once(child, "exit");
  process.off("SIGINT", forward).off("SIGTERM", forward);
  if (code !== 0) process.exit(code ?? 1);
}

async function nodeFolder() {
  if (isNewEnough(process.version)) return dirname(process.execPath);
  const prefix = join(root, ".node");
  const folder = windows ? prefix : join(prefix, "bin");
  if (isNewEnough(String(spawnSync(join(folder, "node"), ["--version"]).stdout))) return folder;
  if (spawnSync("micromamba", ["--version"]).error) {
    console.error(`${tooOld}, or install micromamba and this command will fetch it`);
    process.exit(1);
  }
  console.error("Getting Node 26 from conda-forge into .node");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, ...channel, "nodejs=26");
  return folder;
}

const packagesIn = (lock) => (existsSync(lock) ? JSON.parse(readFileSync(lock, "utf8")).packages : {});

/** Whether these workspaces' packages are there, and all that is there has the lock file's version. */
function isInstalled(...workspaces) {
  const locked = packagesIn(join(root, "package-lock.json"));
  const installed = packagesIn(join(root, "node_modules", ".package-lock.json"));
  const names = workspaces.flatMap((workspace) => Object.keys(locked[workspace].devDependencies));
  const folders = [...names.map((name) => `node_modules/${name}`), ...Object.keys(installed)];
  return folders.every((folder) => installed[folder]?.version === locked[folder]?.version);
}

process.env.PATH = [await nodeFolder(), join(root, "node_modules", ".bin"), process.env.PATH].join(delimiter);
if (task === "build") {
  if (!isInstalled("")) await run("npm", "ci", ...HERE, ...FOR_BUILD);
  await run("tsdown");
} else if (!isInstalled("", "test")) {
  // This ends in the `prepare` script, which builds.
  await run("npm", "ci", ...HERE);
} else if (task !== "fast") await run("tsdown");
for (const step of TASKS[task]) await run(...step);
