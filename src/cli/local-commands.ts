import type { Output } from "../commands/command.ts";
import type { LocalCommandName } from "../commands/table.ts";
import { findPaths } from "../config/paths.ts";
import type { Common } from "./common-options.ts";
import type { ExposeOptions } from "./expose.ts";
import { print, reportOf } from "./report.ts";
import type { ServeOptions } from "./serve.ts";
import type { TokenOptions } from "./token.ts";

/** Resolves to the exit code. Each takes the options that the table gives its command. */
type ShellCommand = (args: string[], options: never) => Promise<number>;

function printing<Options extends Common>(work: (args: string[], options: Options) => Promise<Output>): ShellCommand {
  return async (args, options: Options) => print(reportOf(await work(args, options), options.json === true));
}

/** The commands that serve, install the plugin or write files. Each loads when it is run. */
const LOCAL_COMMANDS: Record<LocalCommandName, ShellCommand> = {
  setup: async (_args, options: Common & { node?: boolean }) =>
    options.node ? (await import("./setup-node.ts")).setupNode(options) : (await import("./setup.ts")).setup(options),
  add: printing(async (args, options) => (await import("./config/add.ts")).add(args, options)),
  adopt: printing(async (args, options) => (await import("./config/adopt.ts")).adopt(args, options)),
  eject: printing(async (args, options) => (await import("./config/eject.ts")).eject(args, options)),
  uninstall: printing(async (_args, options) => (await import("./uninstall.ts")).uninstall(options)),
  import: printing(async ([source = ""], options) =>
    (await import("./config/import.ts")).importServers(source, options),
  ),
  export: printing(async ([client = ""], options) => (await import("./config/export.ts")).exportEntry(client, options)),
  serve: async (_args, options: Common & ServeOptions) =>
    (await import("./serve.ts")).serve(findPaths(options), options),
  expose: async (_args, options: Common & ExposeOptions & { trust?: boolean }) =>
    options.trust ? (await import("./expose-trust.ts")).trust(options) : (await import("./expose.ts")).expose(options),
  token: async (args, options: Common & TokenOptions) => (await import("./token.ts")).token(args, options),
};

export function runLocally(word: string, args: string[], options: Common): Promise<number> {
  return LOCAL_COMMANDS[word as LocalCommandName](args, options as never);
}
