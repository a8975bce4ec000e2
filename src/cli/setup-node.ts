import { dirname, join } from "node:path";
import { HostSection } from "../config/host-file.ts";
import { STARTER } from "../config/own-file.ts";
import { findPaths, PACKAGE_ROOT } from "../config/paths.ts";
import { Fault } from "../errors.ts";
import { membersOf, valueAt } from "../json.ts";
import { readOrCreate } from "../store/secret-file.ts";
import type { Common } from "./common-options.ts";
import { IS_PASSING_COPY } from "./config/package.ts";
import { print, reportOf } from "./report.ts";

export const NODE_ENTRY = ["mcp", "servers", "clawspan"];
/** The node host's own limit on a call. Its default for an entry is half of that. */
const CALL_MS = 120_000;

/** Makes the hub one server of this machine's node host, which then publishes every server of the hub. */
export function setupNode({ config, json = false }: Common): number {
  if (IS_PASSING_COPY) {
    throw new Fault("usage", 'This copy of Clawspan is temporary. Install it with "npm install -g", and run that one.');
  }
  const paths = findPaths({ config });
  const host = new HostSection(paths.gatewayConfig, "nodeHost");
  const { file } = host.document;
  const existing = valueAt(host.config, "nodeHost", ...NODE_ENTRY);
  if (existing !== undefined && valueAt(existing, "env", "CLAWSPAN_HOME") === undefined) {
    throw new Fault("usage", `${file} has an entry nodeHost.${NODE_ENTRY.join(".")} of its own. Rename it first.`);
  }
  const written = host.written(...NODE_ENTRY);
  const before = membersOf(written);
  // A service has neither this shell's PATH nor its variables, so every place is spelled out.
  const entry = {
    requestTimeoutMs: CALL_MS,
    ...before,
    command: process.execPath,
    args: [join(PACKAGE_ROOT, "bin/clawspan.js"), "serve", "--stdio", ...(config ? ["--config", paths.config] : [])],
    env: {
      ...membersOf(before.env),
      CLAWSPAN_HOME: paths.home,
      OPENCLAW_STATE_DIR: dirname(paths.dotenv),
      OPENCLAW_CONFIG_PATH: paths.gatewayConfig,
    },
  };
  readOrCreate(paths.config, STARTER);
  const paste = host.readOnly ? { nodeHost: { mcp: { servers: { clawspan: entry } } } } : undefined;
  if (!paste) {
    host.set(NODE_ENTRY, entry);
    host.document.save();
  }
  const lines = [
    paste
      ? `${file} is read-only. Merge this into its source:\n${JSON.stringify(paste, null, 2)}`
      : `The node host starts Clawspan from now on: the entry is in ${file}.`,
    'Restart it once: "openclaw node restart", or run "openclaw node run" again.',
    `After that, servers that you add with "clawspan add", or in ${paths.config}, reach agents with no restart.`,
  ];
  const data = { installed: !paste, config: paths.config, paste };
  return print(reportOf({ data, text: lines.join("\n"), failed: host.readOnly }, json));
}
