import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { bundledFolders, manifestIn } from "./bundled.js";

function notice(folder) {
  const { name, version, license } = manifestIn(folder);
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/** A bundler plugin that ships the licence of every bundled library. */
export function licenses() {
  return {
    name: "licenses",
    generateBundle(_options, bundle) {
      const source = bundledFolders(bundle).map(notice).join("\n\n---\n\n");
      this.emitFile({ type: "asset", fileName: "LICENSES.txt", source });
    },
  };
}
