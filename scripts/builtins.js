import { isBuiltin } from "node:module";

const PREFIX = "\0builtin:";

/**
 * Has the bundle take Node's own modules as they are. An `import` of one runs all its lazy getters: that of `node:http`
 * loads Node's whole fetch client, at about the cost of starting Node itself.
 */
export function builtins() {
  return {
    name: "builtins",
    resolveId: { order: "pre", handler: (id) => (isBuiltin(id) && id !== "node:module" ? `${PREFIX}${id}.cjs` : null) },
    load(id) {
      if (!id.startsWith(PREFIX)) return undefined;
      return `module.exports = process.getBuiltinModule(${JSON.stringify(id.slice(PREFIX.length, -".cjs".length))});`;
    },
  };
}
