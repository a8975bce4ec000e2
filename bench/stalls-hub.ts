// The hub as the plugin runs it, without the gateway's own work on the thread. It watches its own event loop.
import { readFileSync } from "node:fs";
import { ConfigLoader } from "../src/config/loader.ts";
import { findPaths } from "../src/config/paths.ts";
import { BARE } from "../src/hub/catalog/naming.ts";
import { Hub } from "../src/hub/hub.ts";
import { FACADE } from "../src/openclaw/facades/tool-names.ts";
import { Results } from "../src/openclaw/results/results.ts";
import { Endpoints } from "../src/serve/endpoints.ts";
import { listen } from "../src/serve/listen.ts";

/** The thread's own time on a core, which other processes do not add to. */
function threadMs() {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

let [longest, last] = [0, threadMs()];
function tick() {
  const now = threadMs();
  [longest, last] = [Math.max(longest, now - last), now];
}
setInterval(tick, 1);

const log = { info() {}, warn: console.error };
const hub = await Hub.open(new ConfigLoader(findPaths({})), log);
const results = new Results(hub.config.paths.home, { ...log, config: {} });
const run = { sessionId: "bench", reads: "directly", contextTokens: 200_000 };
const facades = new Endpoints(hub, {
  token: "facade",
  naming: FACADE,
  failsSoftly: true,
  identify(params) {
    params.arguments = results.expand(params.arguments, run.sessionId);
    return {};
  },
  finish: (answer) => results.finish(answer, run),
});
const others = new Endpoints(hub, { token: "serve", naming: BARE, identify: () => ({}) });

const PROBES = {
  /** The longest block since it was last asked for. */
  longest() {
    tick();
    const found = longest;
    longest = 0;
    return found;
  },
  parse(file) {
    const text = readFileSync(file, "utf8");
    const start = threadMs();
    JSON.parse(text);
    return threadMs() - start;
  },
  reload: () => hub.config.reload(),
};

await listen({ host: "127.0.0.1", port: Number(process.argv[2]) }, hub.log, async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const name = pathname.slice(1);
  if (name === "host") await facades.handle("s", request, response);
  else if (name === "any") await others.handle("", request, response);
  else response.end(`${await PROBES[name](searchParams.get("file"))}`);
});
process.once("SIGTERM", () => hub.close().then(() => process.exit()));
