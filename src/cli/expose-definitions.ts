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
    ],
    run: async (_args, options: Common & ExposeOptions) => (await import("./expose.ts")).expose(options),
  },
];
