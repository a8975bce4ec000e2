import { existsSync, globSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { expandHome } from "../../../config/paths.ts";
import { withDraftFolder } from "../../../drafts.ts";
import { namesIn } from "./folders.ts";
import type { Job, Manager } from "./manager.ts";
import { pythonName } from "./request.ts";
import { hostsIn, ManagerFailure, type RunOptions } from "./run.ts";

const [BIN, PYTHON] = process.platform === "win32" ? ["Scripts", "python.exe"] : ["bin", "python"];

const NO_PROGRAMS = /No executables|Failed to install entrypoints/;

/** By name, the version of each package in a `site-packages`. */
function versionsIn(site: string): Record<string, string> {
  const found = namesIn(site).map((name) => /^(\w[\w.]*)-(\d[\w.!+]*)\.dist-info$/.exec(name) ?? []);
  return Object.fromEntries(
    found.flatMap(([, name, version]) => (name && version ? [[pythonName(name), version]] : [])),
  );
}

const pinned = (versions: object = {}): string =>
  Object.entries(versions)
    .map(([name, version]) => `${name}==${version}\n`)
    .join("");

const pythonAt = ({ request }: Job): number =>
  request.options.findLastIndex((option) => /^(-p|--python)$/.test(option));

/** Finds the Python that uv would use, or has it fetch one. Neither runs any package's code. */
async function findPython(job: Job): Promise<string> {
  const at = pythonAt(job);
  const wanted = at === -1 ? [] : job.request.options.slice(at + 1, at + 2);
  const find = (): Promise<string> => job.run(["python", "find", "--system", "--no-project", ...wanted]);
  const found = await find().catch(() => job.run(["python", "install", "--no-bin", ...wanted]).then(find));
  return realpathSync(found.trim());
}

/** Runs uv on `folder`. To build a package, or even to read its metadata, may run its code, so any sandbox applies. */
async function uvIn(job: Job, folder: string, args: string[], options: RunOptions) {
  const { request, target, run } = job;
  const plain = ["--color", "never", "--no-progress"];
  if (!job.confined) return { output: await run([...args, ...request.options, ...plain], options) };
  const python = await findPython(job);
  const reads = ["bin", "lib", "include"].map((name) => join(dirname(dirname(python)), name));
  const own = target.env.UV_CONFIG_FILE ?? join(target.env.XDG_CONFIG_HOME ?? expandHome("~/.config"), "uv/uv.toml");
  const settings = existsSync(own) && !request.options.includes("--no-config") ? readFileSync(own, "utf8") : "";
  const given = [
    ...request.options,
    ...Object.entries(target.env).flatMap(([name, value]) => (/^UV_/.test(name) ? value : [])),
  ];
  const confined = {
    write: [folder],
    read: [...reads, ...(settings ? [own] : []), ...request.options.filter(isAbsolute)],
    network: ["pypi.org", "files.pythonhosted.org", ...hostsIn([settings, ...given])],
  };
  const others = pythonAt(job) === -1 ? request.options : request.options.toSpliced(pythonAt(job), 2);
  const env = { ...options.env, ...(settings && { UV_CONFIG_FILE: own }) };
  const words = [...args, ...others, "--python", python, "--no-cache", ...plain];
  return { output: await run(words, { ...options, env, confined }), reads };
}

export const uv: Manager = {
  async survey({ request: { packages }, run, confined }) {
    if (confined) return {};
    const tools = (await run(["tool", "dir", "--color", "never"])).trim();
    return packages[0].wanted !== "latest" && existsSync(join(tools, packages[0].name)) ? undefined : {};
  },

  async install(job, folder, { versions, tree, refresh }) {
    const { packages, program = "" } = job.request;
    const [main, ...others] = packages;
    const args = ["tool", "install", main.spec, ...others.flatMap(({ spec }) => ["--with", spec])];
    // uv's cache would share its files with every other copy, and a server may write to its own.
    const env = { UV_TOOL_DIR: folder, UV_TOOL_BIN_DIR: join(folder, ".bin"), UV_LINK_MODE: "copy" };
    if (refresh || (!versions && main.wanted === "latest")) args.push("--refresh");
    const input = pinned({ ...tree, ...versions });
    const done = await uvIn(job, folder, input ? [...args, "--constraints", "-"] : args, { env, input }).catch(
      (error) => {
        if (!(error instanceof ManagerFailure) || !NO_PROGRAMS.test(error.message)) throw error;
      },
    );
    if (!done) return undefined;
    const environment = join(folder, main.name);
    const [site = ""] = globSync(["lib/*/site-packages", "Lib/site-packages"], { cwd: environment });
    const all = versionsIn(join(environment, site));
    const bin = join(environment, BIN);
    const found = namesIn(bin).find((name) => basename(name, ".exe") === program);
    // uvx says which programs there are.
    if (!found || !all[main.name]) return undefined;
    return {
      versions: Object.fromEntries(packages.flatMap(({ name }) => (all[name] ? [[name, all[name]]] : []))),
      tree: all,
      roots: { [main.name]: join(environment, site) },
      bin,
      reads: done.reads,
      needs: [join(bin, PYTHON), join(bin, found)],
    };
  },

  resolve: (job, { name, spec }, copy) =>
    withDraftFolder(async (folder) => {
      const hasOwn = copy && !job.confined && pythonAt(job) === -1 && existsSync(join(copy.bin, PYTHON));
      const python = hasOwn ? ["--python", dirname(copy.bin)] : [];
      // As with a tool, the settings of a project around the entry's `cwd` do not count.
      const args = ["pip", "compile", "-", "--project", folder, "--no-deps", "--no-header", "--refresh-package", name];
      const { output } = await uvIn(job, folder, [...args, ...python], { input: spec });
      const version = /^[\w.-]+(?:\[.*\])?==(\S+)/m.exec(output)?.[1];
      if (!version) throw new ManagerFailure("It named no version.");
      return version;
    }),
};
