import { once } from "node:events";
import { join } from "node:path";
import { processes, ROOT, until } from "../test/support/basics.ts";
import { httpCaller, stdioCaller } from "./callers.ts";
import { interleave, mapValues, quiet, report } from "./measure.ts";
import { CALLS, npxServers, throughNpx } from "./npx-servers.ts";
import { milliseconds, Stage } from "./stage.ts";

/** An MCP client's first call to a server that is not running. Unlike `first-call`, it has none of OpenClaw's time in it. */
export async function coldStart({ rounds = 9 }) {
  await using stage = new Stage();
  const mark = stage.home.file("servers");
  const { serversIn, npmrc } = await npxServers(stage.home.folder);
  const servers = mapValues(serversIn(mark), (entry) => ({ ...entry, env: { npm_config_userconfig: npmrc } }));
  const hub = await stage.serve({ ...servers, ...throughNpx(servers) });
  for (const [name, { tool, says }] of Object.entries(CALLS)) {
    const arms = mapValues(
      { "installed once": name, "through npx as written": `npx-${name}` },
      (server) => async () => {
        const caller = await httpCaller(hub.url, hub);
        await caller.request("tools/list", {});
        await until(() => processes(mark).length === 0, "the last server to end");
        await quiet();
        const ms = await milliseconds(async () => {
          const { content } = await caller.request("tools/call", { name: `${server}__${tool}`, arguments: {} });
          if (!content[0].text.includes(says)) throw new Error(`The call failed: ${content[0].text}`);
        });
        await fetch(hub.url, { method: "DELETE", headers: caller.headers });
        await caller.close();
        return ms;
      },
    );
    // What no client can go below: the same program, with a compile cache, and no hub.
    const alone = async () => {
      const program = join(ROOT, "node_modules", servers[name].args[1], "dist/index.js");
      await quiet();
      const start = performance.now();
      const child = stage.spawn([program, mark], { NODE_OPTIONS: "", NODE_COMPILE_CACHE: stage.home.file("compiled") });
      await (await stdioCaller(child)).request("tools/call", { name: tool, arguments: {} });
      const ms = performance.now() - start;
      // A signal would end it before it has written its compile cache.
      child.stdin.end();
      await once(child, "exit");
      return ms;
    };
    const results = await interleave({ ...arms, "the server alone": alone }, { rounds, warmups: 1 });
    report(`A session's first call to ${servers[name].args[1]}, ${rounds} rounds`, "ms", results, {
      "× npx": ({ median }) => (median / results["through npx as written"].median).toFixed(2),
    });
  }
}
