import { isBuiltin } from "node:module";

/** As the bundler writes one: a default or a namespace, some names, or neither. */
const IMPORT = /^import (?:(?:\* as )?([\w$]+),? )?(\{[^}]*\} )?(?:from )?"([^"]+)";$/gm;

/**
 * Has the bundle take Node's own modules as they are. An `import` of one runs all its lazy getters: that of `node:http`
 * loads Node's whole fetch client, at about the cost of starting Node itself.
 */
export function builtins() {
  const taken = (statement, whole, names, id) => {
    if (!isBuiltin(id)) return statement;
    const bindings = [whole, names?.replaceAll(" as ", ": ")].filter(Boolean);
    return bindings.map((binding) => `const ${binding} = process.getBuiltinModule("${id}");`).join("");
  };
  return { name: "builtins", renderChunk: (code) => code.replace(IMPORT, taken) };
}
