const ID = "\0lazy-http.cjs";

/**
 * A bundler plugin. To import `node:http` runs all of its getters, and those for WebSocket load Node's own copy of
 * undici, which nothing here uses. As a CommonJS module it is read member by member.
 */
export function lazyHttp() {
  return {
    name: "lazy-http",
    resolveId: { order: "pre", handler: (source) => (source === "node:http" ? ID : null) },
    load: (id) => (id === ID ? 'module.exports = process.getBuiltinModule("node:http");' : null),
  };
}
