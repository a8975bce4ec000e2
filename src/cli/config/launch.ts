import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import type { Launch } from "../../config/clients/write.ts";
import { EXPOSE_VARIABLES } from "../../config/gateway-expose.ts";
import { expandHome, findPaths, PACKAGE_ROOT } from "../../config/paths.ts";
import { DESKTOP, NETWORK } from "../../sources/process/environment.ts";
import { KEY_VARIABLE } from "../../store/cipher.ts";
import { withConfig } from "../../store/secrets.ts";
import type { Common } from "../common-options.ts";
import { IS_PASSING_COPY } from "./package.ts";

/** These say where the state is. A client does not pass them on by itself. */
export const PLACES = ["OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH", "CLAWSPAN_HOME"];

/** npm puts its own folders on PATH for one run only. On Windows, `clawspan` is a script that needs a shell. */
function isOnPath(): boolean {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));
  return process.platform !== "win32" && folders.some((folder) => existsSync(join(folder, "clawspan")));
}

/** How a client starts this copy of Clawspan, on the same state. */
export function launch(options: Common & { hub?: boolean }, notes: string[]): Launch {
  const config = options.config === undefined ? [] : ["--config", findPaths(options).config];
  const args = [...(options.hub ? ["serve", "--stdio"] : ["expose"]), ...config];
  const set = PLACES.filter((name) => process.env[name]?.trim());
  const env = Object.fromEntries(set.map((name) => [name, resolve(expandHome(`${process.env[name]}`.trim()))]));
  const rest = set.length > 0 ? { env } : {};
  if (isOnPath()) return { command: "clawspan", args, ...rest };
  if (!IS_PASSING_COPY)
    return { command: process.execPath, args: [join(PACKAGE_ROOT, "bin/clawspan.js"), ...args], ...rest };
  notes.push('The entry needs "clawspan" on PATH: install the package with npm install -g.');
  return { command: "clawspan", args, ...rest };
}

/**
 * The names of the variables that such a copy reads: those that its config refers to, and those of OpenClaw, the network
 * and the desktop that are set here.
 */
export async function variablesOf(options: Common & { hub?: boolean }): Promise<string[]> {
  const paths = findPaths(options);
  const gateway = { name: "gateway", file: paths.gatewayConfig, key: "gateway", value: { transport: "openclaw" } };
  const format = () => ({ entries: [gateway], settings: {}, warnings: [] });
  const source = options.hub ? paths : { ...paths, hostConfig: undefined, format };
  // The copy reads the stored values by itself, with the key that they were stored under.
  const lookedUp = await withConfig(source, ({ loader, secrets }) => {
    const stored = [...loader.lookedUp].filter((name) => !loader.unstored(name) && secrets.has(name));
    const key = stored.length > 0 && process.env[KEY_VARIABLE] ? [KEY_VARIABLE] : [];
    return [...loader.lookedUp.difference(new Set(stored)), ...key];
  });
  const passedOn = [...NETWORK, ...(options.hub ? DESKTOP : [])].filter((name) => process.env[name]);
  const names = new Set([...lookedUp, ...(options.hub ? [] : EXPOSE_VARIABLES), ...passedOn]);
  return [...names]
    .filter((name) => !PLACES.includes(name) && (!name.startsWith("OPENCLAW_") || process.env[name]))
    .sort();
}
