import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { save } from "../test/support/basics.ts";
import { giveServers } from "./gateways.ts";
import { mapValues } from "./measure.ts";

/** The text of each result that a facade gives OpenClaw's client before a session's first model request. */
async function resultsOf({ url, headers }) {
  const results = {};
  const sent = { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" };
  for (const [method, params] of [
    ["initialize", { protocolVersion: "2025-11-25", capabilities: {} }],
    ["tools/list"],
  ]) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const reply = await fetch(url, { method: "POST", headers: sent, body });
    sent["mcp-session-id"] ??= reply.headers.get("mcp-session-id");
    const { result, error } = await reply.json();
    if (!result) throw new Error(`A facade refused ${method}: ${error?.message}`);
    results[method] = JSON.stringify(result);
  }
  await fetch(url, { method: "DELETE", headers: sent });
  return results;
}

/** Starts a gateway with floor-plugin.js. `imitate` gives it the entries and the answers of another's facades. */
export async function startFloor(gateways, folder) {
  const plugin = join(folder, "floor");
  const file = join(folder, "floor.json");
  save(join(plugin, "package.json"), {
    name: "floor",
    version: "1.0.0",
    type: "module",
    openclaw: { extensions: ["./index.js"] },
  });
  save(join(plugin, "openclaw.plugin.json"), {
    id: "floor",
    activation: { onStartup: true },
    configSchema: { type: "object" },
  });
  copyFileSync(join(import.meta.dirname, "floor-plugin.js"), join(plugin, "index.js"));
  const plugins = { load: { paths: [plugin] }, entries: { floor: { enabled: true } } };
  const gateway = await gateways.builtIn({}, { FLOOR_RESULTS: file }, { plugins });

  async function imitate({ config }) {
    const { servers } = config.mcp;
    const results = {};
    for (const [key, entry] of Object.entries(servers)) results[key] = await resultsOf(entry);
    save(file, results);
    const moved = (entry, key) => ({ ...entry, url: `http://127.0.0.1:${gateway.port}/floor/${key}` });
    await giveServers(gateway, mapValues(servers, moved));
  }
  return { gateway, imitate };
}
