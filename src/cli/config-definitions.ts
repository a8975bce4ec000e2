import { Option } from "commander";
import { Fault } from "../errors.ts";
import type { Output } from "./commands.ts";
import type { Common, Definition } from "./definition.ts";
import { print, reportOf } from "./report.ts";

const yes = (what: string): Option => new Option("--yes", `${what} without asking`);
const force = (): Option => new Option("--force", "replace another server of the same name");
const share = (): Option => new Option("--share <server...>", "let all conversations share these adopted servers");

/** An option that is given once for each `name<separator>value`. */
function pairs(flags: string, description: string, separator: string): Option {
  return new Option(flags, description).argParser((text: string, before?: Record<string, string>) => {
    const at = text.indexOf(separator);
    // Commander's own error would quote the text, which may be a secret.
    if (at < 1) throw new Fault("usage", `Expected ${flags}.`);
    return { ...before, [text.slice(0, at).trim()]: text.slice(at + 1).trim() };
  });
}

function printing(work: (args: string[], options: Common) => Promise<Output>): Definition["run"] {
  return async (args, options) => print(reportOf(await work(args, options), options.json === true));
}

/** The commands that install the plugin or write config files. */
export const CONFIG_DEFINITIONS: Definition[] = [
  {
    usage: "setup",
    summary: "install and enable the plugin in OpenClaw, and offer to adopt its servers",
    example: "setup",
    options: [
      yes("adopt"),
      share(),
      new Option("--node", "put the hub behind this machine's node host instead").conflicts("share"),
    ],
    run: async (_args, options: Common & { node?: boolean }) =>
      options.node ? (await import("./setup-node.ts")).setupNode(options) : (await import("./setup.ts")).setup(options),
  },
  {
    usage: "add <server...>",
    summary: "try a server and save it: [name], then a URL, a command line, a JSON snippet, or - for standard input",
    example: "add files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs",
    passesOptions: true,
    options: [
      pairs("--env <NAME=value>", "a variable for a command; may be repeated", "="),
      pairs("--header <Name:value>", "a header for a URL; may be repeated", ":"),
      new Option("--no-probe", "save it without trying it"),
      force(),
    ],
    run: printing(async (args, options) => (await import("./config/add.ts")).add(args, options)),
  },
  {
    usage: "remove <server>",
    summary: "take a server out of the config",
    example: "remove files",
    run: printing(async ([name = ""], options) => (await import("./config/remove.ts")).remove(name, options)),
  },
  {
    usage: "adopt [servers...]",
    summary: "take over the servers in OpenClaw's mcp.servers",
    example: "adopt --share docs",
    options: [yes("adopt"), share()],
    run: printing(async (args, options) => (await import("./config/adopt.ts")).adopt(args, options)),
  },
  {
    usage: "eject [servers...]",
    summary: "hand adopted servers back to OpenClaw",
    example: "eject",
    options: [yes("hand them back")],
    run: printing(async (args, options) => (await import("./config/eject.ts")).eject(args, options)),
  },
  {
    usage: "import <file-or-client>",
    summary: "copy the servers of another client, or of openclaw-mcp-bridge",
    example: "import claude-desktop",
    options: [yes("import"), new Option("--from <client>", "the client whose file this is"), force()],
    run: printing(async ([source = ""], options) =>
      (await import("./config/import.ts")).importServers(source, options),
    ),
  },
  {
    usage: "export <client>",
    summary: "give OpenClaw's tools to claude-code, codex, kiro, cursor or vscode",
    example: "export claude-code",
    options: [
      new Option("--print", "show the entry, and write nothing"),
      new Option("--hub", "offer your configured servers instead").conflicts("url"),
      new Option("--url <url>", "connect to a Clawspan that is running at this address"),
      new Option("--token-env <NAME>", "with --url, the variable that holds the token (default: CLAWSPAN_TOKEN)"),
      new Option("--name <name>", "the entry's name (default: openclaw, or clawspan with --hub or --url)"),
      new Option("--project", "write the client's file in the current folder").conflicts("file"),
      new Option("--file <file>", "write this file"),
      new Option("--force", "replace another server of the same name, or drop settings of an earlier export"),
    ],
    run: printing(async ([client = ""], options) => (await import("./config/export.ts")).exportEntry(client, options)),
  },
];
