import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { spawn } from "cross-spawn";
import { findCredentials } from "../../../config/secret-finder.ts";
import type { Secrets } from "../../../config/secrets.ts";
import type { LocalTarget, ServerConfig } from "../../../config/server-config.ts";
import { withDraftFolder } from "../../../drafts.ts";
import { LIMITS } from "../../../limits.ts";
import { confine } from "../confine.ts";
import { environmentFor, NETWORK } from "../environment.ts";
import type { HostGate } from "../host-gate.ts";
import { HAS_GROUPS, ProcessTree } from "../process-tree.ts";
import type { Launch } from "../sandbox/sandbox.ts";
import { cannotStart } from "../start-failure.ts";

export interface RunOptions {
  input?: string;
  env?: Record<string, string>;
  /** The variables that settings files name, which it gets even if they are secret. With `false` it gets no secret at all. */
  keys?: string[] | false;
  /** For a command that may run a package's code: what it needs if its server has a sandbox. `files` go in its home. */
  confined?: { write: string[]; read?: string[]; network: string[]; files?: Record<string, string> };
}

/** Runs the package manager, and resolves to its output. */
export type Run = (args: string[], options?: RunOptions) => Promise<string>;

/** It ran, and failed. The message is its own account of why. */
export class ManagerFailure extends Error {}

const SETTING = /^(npm_config_|uv_|pip_)/i;
/** Where programs and their settings are. Like `SETTING` and `NETWORK`, only the owner can set these. */
const PLACE = /^(PATH|HOME|XDG_\w+)$/;
const NOISE = /^npm (warn|notice)|^npm error( A complete log.*)?$|^\s*$/;

/** An entry's variables, less the keys that only its server needs. */
function variablesFor({ env }: LocalTarget, secrets: Secrets, keys: RunOptions["keys"] = []): Record<string, string> {
  const isNeeded = (name: string): boolean =>
    keys !== false && (SETTING.test(name) || NETWORK.includes(name) || keys.includes(name));
  const isSecret = (name: string, value: string): boolean =>
    name !== "PATH" && (secrets.redact(value) !== value || !findCredentials(name, value).next().done);
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => isNeeded(name) || !isSecret(name, value)));
}

/** For a step outside a server's sandbox. Any other variable may be a stranger's, and CONDA_PREFIX, for one, names a program. */
function ownersOnly(env: Record<string, string>): Record<string, string> {
  const isOwners = (name: string): boolean => SETTING.test(name) || NETWORK.includes(name) || PLACE.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => isOwners(name)));
}

/** All that it starts ends with it, with `signal` or with the hub. */
async function finish({ command, args, cwd, env }: Launch, input: string | undefined, signal: AbortSignal) {
  signal.throwIfAborted();
  const child = spawn(command, args, { cwd, env, detached: HAS_GROUPS, windowsHide: true });
  const tree = child.pid === undefined ? undefined : new ProcessTree(child, child.pid);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const)
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] = (output[name] + text).slice(-LIMITS.configBytes);
    });
  child.stdin.on("error", () => {}).end(input);
  const ended = Promise.withResolvers<number | null>();
  const abort = (): void => ended.reject(signal.reason);
  signal.addEventListener("abort", abort);
  child.once("close", ended.resolve).on("error", (error) => ended.reject(cannotStart(error, { command, cwd, env })));
  try {
    return { code: await ended.promise, ...output };
  } finally {
    signal.removeEventListener("abort", abort);
    await tree?.end();
  }
}

/** Runs `command` with an entry's `cwd` and variables. */
export function runnerFor(
  command: string,
  target: LocalTarget,
  { secrets, confinement }: ServerConfig,
  signal: AbortSignal,
  hosts?: HostGate,
): Run {
  return async (args, { input, env: more, keys, confined } = {}) => {
    const own = variablesFor(target, secrets, keys);
    const { env, advice } = environmentFor({ ...(confinement && !confined ? ownersOnly(own) : own), ...more });
    const launch = { command, args, cwd: target.cwd, env };
    const run = async (actual: Launch, remarks: (failure: string) => string[]): Promise<string> => {
      const { code, stdout, stderr } = await finish(actual, input, signal);
      if (code === 0) return stdout;
      const lines = secrets.redact(stderr).split("\n");
      const cause = lines
        .filter((line) => !NOISE.test(line))
        .join("\n")
        .slice(0, LIMITS.quotedChars);
      throw new ManagerFailure([cause || "It gave no reason.", ...remarks(cause)].join("\n"));
    };
    if (!confinement || !confined) return run(launch, () => (advice ? [advice] : []));
    // Its home, with the manager's cache, is neither the user's nor the server's.
    return withDraftFolder(async (data) => {
      const { write, read = [], network, files = {} } = confined;
      for (const [name, text] of Object.entries(files)) writeFileSync(join(data, name), text, { mode: 0o600 });
      const rules = { ...confinement, data, write, read, network: [...confinement.network, ...network] };
      const sandbox = await confine({ ...launch, cwd: undefined }, rules, hosts);
      return run(sandbox.launch, (failure) => sandbox.explainNetwork(failure)).finally(() => sandbox.close());
    });
  };
}

/** The hosts of some addresses, as `sandbox.network` takes them. */
export function hostsIn(texts: string[]): string[] {
  const urls = texts.flatMap((text) => text.match(/https?:\/\/[^\s"']+/g) ?? []).map((url) => URL.parse(url));
  return urls.flatMap((url) => (url ? `${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}` : []));
}
