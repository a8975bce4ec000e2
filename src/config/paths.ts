import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

export interface Paths {
  /** Clawspan's state folder. */
  home: string;
  /** The file given with `--config`, or our own. */
  config: string;
  /** OpenClaw's config. Absent when `--config` names the only source. */
  hostConfig?: string;
  /** OpenClaw's `.env`. */
  dotenv: string;
  /** OpenClaw's config again, with `--config` too: it says where this machine's gateway listens. */
  gatewayConfig: string;
  /** The file that `config` stands in for, while entries are tried before they are saved. */
  draftOf?: string;
}

/** The built code is one folder below the package's root. */
export const PACKAGE_ROOT = dirname(import.meta.dirname);

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

export function findPaths(options: { config?: string; hostState?: string } = {}): Paths {
  const setting = (name: string): string | undefined => {
    const value = process.env[name]?.trim();
    return value ? resolve(expandHome(value)) : undefined;
  };
  const hostState =
    options.hostState ?? setting("OPENCLAW_STATE_DIR") ?? join(setting("OPENCLAW_HOME") ?? homedir(), ".openclaw");
  const home = setting("CLAWSPAN_HOME") ?? join(hostState, "clawspan");
  const dotenv = join(hostState, ".env");
  const hostConfig = setting("OPENCLAW_CONFIG_PATH") ?? join(hostState, "openclaw.json");
  const common = { home, dotenv, gatewayConfig: hostConfig };
  if (options.config !== undefined) return { ...common, config: resolve(expandHome(options.config)) };
  return { ...common, config: join(home, "config.json"), hostConfig };
}

/** A server's own folder, which outlives its updates. */
export function dataFolderOf(paths: Pick<Paths, "home">, name: string): string {
  // A name may hold any character, and must stay one folder.
  return join(
    paths.home,
    "servers",
    encodeURIComponent(name).replace(/^\.|\*/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`),
    "data",
  );
}

/** Where a gateway listens when nothing says otherwise. */
export const GATEWAY_PORT = 18_789;

/** Whether OpenClaw has been told never to write its config. */
export function hostIsReadOnly(): boolean {
  return process.env.OPENCLAW_CONFIG_READONLY === "1" || process.env.OPENCLAW_NIX_MODE === "1";
}

/** The path on the gateway's port under which the plugin serves its pages. */
export const SITE_PATH = "/clawspan";

/** The path on the gateway's port under which the plugin serves its facades. */
export const FACADE_PATH = "/clawspan/facade/";

/** Whether a URL in OpenClaw's `mcp.servers` is one that the plugin wrote. */
export function isFacadeUrl(url: unknown): boolean {
  const parsed = typeof url === "string" ? URL.parse(url) : null;
  return parsed?.hostname === "127.0.0.1" && parsed.pathname.startsWith(FACADE_PATH);
}
