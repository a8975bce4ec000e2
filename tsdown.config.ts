import { defineConfig } from "tsdown";
import { lazyHttp } from "./scripts/lazy-http.js";
import { licenses } from "./scripts/licenses.js";

export default defineConfig([
  // Libraries are bundled: the package installs with no network, and loads in a fraction of the time.
  {
    entry: { cli: "src/cli/main.ts", plugin: "src/openclaw/plugin.ts" },
    platform: "node",
    target: "node24",
    fixedExtension: false,
    dts: false,
    deps: { neverBundle: [/^openclaw\//], onlyBundle: false },
    plugins: [licenses(), lazyHttp()],
    logLevel: "warn",
  },
  {
    entry: "src/console/main.ts",
    outDir: "dist/console",
    copy: "src/console/style.css",
    platform: "browser",
    target: "es2024",
    minify: true,
    dts: false,
    logLevel: "warn",
  },
]);
