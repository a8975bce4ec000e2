import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { LIMITS } from "../../limits.ts";
import { settlesWithin } from "../../time.ts";

// A container belongs to its engine, and outlives the `docker run` that started it, whatever signal that is sent.

const ENGINE = /^(docker|podman|nerdctl)$/;
/** The options before a subcommand that are followed by a value. */
const TAKES_VALUE =
  /^(-[Hcln]|--(host|context|config|log-level|tls(cacert|cert|key)|connection|url|namespace|address))$/;

/**
 * It waits for a line, which says that the process has ended. If its input ends first, the hub has died, and the server
 * gets the time that the watchdog gives it.
 */
const SCRIPT = `
label=$1; shift
read -r line || sleep 2
ids=$("$@" ps -q --filter "label=$label")
[ -z "$ids" ] || "$@" kill $ids`;

export interface Container {
  /** The server's arguments, with a label by which its container can be found. */
  args: string[];
  /** Ends the container, if it still runs. */
  end(): Promise<void>;
}

/** If a command starts a container, sees to it that the container ends with the connection, or with the hub. */
export function guardContainer(
  command: string,
  args: string[],
  options: { cwd?: string; env: NodeJS.ProcessEnv },
): Container | undefined {
  if (!ENGINE.test(basename(command)) || process.platform === "win32") return undefined;
  const subcommand = args.findIndex((word, at) => !word.startsWith("-") && !TAKES_VALUE.test(args[at - 1] ?? ""));
  const run = args[subcommand] === "container" ? subcommand + 1 : subcommand;
  if (args[run] !== "run") return undefined;
  const label = `clawspan.connection=${randomUUID()}`;
  const guard = spawn("/bin/sh", ["-c", SCRIPT, "clawspan-container", label, command, ...args.slice(0, subcommand)], {
    ...options,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const exited = new Promise((resolve) => guard.once("exit", resolve).once("error", resolve));
  guard.stdin?.on("error", () => {});
  guard.unref();
  return {
    args: args.toSpliced(run + 1, 0, "--label", label),
    async end() {
      guard.stdin?.end("\n");
      await settlesWithin(exited, 5 * LIMITS.closeStepMs);
    },
  };
}
