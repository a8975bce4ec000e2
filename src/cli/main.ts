import { Command, CommanderError, InvalidArgumentError } from "commander";
import { findPaths } from "../config/paths.ts";
import { IMPLEMENTATION } from "../version.ts";
import type { CommandName } from "./commands.ts";
import { runOnRunningHub } from "./control-client.ts";
import { print, reportOfError } from "./report.ts";
import type { ServeOptions } from "./serve.ts";

// Each command imports what it needs when it runs, so one that goes through a running hub never loads the SDK.

interface Common {
  config?: string;
  json?: boolean;
}

const DEFAULT_PORT = 7411;

const HUB_COMMANDS: [usage: string, summary: string, example: string][] = [
  ["servers", "show each server's state, and how it is reached", "servers"],
  ["tools [server]", "list tools, from the stored catalog", "tools files"],
  [
    "call <server__tool> [arguments...]",
    "call a tool, with JSON or key=value arguments",
    "call files__read_text_file path=/srv/a.md",
  ],
  ["connect <server>", "start a server now, and read its catalog afresh", "connect files"],
  ["disconnect <server>", "end a server's connections until its next call", "disconnect files"],
];

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("Expected a number from 0 to 65535.");
  return Number(text);
}

async function onHub(command: Command): Promise<number> {
  const { config, json = false } = command.optsWithGlobals<Common>();
  const paths = findPaths({ config });
  const invocation = { name: command.name() as CommandName, args: command.args, json };
  const report = await runOnRunningHub(paths, invocation);
  return report ? print(report) : (await import("./own-hub.ts")).runOnOwnHub(paths, invocation);
}

/** Runs a command line, and resolves to its exit code. */
export async function main(argv: string[], name = "clawspan"): Promise<number> {
  let exitCode = 0;
  const program = new Command(name)
    .description("Every MCP server for your OpenClaw agents.")
    .version(IMPLEMENTATION.version)
    .option("--config <file>", "use this config file alone")
    .option("--json", "print JSON")
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  const add = (
    usage: string,
    summary: string,
    example: string,
    run: (command: Command) => Promise<number>,
  ): Command => {
    const command = program
      .command(usage)
      .description(summary)
      .addHelpText("after", `\nExample:\n  ${name} ${example}`);
    return command.action(async () => {
      exitCode = await run(command);
    });
  };

  add("setup", "install and enable the plugin in OpenClaw", "setup", async (command) =>
    (await import("./setup.ts")).setup(command.optsWithGlobals<Common>()),
  );
  add("serve", "serve every configured server as one MCP server", "serve --port 7411", async (command) => {
    const options = command.optsWithGlobals<Common & ServeOptions>();
    return (await import("./serve.ts")).serve(findPaths(options), options);
  })
    .option("--port <number>", "the port; 0 picks a free one", port, DEFAULT_PORT)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--allow-host <name...>", "other names under which the server is reached")
    .option("--no-auth", "require no token (on loopback only)")
    .option("--stdio", "serve one client over standard input and output");
  for (const [usage, summary, example] of HUB_COMMANDS) add(usage, summary, example, onHub);

  try {
    await program.parseAsync(argv, { from: "user" });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    return print(reportOfError(error, program.opts<Common>().json === true && !argv.includes("--stdio")));
  }
}
