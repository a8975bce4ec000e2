import { Option } from "commander";
import { type Common, type Definition, listenerOptions, parsePort } from "./definition.ts";
import type { ExposeOptions } from "./expose.ts";

export const EXPOSE_DEFINITIONS: Definition[] = [
  {
    usage: "expose",
    summary: "serve OpenClaw's own tools as an MCP server, over standard input and output",
    example: "expose --port 7413",
    options: [
      new Option("--port <number>", "serve over HTTP on this port; 0 picks a free one").argParser(parsePort),
      ...listenerOptions(),
      new Option("--trust", "accept the openclaw-mcp.json in this folder as it is now, and exit"),
    ],
    run: async (_args, options: Common & ExposeOptions & { trust?: boolean }) =>
      options.trust
        ? (await import("./expose-trust.ts")).trust(options)
        : (await import("./expose.ts")).expose(options),
  },
];
