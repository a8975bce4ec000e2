import { Command, CommanderError } from "commander";
import { toOption } from "../commands/option-parser.ts";
import { COMMAND_ENTRIES } from "../commands/table.ts";
import { IMPLEMENTATION } from "../version.ts";
import type { CommandLine } from "./command-line.ts";
import type { Common } from "./common-options.ts";
import { print, reportOfError } from "./report.ts";

/** Gives an exit code instead, once it has printed help or what is wrong with the line. */
export function parse(argv: string[], name: string): CommandLine | number {
  let line: CommandLine | undefined;
  const program = new Command(name)
    .description("Every MCP server for your OpenClaw agents. OpenClaw's tools for every MCP client.")
    .version(IMPLEMENTATION.version)
    .option("--config <file>", "use this config file alone")
    .option("--json", "print JSON")
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  for (const [word, entry] of COMMAND_ENTRIES) {
    const { usage, summary, example, options = [], passesOptions = false, checksArguments = false, hidden } = entry;
    if (hidden) continue;
    const command = program.command(`${word} ${usage}`.trim()).description(summary).allowUnknownOption(passesOptions);
    command.allowExcessArguments(checksArguments);
    for (const option of options) command.addOption(toOption(option));
    command.addHelpText("after", `\nExample:\n  ${name} ${word} ${example}`.trimEnd()).action(() => {
      line = { word, args: command.args, options: command.optsWithGlobals<Common>() };
    });
  }

  try {
    program.parse(argv, { from: "user" });
    return line ?? 2;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    return print(reportOfError(error, program.opts<Common>().json === true));
  }
}
