import { Command, CommanderError } from "commander";
import { toOption } from "../commands/option-parser.ts";
import { COMMAND_ENTRIES, type LocalCommandName } from "../commands/table.ts";
import { findPaths } from "../config/paths.ts";
import { IMPLEMENTATION } from "../version.ts";
import type { Common } from "./common-options.ts";
import { versionNotice } from "./control-client.ts";
import { LOCAL_COMMANDS } from "./local-commands.ts";
import { runOnHub } from "./on-hub.ts";
import { print, reportOfError } from "./report.ts";

/** Runs a command line, and resolves to its exit code. */
export async function main(argv: string[], name = "clawspan"): Promise<number> {
  let exitCode = 0;
  const program = new Command(name)
    .description("Every MCP server for your OpenClaw agents. OpenClaw's tools for every MCP client.")
    .version(IMPLEMENTATION.version)
    .option("--config <file>", "use this config file alone")
    .option("--json", "print JSON")
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  for (const [
    word,
    { usage, summary, example, options = [], passesOptions = false, checksArguments = false, load, local, hidden },
  ] of COMMAND_ENTRIES) {
    if (hidden) continue;
    const command = program.command(`${word} ${usage}`.trim()).description(summary).allowUnknownOption(passesOptions);
    command.allowExcessArguments(checksArguments);
    for (const option of options) command.addOption(toOption(option));
    command.addHelpText("after", `\nExample:\n  ${name} ${word} ${example}`.trimEnd()).action(async () => {
      const given = command.optsWithGlobals<Common>();
      // It comes first, since an older hub may not know the command. `setup` and `uninstall` end the matter.
      const notice = word === "setup" || word === "uninstall" ? undefined : versionNotice(findPaths(given));
      if (notice) process.stderr.write(`${notice}\n`);
      exitCode = await (load && !local
        ? runOnHub(word, command.args, given)
        : LOCAL_COMMANDS[word as LocalCommandName](command.args, given as never));
    });
  }

  try {
    await program.parseAsync(argv, { from: "user" });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    return print(reportOfError(error, program.opts<Common>().json === true && !argv.includes("--stdio")));
  }
}
