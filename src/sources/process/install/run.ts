import { existsSync } from "node:fs";
import { spawn } from "cross-spawn";
import { findCredentials } from "../../../config/secret-finder.ts";
import type { Secrets } from "../../../config/secrets.ts";
import type { LocalTarget } from "../../../config/server-config.ts";
import { codeOf, Fault, messageOf } from "../../../errors.ts";
import { LIMITS } from "../../../limits.ts";
import { environmentFor, NETWORK } from "../environment.ts";
import { HAS_GROUPS, ProcessTree } from "../process-tree.ts";

export interface RunOptions {
  cwd?: string;
  input?: string;
  env?: Record<string, string>;
  /** The variables that settings files name, which it gets even if they are secret. With `false` it gets no secret at all. */
  keys?: string[] | false;
}

/** Runs the package manager, and resolves to its output. */
export type Run = (args: string[], options?: RunOptions) => Promise<string>;

/** It ran, and failed. The message is its own account of why. */
export class ManagerFailure extends Error {}

const SETTING = /^(npm_config_|uv_|pip_)/i;
const NOISE = /^npm (warn|notice)|^npm error( A complete log.*)?$|^\s*$/;

/** An entry's variables, less the keys that only its server needs. */
function variablesFor({ env }: LocalTarget, secrets: Secrets, keys: RunOptions["keys"] = []): Record<string, string> {
  const isNeeded = (name: string): boolean =>
    keys !== false && (SETTING.test(name) || NETWORK.includes(name) || keys.includes(name));
  const isSecret = (name: string, value: string): boolean =>
    name !== "PATH" && (secrets.redact(value) !== value || !findCredentials(name, value).next().done);
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => isNeeded(name) || !isSecret(name, value)));
}

/** Runs `command` where an entry's own would run. All that it starts ends with it, with `signal` or with the hub. */
export function runnerFor(command: string, target: LocalTarget, secrets: Secrets, signal: AbortSignal): Run {
  return async (args, { cwd = target.cwd, input, env: more, keys } = {}) => {
    signal.throwIfAborted();
    const { env, advice = "" } = environmentFor({ ...variablesFor(target, secrets, keys), ...more });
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
    child.once("close", ended.resolve).on("error", (error) => {
      let reason = messageOf(error);
      if (cwd && !existsSync(cwd)) reason = `its cwd, ${cwd}, does not exist`;
      else if (codeOf(error) === "ENOENT")
        reason = `the command "${command}" was not found. Install it, or give the full path of "${target.command}". PATH is ${env.PATH}`;
      ended.reject(new Fault("unreachable", `it could not start: ${reason}.`));
    });
    try {
      if ((await ended.promise) === 0) return output.stdout;
    } finally {
      signal.removeEventListener("abort", abort);
      await tree?.end();
    }
    const lines = secrets.redact(output.stderr).split("\n");
    const cause = lines.filter((line) => !NOISE.test(line)).join("\n");
    throw new ManagerFailure(`${cause.slice(0, LIMITS.quotedChars)}\n${advice}`.trim() || "It gave no reason.");
  };
}
