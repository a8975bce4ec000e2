import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { run, save } from "../test/support/basics.ts";
import { mapValues } from "./measure.ts";

const PACKAGES = {
  files: "@modelcontextprotocol/server-filesystem",
  memory: "@modelcontextprotocol/server-memory",
};

/** A call to each, and what its result holds. */
export const CALLS = {
  files: { tool: "list_allowed_directories", says: "Allowed directories" },
  memory: { tool: "read_graph", says: "entities" },
};

/**
 * The two servers as their READMEs give them. npx runs each once, to fill a cache in `folder`, and is offline from then on.
 * `serversIn` gives their entries for a folder, which is on each command line, as the mark by which to find their processes.
 */
export async function npxServers(folder) {
  const cache = join(folder, "cache");
  const registry = (await run("npm", ["config", "get", "registry"])).stdout.trim();
  const npmrc = save(
    join(folder, "npmrc"),
    `cache=${cache}\nregistry=${registry}\noffline=true\nupdate-notifier=false\n`,
  );
  for (const spec of Object.values(PACKAGES)) {
    const { code, stderr } = await run("npx", ["--cache", cache, "-y", spec, folder], { cwd: folder });
    if (code !== 0) throw new Error(stderr);
  }
  const serversIn = (cwd) => {
    mkdirSync(cwd, { recursive: true });
    return mapValues(PACKAGES, (spec) => ({ command: "npx", args: ["-y", spec, cwd], cwd }));
  };
  return { serversIn, npmrc };
}

/** The same entries as `npx-<name>`. Behind `env`, Clawspan does not know them for npx, and runs them as written. */
export const throughNpx = (servers) =>
  Object.fromEntries(
    Object.entries(servers).map(([name, entry]) => [
      `npx-${name}`,
      { ...entry, command: "env", args: ["npx", ...entry.args] },
    ]),
  );
