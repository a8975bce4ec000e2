import { join, relative } from "node:path";

const SRC = join(import.meta.dirname, "../src");

/** A test of whether a module's path in src/ begins with a pattern. */
const source = (pattern) => (id) => new RegExp(`^(${pattern})`).test(relative(SRC, id).replaceAll("\\", "/"));

/**
 * The files of the built package. Each takes what its modules import, unless an earlier one has it. They are few
 * because OpenClaw copies and hashes each at every start, and apart because most commands need only the first two or three.
 */
export const GROUPS = Object.entries({
  base: (id) => id.startsWith("\0builtin:") || source("version|config/paths|cli/(report|control-client|terminal)")(id),
  shell: source("cli/main"),
  hub: source("cli/own-hub|cli/access/token|hub/fields|auth/faults"),
  process: source("sources/stdio|hub/memory"),
  serve: source("cli/(serve|expose|control-server)\\.|serve/http\\."),
  remote: source("sources/(sse|streamable|gateway/wire)|auth/account"),
  oauth: source("auth/|.*/node_modules/jose/"),
  gateway: source("sources/gateway/"),
  site: source("serve/site/"),
  manage: source("cli/(config/|setup|prompts)"),
  diagnose: source("cli/"),
}).map(([name, test], index, all) => ({ name, test, priority: all.length - index }));

/** A bundler plugin that sends each `import()` of a chunk through `loadChunk` of src/chunks.ts. */
export function throughLoader() {
  return {
    name: "through-loader",
    renderChunk(code, { moduleIds }) {
      const routed = code.replaceAll('import("./', 'loadChunk("./');
      const isLoader = moduleIds.some(source("chunks"));
      return routed === code || isLoader ? routed : `import { loadChunk } from "./chunks.js";\n${routed}`;
    },
  };
}
