import { join } from "node:path";
import { BIN, save } from "../test/support/basics.ts";
import { httpCaller, stdioCaller } from "./callers.ts";
import { peer } from "./peers.ts";
import { ECHO } from "./stage.ts";

/** Clawspan and its peers, each between an HTTP caller and the same stdio server. */
export async function relays(stage, era, connect = httpCaller, baseline = undefined) {
  const env = { ERA: era };
  const [supergateway, proxy, porter] = [await peer("supergateway"), await peer("mcp-proxy"), await peer("mcporter")];
  const entry = { command: process.execPath, args: [ECHO], env };
  const config = save(stage.home.file("mcporter.json"), {
    mcpServers: { s: { ...entry, lifecycle: "keep-alive" } },
    imports: [],
  });
  const command = `${JSON.stringify(process.execPath)} ${JSON.stringify(ECHO)}`;
  const stateful = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"];
  const ours = await stage.serve({ s: era === "2026" ? { ...entry, protocol: "2026-07-28" } : entry });
  const all = {
    Clawspan: { ...ours, url: `${ours.url}/s` },
    "supergateway --stateful": await stage.listen(
      (port) => [supergateway, "--stdio", command, "--port", port, ...stateful],
      env,
    ),
  };
  if (baseline) {
    // It may not know `protocol`.
    const own = save(stage.home.file("baseline.json"), { servers: { s: entry } });
    const state = { CLAWSPAN_HOME: stage.home.file("baseline") };
    const args = [join(baseline, "bin/clawspan.js"), "serve", "--config", own, "--port"];
    const other = await stage.listen((port) => [...args, port], state);
    all["the baseline"] = { ...other, url: `${other.url}/s`, token: ours.token };
  }
  // The others pass too little of the 2026 revision to be called in it.
  if (era === "2025") {
    all["mcp-proxy"] = await stage.listen((port) => [
      proxy,
      "--host",
      "127.0.0.1",
      "--port",
      port,
      "--",
      process.execPath,
      ECHO,
    ]);
    all["mcporter serve"] = {
      ...(await stage.listen((port) => [porter, "--config", config, "serve", "--http", port])),
      prefix: "s__",
    };
    stage.home.keep({ close: () => stage.run(porter, "--config", config, "daemon", "stop") });
  }
  for (const each of Object.values(all))
    each.caller = stage.home.keep(await connect(each.url, { token: each.token, era }));
  return all;
}

/** Clawspan and its peer, each between a stdio caller and the same HTTP server. */
export async function bridges(stage, path) {
  const url = new URL(path, (await stage.listen((port) => [ECHO, port])).url).href;
  const config = save(stage.home.file("bridge.json"), { servers: { s: { url } } });
  const bridge = async (args, prefix) => {
    const child = stage.spawn(args);
    return { pid: child.pid, caller: await stdioCaller(child), prefix };
  };
  return {
    Clawspan: await bridge([BIN, "serve", "--stdio", "--config", config], "s__"),
    "mcp-remote": await bridge([await peer("mcp-remote"), url, "--allow-http", "--transport", "http-only", "--silent"]),
  };
}
