import { readFileSync } from "node:fs";
import { Rolldown } from "tsdown";

const ID = "virtual:console-page";

/** What the page was built from. The bundle itself has only its text. */
export const pageModules = [];

/** A bundler plugin. It builds the console for browsers, and hands it to the server as text. */
export function consolePage() {
  return {
    name: "console-page",
    resolveId: (source) => (source === ID ? `\0${ID}` : null),
    async load(id) {
      if (id !== `\0${ID}`) return null;
      const options = { input: "src/console/main.tsx", platform: "browser", write: false, output: { minify: true } };
      const [{ code, moduleIds }] = (await Rolldown.build(options)).output;
      pageModules.push(...moduleIds);
      const style = readFileSync("src/console/style.css", "utf8");
      return `export const SCRIPT = ${JSON.stringify(code)}, STYLE = ${JSON.stringify(style)};`;
    },
  };
}
