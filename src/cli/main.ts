import { Command, CommanderError } from "commander";
import { IMPLEMENTATION } from "../version.ts";
import { ACCESS_DEFINITIONS } from "./access/definitions.ts";
import { CONFIG_DEFINITIONS } from "./config-definitions.ts";
import type { Common } from "./definition.ts";
import { DIAGNOSIS_DEFINITIONS } from "./diagnosis/definitions.ts";
import { EXPOSE_DEFINITIONS } from "./expose-definitions.ts";
import { HUB_DEFINITIONS } from "./hub-definitions.ts";
import { print, reportOfError } from "./report.ts";

const DEFINITIONS = [
  ...CONFIG_DEFINITIONS,
  ...HUB_DEFINITIONS,
  ...EXPOSE_DEFINITIONS,
  ...DIAGNOSIS_DEFINITIONS,
  ...ACCESS_DEFINITIONS,
];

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
  for (const { usage, summary, example, options = [], passesOptions = false, run } of DEFINITIONS) {
    const command = program.command(usage).description(summary).allowUnknownOption(passesOptions);
    for (const option of options) command.addOption(option);
    command.addHelpText("after", `\nExample:\n  ${name} ${example}`).action(async () => {
      exitCode = await run(command.args, command.optsWithGlobals<Common>());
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
