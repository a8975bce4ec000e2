import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pageModules } from "./console-page.js";

const PACKAGE_FOLDER = /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

export const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/** The folders of the libraries that have code in a bundle. */
export function bundledFolders(bundle) {
  const modules = [...Object.values(bundle).flatMap((chunk) => chunk.moduleIds ?? []), ...pageModules];
  return [...new Set(modules.flatMap((id) => PACKAGE_FOLDER.exec(id) ?? []))].sort();
}
