import { existsSync } from "node:fs";
import { setCommand } from "../../advice.ts";
import { codeOf, Fault, messageOf } from "../../errors.ts";

/** Words the error of a `spawn`. */
export function cannotStart(
  error: unknown,
  { command, cwd, env }: { command: string; cwd?: string; env: NodeJS.ProcessEnv },
): Fault {
  let reason = messageOf(error);
  if (cwd && !existsSync(cwd)) reason = `its cwd, ${cwd}, does not exist`;
  else if (codeOf(error) === "ENOENT") {
    reason = `the command "${command}" was not found. Install it or give its full path, with any arguments apart: use ${setCommand({ command: "…", args: "…" })}. PATH is ${env.PATH}`;
  }
  return new Fault("unreachable", `it could not start: ${reason}.`);
}
