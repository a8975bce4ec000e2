import { defineConfig } from "tsdown";
import { licenses } from "./scripts/licenses.js";

// Libraries are bundled: the package installs with no network, and loads in a fraction of the time.
export default defineConfig({
  entry: { cli: "src/cli/main.ts", plugin: "src/openclaw/plugin.ts" },
  platform: "node",
  target: "node24",
  fixedExtension: false,
  dts: false,
  deps: { neverBundle: [/^openclaw\//], onlyBundle: false },
  plugins: [licenses()],
  logLevel: "warn",
});
