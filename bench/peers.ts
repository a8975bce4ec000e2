import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run, save } from "../test/support/basics.ts";

const PEERS = { supergateway: "4.0.0", "mcp-proxy": "6.11.8", mcporter: "0.12.3", "mcp-remote": "0.18.3" };
const FOLDER = join(ROOT, "node_modules/.cache/peers");

/** The script of a peer's command. The peers are installed from npm on first use. */
export async function peer(name) {
  const manifest = join(FOLDER, "node_modules", name, "package.json");
  const read = () => JSON.parse(readFileSync(manifest, "utf8"));
  if (!existsSync(manifest) || read().version !== PEERS[name]) {
    save(join(FOLDER, "package.json"), { private: true, dependencies: PEERS });
    const { code, stderr } = await run("npm", ["install", "--ignore-scripts", "--no-audit"], { cwd: FOLDER });
    if (code !== 0) throw new Error(stderr);
  }
  const { bin } = read();
  return join(manifest, "..", bin[name] ?? bin);
}
