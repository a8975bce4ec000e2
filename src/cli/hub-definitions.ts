import { InvalidArgumentError, Option } from "commander";
import { findPaths } from "../config/paths.ts";
import type { CommandName } from "./commands.ts";
import { runOnRunningHub } from "./control-client.ts";
import { type Common, type Definition, listenerOptions, parsePort } from "./definition.ts";
import { print, type Report } from "./report.ts";
import type { ServeOptions } from "./serve.ts";
import { canPrompt, OwnTerminal } from "./terminal.ts";

const DEFAULT_PORT = 7411;

/** A command that goes through a running hub, or else runs one of its own. Its `options` arrive as JSON. */
export function onHub(usage: string, summary: string, example: string, options?: Option[]): Definition {
  const run: Definition["run"] = async (args, { config, ...given }) => {
    const paths = findPaths({ config });
    const name = usage.split(" ")[0] as CommandName;
    const colour = process.stdout.isTTY === true && process.stdout.hasColors();
    const invocation = { name, args, options: given, interactive: canPrompt(), colour };
    const terminal = new OwnTerminal();
    const finish = (report: Report): number => {
      terminal.close();
      return print(report);
    };
    try {
      const report = await runOnRunningHub(paths, invocation, terminal);
      return report
        ? finish(report)
        : await (await import("./own-hub.ts")).runOnOwnHub(paths, invocation, terminal, finish);
    } finally {
      terminal.close();
    }
  };
  return { usage, summary, example, options, run };
}

function senderOption(): Option {
  return new Option("--as <sender>", "whose account, where each sender has their own, as in telegram:1234");
}

function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a number from 1 up.");
}

export const HUB_DEFINITIONS: Definition[] = [
  {
    usage: "serve",
    summary: "serve every configured server as one MCP server",
    example: "serve --port 7411",
    options: [
      new Option("--port <number>", "the port; 0 picks a free one").argParser(parsePort).default(DEFAULT_PORT),
      ...listenerOptions(),
      new Option("--stdio", "serve one client over standard input and output"),
    ],
    run: async (_args, options: Common & ServeOptions) =>
      (await import("./serve.ts")).serve(findPaths(options), options),
  },
  onHub("servers", "show each server's state, and how it is reached", "servers"),
  onHub("tools [server]", "list tools, from the stored catalog", "tools files"),
  onHub("search <words...>", "find the eight tools that best fit some words", "search create an issue"),
  onHub(
    "call <server__tool> [arguments...]",
    "call a tool, with JSON or key=value arguments",
    "call files__read_text_file path=/srv/a.md",
  ),
  onHub(
    "prompt <server> [name] [arguments...]",
    "list a server's prompts, or print one, filled in",
    "prompt issues triage label=bug",
  ),
  onHub("connect <server>", "start a server now, and read its catalog afresh", "connect files"),
  onHub("disconnect <server>", "end a server's connections until its next call", "disconnect files"),
  onHub("auth <server>", "sign in to a server", "auth issues --no-browser", [
    new Option("--no-browser", "only print the address to open"),
    new Option("--device", "sign in with a code on another device, where the provider offers that"),
    senderOption(),
  ]),
  onHub("logout <server>", "sign out of a server, and revoke its token", "logout issues", [senderOption()]),
  onHub("logs [server]", "show what servers have logged, and their failures", "logs files --lines 20", [
    new Option("-n, --lines <number>", "how many of the latest entries (default: 100)").argParser(parseCount),
  ]),
  onHub(
    "approvals [action] [server] [tool]",
    'list the tools that are always allowed, or with "revoke", ask again',
    "approvals revoke issues delete_issue",
  ),
];
