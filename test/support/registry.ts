import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { httpServer, save } from "./basics.ts";

/**
 * A server that keeps `notes.txt` beside its code. `about` tells what it is and where it runs, and `wait` answers once
 * a file is there. It describes `about` by its version.
 */
export const notesServer = (version, tools = []) => `#!/usr/bin/env node
const fs = require("node:fs");
const notes = __dirname + "/notes.txt";
const read = () => (fs.existsSync(notes) ? fs.readFileSync(notes, "utf8") : "");
const { argv, env, ppid } = process;
const about = () => ({ version: "${version}", folder: __dirname, args: argv.slice(2), env, ppid, notes: read() });
const tools = ["about", "note", "wait", ...${JSON.stringify(tools)}].map((name) =>
  ({ name, description: name === "about" ? "${version}" : name, inputSchema: { type: "object" } }));
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const send = (body) => id !== undefined && console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
  if (method === "initialize")
    return send({ result: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" } } });
  if (method === "tools/list") return send({ result: { tools } });
  if (method !== "tools/call") return send({ error: { code: -32601, message: "unknown" } });
  const { text, file } = params.arguments ?? {};
  if (file) fs.writeFileSync(file + ".waiting", "");
  while (file && !fs.existsSync(file)) await new Promise((resolve) => setTimeout(resolve, 20));
  if (text) fs.writeFileSync(notes, read() + text);
  send({ result: { content: [{ type: "text", text: JSON.stringify(about()) }] } });
});
`;

/** An npm registry on loopback, which a home's npm uses from now on. */
export async function npmRegistry(home, { npmrc = home.file(".npmrc"), settings = "", token } = {}) {
  const packages = new Map();
  const tarballs = new Map();
  const registry = home.keep(
    await httpServer(async (request, response) => {
      const path = decodeURIComponent(request.url.slice(1));
      registry.requests.push(path);
      if (token && request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end("{}");
      if (tarballs.has(path)) return response.end(await Promise.resolve(registry.gate).then(() => tarballs.get(path)));
      response.writeHead(packages.has(path) ? 200 : 404, { "content-type": "application/json" });
      response.end(JSON.stringify(packages.get(path) ?? {}));
    }),
  );
  save(npmrc, `registry=${registry.origin}/\nfetch-retries=0\nupdate-notifier=false\naudit=false\n${settings}`);
  // Whatever is meant for another registry ends here too.
  Object.assign(home.env, { HTTPS_PROXY: registry.origin, NO_PROXY: "127.0.0.1" });
  return Object.assign(registry, {
    requests: [],
    /** Tarballs wait for this. */
    gate: undefined,
    downloads: () => registry.requests.filter((path) => tarballs.has(path)).length,
    /** The last one is the latest. */
    publish(name, version, { files = { "main.js": notesServer(version) }, ...more } = {}) {
      const manifest = { name, version, bin: { serve: "main.js" }, ...more };
      const path = `${name}/-/${version}.tgz`;
      const folder = home.file(`published/${path}`);
      for (const [file, content] of Object.entries({ ...files, "package.json": manifest }))
        save(join(folder, "package", file), content);
      execFileSync("tar", ["-czf", "all.tgz", "package"], { cwd: folder });
      const tarball = readFileSync(join(folder, "all.tgz"));
      tarballs.set(path, tarball);
      const dist = { tarball: `${registry.origin}/${path}`, integrity: `sha512-${hash("sha512", tarball, "base64")}` };
      const versions = { ...packages.get(name)?.versions, [version]: { ...manifest, dist } };
      packages.set(name, { name, versions, "dist-tags": { latest: version } });
    },
  });
}
