import { COMMAND_ENTRIES, runsOnHub } from "../commands/table.ts";
import { findPaths } from "../config/paths.ts";
import { type CommandLine, plainLine } from "./command-line.ts";
import { versionNotice } from "./control-client.ts";
import { runOnHub } from "./on-hub.ts";
import { print, reportOfError } from "./report.ts";

async function run({ word, args, options }: CommandLine): Promise<number> {
  // It comes first, since an older hub may not know the command. `setup` and `uninstall` end the matter.
  const notice = word === "setup" || word === "uninstall" ? undefined : versionNotice(findPaths(options));
  if (notice) process.stderr.write(`${notice}\n`);
  if (runsOnHub(COMMAND_ENTRIES.get(word))) return runOnHub(word, args, options);
  return (await import("./local-commands.ts")).runLocally(word, args, options);
}

/** Runs a command line, and resolves to its exit code. */
export async function main(argv: string[], name = "clawspan"): Promise<number> {
  const line = plainLine(argv) ?? (await import("./parser.ts")).parse(argv, name);
  if (typeof line === "number") return line;
  try {
    return await run(line);
  } catch (error) {
    return print(reportOfError(error, line.options.json === true && !argv.includes("--stdio")));
  }
}
