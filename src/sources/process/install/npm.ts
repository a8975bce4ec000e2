import { hash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expandHome } from "../../../config/paths.ts";
import { withDraftFolder } from "../../../drafts.ts";
import { membersOf, parseJson } from "../../../json.ts";
import { readJson, writeJson } from "./folders.ts";
import type { Cached, Choice, Job, Manager } from "./manager.ts";
import { type Manifest, mayBeIn, projectOf } from "./npx.ts";
import type { Request } from "./request.ts";
import { hostsIn, ManagerFailure } from "./run.ts";

type Settings = Record<"cache" | "prefix" | "userconfig" | "globalconfig" | "yes", string>;

/** A `package-lock.json`. */
interface Tree {
  packages?: Record<string, Manifest & { dependencies?: object; hasInstallScript?: boolean }>;
}

const WINDOWS = process.platform === "win32";
/** An install needs none of these, and each would be one more request or would leave something out. */
const PLAIN = `--no-audit --no-fund --no-update-notifier --global=false --save --package-lock --package-lock-only=false
  --dry-run=false --bin-links --color=false --loglevel=error`.split(/\s+/);

/** Lines of an `.npmrc`. */
const OUTSIDE = /^\s*((https-)?proxy|noproxy|prefix|logs-dir)\s*=/;
const CREDENTIAL = /^\s*(\/\/|_|key\b|otp\b)|:\/\/[^/]*@/;

const settingsByJob = new WeakMap<Job, Promise<Settings>>();

function settingsOf(job: Job): Promise<Settings> {
  return settingsByJob.getOrInsertComputed(job, async () => {
    const lines = await job.run(["config", "get", "cache", "prefix", "userconfig", "globalconfig", "yes"]);
    return Object.fromEntries(lines.matchAll(/^(\w+)=(.*?)\r?$/gm).map(([, name, value]) => [name, value]));
  });
}

/** The texts of the machine's, the user's and the project's `.npmrc`. The last counts most. */
async function npmrcsOf(job: Job): Promise<string[]> {
  const { userconfig, globalconfig } = await settingsOf(job);
  const files = [globalconfig, userconfig, join(projectOf(job.target.cwd), ".npmrc")];
  return files.map((file) => (existsSync(file) ? readFileSync(file, "utf8") : ""));
}

