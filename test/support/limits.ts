import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "./basics.ts";

export const LIMITS_PRELOAD = `--import=${new URL("./limits-preload.js", import.meta.url)}`;

/**
 * After each of these times a hub goes on without a catalog, as it should for a user. On a busy machine a test would
 * then see a list that lacks a server, so its hub waits until the catalog is there.
 */
export const PATIENT = {
  discoveryWaitMs: 25_000,
  partialListWaitMs: 25_000,
  freshCatalogWaitMs: 25_000,
  otherListsMs: 25_000,
};

let file = null;

/** The variable that tells the preload what to change, and in which file of the build. */
export function limitsVariable(limits) {
  file ??= globSync(join(ROOT, "dist/*.js")).find((each) => /export\{[^}]*\bLIMITS\b/.test(readFileSync(each, "utf8")));
  if (!file) throw new Error("No file in dist/ exports LIMITS. Run npm run build.");
  return { TEST_LIMITS: JSON.stringify({ bin: join(ROOT, "bin/clawspan.js"), file: pathToFileURL(file), limits }) };
}
