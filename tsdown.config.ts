import { defineConfig } from "tsdown";
import { builtins } from "./scripts/builtins.js";
import { consolePage } from "./scripts/console-page.js";
import { licenses } from "./scripts/licenses.js";

// Libraries are bundled: the package installs with no network, and loads in a fraction of the time.
const forNode = {
  platform: "node",
  target: "node24",
  fixedExtension: false,
  dts: false,
  deps: { neverBundle: [/^openclaw\//], onlyBundle: false },
  logLevel: "warn",
};

const bridgeApart = {
  name: "bridge-apart",
  resolveId: (source: string) => (source === "./bridge.ts" ? { id: "./bridge.js", external: true } : null),
};

export default defineConfig([
  {
    ...forNode,
    entry: { cli: "src/cli/main.ts", plugin: "src/openclaw/plugin.ts" },
    plugins: [licenses(), builtins(), consolePage(), bridgeApart],
  },
  // The gateway's hub outlives the copy of the plugin that started it, whose files OpenClaw removes on a reload. So it
  // is one file, and has nothing left to read. What it imports on use is still evaluated only then.
  {
    ...forNode,
    entry: "src/openclaw/bridge.ts",
    outputOptions: { codeSplitting: false },
    // The gateway reads all of it at each start. Names stay, for stack traces.
    minify: { mangle: false },
    plugins: [builtins(), consolePage()],
  },
]);
