import { hash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { defineConfig } from "tsdown";
import { builtins } from "./scripts/builtins.js";
import { GROUPS } from "./scripts/chunks.js";
import { consolePage } from "./scripts/console-page.js";
import { licenses } from "./scripts/licenses.js";
import { sandboxRuntime } from "./scripts/sandbox-runtime.js";
import { sbom } from "./scripts/sbom.js";

const inputs = [...globSync("src/**/*.*").sort(), "package-lock.json"].map((file) => readFileSync(file));

// Libraries are bundled: the package installs with no network, and loads in a fraction of the time.
export default defineConfig({
  entry: { cli: "src/cli/main.ts", plugin: "src/openclaw/plugin.ts" },
  platform: "node",
  target: "node26",
  fixedExtension: false,
  dts: false,
  define: { BUILD: JSON.stringify(hash("sha256", Buffer.concat(inputs))) },
  hash: false,
  deps: { neverBundle: [/^openclaw\//], onlyBundle: false },
  inputOptions: { preserveEntrySignatures: "allow-extension" },
  outputOptions: { codeSplitting: { groups: GROUPS } },
  // Names stay, for stack traces. One character beyond ASCII would double the memory that a file's text takes.
  minify: { mangle: false, codegen: { asciiOnly: true } },
  logLevel: "warn",
  plugins: [licenses(), sbom(), builtins(), consolePage(), sandboxRuntime()],
});
