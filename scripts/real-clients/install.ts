import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "../../test/support/basics.ts";
import { CLIENTS } from "./clients.ts";

export const CACHE = process.env.CLAWSPAN_CLIENTS ?? join(ROOT, ".clients");

/** Installs packages from npm in `CACHE`. */
export function install(packages) {
  const options = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", "--prefix", CACHE, "--save-exact", ...options, ...packages], { stdio: "inherit" });
  // Claude Code's install script links its program into place. No other package's script is needed.
  if (packages.includes(CLIENTS["claude-code"].npm)) {
    execFileSync(process.execPath, [join(CACHE, "node_modules/@anthropic-ai/claude-code/install.cjs")], {
      stdio: "inherit",
    });
  }
}
