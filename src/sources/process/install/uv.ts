import { existsSync, globSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { withDraftFolder } from "../../../drafts.ts";
import { namesIn } from "./folders.ts";
import type { Job, Manager } from "./manager.ts";
import { pythonName } from "./request.ts";
import { ManagerFailure } from "./run.ts";

const [BIN, PYTHON] = process.platform === "win32" ? ["Scripts", "python.exe"] : ["bin", "python"];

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

const optionsOf = ({ request }: Job): string[] => [...request.options, "--color", "never", "--no-progress"];

export const uv: Manager = {
  async survey({ request: { packages }, run }) {
    const tools = (await run(["tool", "dir", "--color", "never"])).trim();
    return packages[0].wanted !== "latest" && existsSync(join(tools, packages[0].name)) ? undefined : {};
  },

  async install(job, folder, { versions, tree, refresh }) {
    const { packages, program = "" } = job.request;
    const [main, ...others] = packages;
    const args = ["tool", "install", main.spec, ...others.flatMap(({ spec }) => ["--with", spec]), ...optionsOf(job)];
    // uv's cache would share its files with every other copy, and a server may write to its own.
    const env = { UV_TOOL_DIR: folder, UV_TOOL_BIN_DIR: join(folder, ".bin"), UV_LINK_MODE: "copy" };
    if (refresh || (!versions && main.wanted === "latest")) args.push("--refresh");
    const input = pinned({ ...tree, ...versions });
    try {
      await job.run(input ? [...args, "--constraints", "-"] : args, { env, input });
    } catch (error) {
      if (error instanceof ManagerFailure && /No executables|Failed to install entrypoints/.test(error.message))
        return undefined;
      throw error;
    }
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
      needs: [join(bin, PYTHON), join(bin, found)],
    };
  },

  resolve: (job, { name, spec }, copy) =>
    withDraftFolder(async (folder) => {
      const hasPython = job.request.options.some((option) => /^(-p|--python)$/.test(option));
      const python = copy && !hasPython && existsSync(join(copy.bin, PYTHON)) ? ["--python", dirname(copy.bin)] : [];
      // As with a tool, the settings of a project around the entry's `cwd` do not count.
      const args = ["pip", "compile", "-", "--project", folder, "--no-deps", "--no-header", "--refresh-package", name];
      const lines = await job.run([...args, ...python, ...optionsOf(job)], { input: spec });
      const version = /^[\w.-]+(?:\[.*\])?==(\S+)/m.exec(lines)?.[1];
      if (!version) throw new ManagerFailure("It named no version.");
      return version;
    }),
};
