import type { Definition } from "./definition.ts";

/** The commands that install the plugin or write config files. */
export const CONFIG_DEFINITIONS: Definition[] = [
  {
    usage: "setup",
    summary: "install and enable the plugin in OpenClaw",
    example: "setup",
    run: async (_args, options) => (await import("./setup.ts")).setup(options),
  },
];
