import { Option } from "commander";
import type { Common, Definition } from "../definition.ts";
import { onHub } from "../hub-definitions.ts";
import type { TokenOptions } from "./token.ts";

const append = (value: string, earlier: string[] = []): string[] => [...earlier, ...value.split(",")];

export const ACCESS_DEFINITIONS: Definition[] = [
  onHub("console", "print a single-use link that signs a browser in to the console", "console"),
  {
    usage: "token <create|list|revoke> [id]",
    summary: "manage scoped tokens for MCP clients, and signed-in browsers",
    example: "token create --tools 'web_*' --expires 30d",
    options: [
      new Option("--tools <patterns>", "what it may use, as in 'files__read_*,web_*'").argParser(append),
      new Option("--expires <time>", "as in 12h or 30d, or never (default: 90d)"),
      new Option("--session-key <key>", "the one OpenClaw session that its calls to the gateway run in"),
      new Option("--name <text>", "a label for the list"),
    ],
    run: async (args, options: Common & TokenOptions) => (await import("./token.ts")).token(args, options),
  },
];
