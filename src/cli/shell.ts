import type { Context } from "../commands/command.ts";
import { runCommand } from "../commands/run.ts";
import type { Terminal } from "../commands/terminal.ts";
import type { Caller } from "../hub/caller.ts";
import type { TokenHolder } from "../hub/session.ts";
import { ELICITATION } from "../protocol/messages.ts";
import { findLocalFile } from "../store/local-file.ts";
import type { Invocation } from "./control-client.ts";
import { type Report, reportOf, reportOfError } from "./report.ts";

const SHELL = "shell";

export const SHELL_HOLDER: TokenHolder = { token: SHELL, sender: SHELL, role: "owner" };

/** Runs a command with the shell as its caller, on this process's hub. */
export function runForShell(
  place: Pick<Context, "hub" | "fleeting" | "publish">,
  { name, args, options, interactive, colour }: Invocation,
  terminal: Terminal,
  signal: AbortSignal,
): Promise<Report> {
  const caller: Caller = {
    label: "the shell",
    isCommand: true,
    session: place.hub.sessions.standing(SHELL_HOLDER),
    sender: SHELL,
    agent: SHELL,
    signal,
    findFile: (path) => findLocalFile(path),
  };
  if (interactive) {
    caller.can = { elicitation: ELICITATION };
    caller.ask = ({ server, params, signal }) => terminal.ask({ server, params }, signal);
  }
  const json = options.json === true;
  return runCommand({ ...place, caller, face: "shell", terminal }, name, args, options).then(
    (output) => reportOf(output, json, colour),
    (error) => reportOfError(error, json),
  );
}
