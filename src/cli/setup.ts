import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { spawn } from "cross-spawn";
import { findPaths } from "../config/paths.ts";
import { codeOf, Fault } from "../errors.ts";
import { readOrCreate } from "../store/secret-file.ts";
import { print, reportOf } from "./report.ts";

/** The built code is one folder below the package's root. */
const PACKAGE_ROOT = dirname(import.meta.dirname);

const STARTER = `// Changes here apply at once. For example:
//   files: { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem", "/srv/docs"] },
//   search: { url: "https://example.com/mcp", apiKey: "\${SEARCH_KEY}" },
{
  servers: {},
}`;

async function run(command: string, args: string[], cwd?: string): Promise<string> {
  const child = spawn(command, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  try {
    const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    if (code === 0) return stdout;
    throw new Fault("rejected", `"${command} ${args.join(" ")}" failed:\n${(stdout + stderr).trim()}`);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Fault("usage", `"${command}" is not on PATH. Install it first: npm install -g ${command}`);
  }
}

/**
 * Installs a packed copy of this very package, wherever it came from. A link would break when an `npx` cache or a
 * checkout goes away, and would have OpenClaw copy all of a checkout on every load.
 */
export async function setup({ config, json = false }: { config?: string; json?: boolean }): Promise<number> {
  const paths = findPaths();
  const folder = mkdtempSync(join(tmpdir(), "clawspan-"));
  try {
    process.stderr.write("Installing the plugin in OpenClaw…\n");
    const packed = await run(
      "npm",
      ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder],
      PACKAGE_ROOT,
    );
    const archive = join(folder, packed.trim().split("\n").at(-1) ?? "");
    await run("openclaw", ["plugins", "install", `npm-pack:${archive}`, "--force", "--accept-capabilities"]);
    await run("openclaw", ["plugins", "enable", "clawspan"]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  readOrCreate(paths.config, STARTER);
  const lines = [
    "Clawspan is installed and enabled in OpenClaw.",
    `Add servers to ${paths.config}; agents have them on their next turn.`,
    'Check on them with "clawspan servers", or /mcp servers in chat.',
  ];
  const notes = config === undefined ? [] : [`The plugin reads ${paths.config}, not the file given with --config.`];
  return print(reportOf({ data: { installed: true, config: paths.config }, text: lines.join("\n"), notes }, json));
}