const variablesIn = (texts: string[]): string[] => texts.flatMap((text) => text.match(/(?<=\$\{)\w+/g) ?? []);

/** Runs npm on `folder`, with the settings that it has in the entry's `cwd`. */
async function npmIn(job: Job, folder: string, args: string[]): Promise<string> {
  const texts = await npmrcsOf(job);
  // `--prefix` also moves the places where npm looks for the project's settings and the machine's.
  const place = ["--prefix", folder, "--globalconfig", (await settingsOf(job)).globalconfig];
  const npmrc = join(folder, ".npmrc");
  if (texts[2]) writeFileSync(npmrc, texts[2], { mode: 0o600 });
  try {
    return await job.run([...args, ...place, ...PLAIN, ...job.request.options], { keys: variablesIn(texts) });
  } finally {
    rmSync(npmrc, { force: true });
  }
}

/** The same in a sandbox, where npm has either the registry's credentials or leave to run scripts, and never both. */
async function confinedNpmIn(job: Job, folder: string, args: string[], runsScripts = false): Promise<string> {
  const { request, target, run } = job;
  const lines = (await npmrcsOf(job)).join("\n").split(/\r?\n/);
  const setting = (name: string): string =>
    lines
      .findLast((line) => line.split("=")[0]?.trim() === name)
      ?.replace(/^[^=]*=|["']/g, "")
      .trim() ?? "";
  const registries = [
    setting("registry") || "https://registry.npmjs.org",
    ...lines.filter((line) => /^\s*@[^=]*:registry\s*=/.test(line)),
    ...Object.entries(target.env).flatMap(([name, value]) => (/registry$/i.test(name) ? value : [])),
    ...request.options,
  ].map((text) => text.replace(/\$\{(\w+)\}/g, (_, name) => target.env[name] ?? ""));
  // The sandbox's own proxy passes requests on to npm's.
  const proxy = setting("https-proxy") || setting("proxy");
  const kept = lines.filter((line) => !OUTSIDE.test(line) && !(runsScripts && CREDENTIAL.test(line)));
  const place = ["--prefix", folder, "--userconfig=~/.npmrc", "--globalconfig=~/none", "--cache=~/cache"];
  return run([...args, ...place, ...PLAIN, ...request.options, ...(runsScripts ? [] : ["--ignore-scripts"])], {
    keys: !runsScripts && variablesIn(lines),
    env: proxy.startsWith("http") ? { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: setting("noproxy") } : {},
    confined: {
      write: [folder],
      read: [setting("cafile")].filter(Boolean).map(expandHome),
      // node-gyp fetches Node's headers.
      network: [...hostsIn(registries), ...(runsScripts ? ["nodejs.org"] : [])],
      files: { ".npmrc": kept.join("\n") },
    },
  });
}

const rootsIn = (folder: string, { packages }: Request): Record<string, string> =>
  Object.fromEntries(packages.map(({ name }) => [name, join(folder, "node_modules", name)]));

/** Undefined unless all the packages are there. */
function versionsIn(roots: Record<string, string>): Record<string, string> | undefined {
  const versions = Object.entries(roots).map(([name, root]) => [
    name,
    readJson<Manifest>(join(root, "package.json"))?.version,
  ]);
  return versions.every(([, version]) => /^\d[\w.+-]*$/.test(`${version}`)) ? Object.fromEntries(versions) : undefined;
}

/** npx names each folder of its cache after the packages as they were written. */
function cachedBy(request: Request, { cache }: Settings): Cached | undefined {
  const specs = request.packages.map(({ spec }) => spec).sort((a, b) => a.localeCompare(b, "en"));
  const folder = join(cache, "_npx", hash("sha512", specs.join("\n")).slice(0, 16));
  const roots = rootsIn(folder, request);
  const versions = versionsIn(roots);
  return versions && { folder, roots, versions, tree: readJson(join(folder, "package-lock.json")) };
}

/** npx's rule: the only program under all its names, or else the one that is named like the package. */
function programOf(name: string, bin: unknown): string | undefined {
  const programs = membersOf(bin);
  if (new Set(Object.values(programs)).size === 1) return Object.keys(programs)[0];
  return Object.keys(programs).find((each) => each === name.replace(/^@[^/]+\//, ""));
}

async function download(job: Job, folder: string, { versions = {}, tree }: Choice): Promise<void> {
  const [manifest, lockFile] = [join(folder, "package.json"), join(folder, "package-lock.json")];
  const { packages } = job.request;
  const run = job.confined ? confinedNpmIn : npmIn;
  const locked = (tree as Tree | undefined)?.packages ?? {};
  if (
    tree &&
    packages.every(({ name }) => versions[name] && locked[`node_modules/${name}`]?.version === versions[name])
  ) {
    writeJson(manifest, { dependencies: locked[""]?.dependencies });
    writeJson(lockFile, tree);
    try {
      return void (await run(job, folder, ["ci", "--prefer-offline"]));
    } catch (error) {
      // The tree names the registry of its day, which may have moved.
      if (!(error instanceof ManagerFailure)) throw error;
      rmSync(lockFile);
    }
  }
  writeJson(manifest, {});
  const specs = packages.map(({ name, spec }) => (versions[name] ? `${name}@${versions[name]}` : spec));
  await run(job, folder, ["install", "--prefer-online", ...specs]);
}

export const npm: Manager = {
  async survey(job) {
    const { request } = job;
    const settings = await settingsOf(job);
    const [main] = request.packages;
    const [bin, modules] = WINDOWS ? ["", "node_modules"] : ["bin", "lib/node_modules"];
    const isGlobal = existsSync(join(settings.prefix, bin, main.spec)) || mayBeIn(join(settings.prefix, modules), main);
    if (isGlobal && !request.program && !job.confined) return undefined;
    const cached = cachedBy(request, settings);
    return !cached && settings.yes === "false" && !request.yes ? undefined : { cached };
  },

  async install(job, folder, choice) {
    const { request } = job;
    await download(job, folder, choice);
    const [{ name }] = request.packages;
    const roots = rootsIn(folder, request);
    const versions = versionsIn(roots);
    const tree = readJson<Tree>(join(folder, "package-lock.json")) ?? {};
    if (!versions) throw new ManagerFailure("It reported success, but the package is not there.");
    const program = programOf(name, tree.packages?.[`node_modules/${name}`]?.bin);
    if (!program && !request.program) {
      const remedy = `Name one, as in "npx -y -p ${name} <program>".`;
      throw new ManagerFailure(`The package has no program, or has several and none of its own name. ${remedy}`);
    }
    if (job.confined && Object.values(tree.packages ?? {}).some(({ hasInstallScript }) => hasInstallScript))
      await confinedNpmIn(job, folder, ["rebuild"], true);
    const bin = join(folder, "node_modules", ".bin");
    const needs = [...Object.values(roots).map((root) => join(root, "package.json")), join(bin, program ?? "")];
    return { versions, tree, roots, bin, program, needs: needs.filter(existsSync) };
  },

  // Unlike `npm view`, this chooses as an install does, by `engines`, `before` and `min-release-age` too.
  resolve: (job, { spec }) =>
    withDraftFolder(async (folder) => {
      const flags = ["--json", "--prefer-online", "--ignore-scripts", "--fetch-retries=0"];
      const run = job.confined ? confinedNpmIn : npmIn;
      const packed = await run(job, folder, ["pack", spec, "--pack-destination", folder, ...flags]);
      const [{ version } = {}] = Object.values(parseJson(packed) ?? {}) as Manifest[];
      if (!version) throw new ManagerFailure("It named no version.");
      return version;
    }),
};
