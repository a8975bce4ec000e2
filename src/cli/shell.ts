import type { Hub } from "../hub/hub.ts";
import type { Caller } from "../hub/session.ts";
import { ELICITATION } from "../protocol.ts";
import { runCommand } from "./commands.ts";
import type { Invocation } from "./control-client.ts";
import { type Report, reportOf, reportOfError } from "./report.ts";
import type { Terminal } from "./terminal.ts";

const SHELL = "shell";

/** Runs a command with the shell as its caller, on this process's hub. */
export function runForShell(
  hub: Hub,
  { name, args, options, interactive, colour }: Invocation,
  terminal: Terminal,
  signal: AbortSignal,
  fleeting: boolean,
): Promise<Report> {
  const caller: Caller = {
    session: hub.standingSession({ token: SHELL, sender: SHELL }),
    sender: SHELL,
    agent: SHELL,
    signal,
  };
  if (interactive) {
    caller.can = { elicitation: ELICITATION };
    caller.ask = ({ server, params, signal }) => terminal.ask({ server, params }, signal);
  }
  const json = options.json === true;
  return runCommand({ hub, caller, face: "shell", fleeting, terminal }, name, args, options).then(
    (output) => reportOf(output, json, colour),
    (error) => reportOfError(error, json),
  );
}
