import { dirname, join } from "node:path";
import { spawnSync } from "cross-spawn";
import { ConfigFiles } from "../config/files.ts";
import { findPaths, PACKAGE_ROOT } from "../config/paths.ts";
import { codeOf, Fault, messageOf } from "../errors.ts";
import { valueAt } from "../json.ts";
import { readOrCreate } from "../store/secret-file.ts";
import type { Common } from "./definition.ts";
import { print, reportOf } from "./report.ts";

const KEY = ["nodeHost", "mcp", "servers", "clawspan"];
/** The node host's own limit on a call. Its default for an entry is half of that. */
const CALL_MS = 120_000;

/** Through OpenClaw's command, which checks the config, keeps a backup and merges into what the entry has. */
function writeEntry(entry: object): void {
  const args = ["config", "set", KEY.join("."), JSON.stringify(entry), "--strict-json", "--merge"];
  const { status, error, stdout, stderr } = spawnSync("openclaw", args, { encoding: "utf8" });
  if (codeOf(error) === "ENOENT") {
    throw new Fault("usage", '"openclaw" is not on PATH. Install it first: npm install -g openclaw');
  }
  if (status === 0) return;
  throw new Fault("rejected", `"openclaw config set" failed:\n${error ? messageOf(error) : (stdout + stderr).trim()}`);
}

/** Makes the hub one server of this machine's node host, which then publishes every server of the hub. */
export async function setupNode({ config, json = false }: Common): Promise<number> {
  if (/[\\/]_npx[\\/]/.test(PACKAGE_ROOT)) {
    throw new Fault("usage", "The node host would lose a Clawspan that is only in npx's cache. Install it first.");
  }
  const paths = findPaths({ config });
  const existing = valueAt(new ConfigFiles().document(paths.gatewayConfig), ...KEY);
  if (existing !== undefined && valueAt(existing, "env", "CLAWSPAN_HOME") === undefined) {
    throw new Fault("usage", `${paths.gatewayConfig} has an entry ${KEY.join(".")} of its own. Rename it first.`);
  }
  // A service has neither this shell's PATH nor its variables, so every place is spelled out.
  const entry = {
    command: process.execPath,
    args: [join(PACKAGE_ROOT, "bin/clawspan.js"), "serve", "--stdio", ...(config ? ["--config", paths.config] : [])],
    env: {
      CLAWSPAN_HOME: paths.home,
      OPENCLAW_STATE_DIR: dirname(paths.dotenv),
      OPENCLAW_CONFIG_PATH: paths.gatewayConfig,
    },
    requestTimeoutMs: CALL_MS,
  };
  readOrCreate(paths.config, "{\n  servers: {},\n}");
  writeEntry(entry);
  const lines = [
    'The node host now starts Clawspan. Restart it once: "openclaw node restart", or run "openclaw node run" again.',
    `After that, servers that you add to ${paths.config} reach agents with no restart.`,
  ];
  return print(reportOf({ data: { node: true, config: paths.config }, text: lines.join("\n") }, json));
}
