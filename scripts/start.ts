// Serves the user's config, or the example if that has no servers.
import { ConfigLoader } from "../src/config/loader.ts";
import { findPaths } from "../src/config/paths.ts";

const args = process.argv.slice(2);
const paths = findPaths();
const { entries, errors } = await new ConfigLoader(paths).load();
if (entries.length + errors.length === 0 && !args.some((arg) => arg.startsWith("--config"))) {
  console.error(`There are no servers in ${paths.config}, so this serves examples/config.json5.`);
  args.push("--config", "examples/config.json5");
}
const { main } = await import("../dist/cli.js");
process.exitCode = await main(["serve", ...args]);
