import { once } from "node:events";
import { join } from "node:path";
import { BIN, save } from "../test/support/basics.ts";
import { httpCaller, load, stdioCaller } from "./callers.ts";
import { against, interleave, report } from "./measure.ts";
import { peer } from "./peers.ts";
import { cpuMs, ECHO, milliseconds, rssMiB, Stage } from "./stage.ts";

const CALLS = 5000;

const echo =
  ({ request }, name = "echo") =>
  async (n) => {
    const { content } = await request("tools/call", { name, arguments: { text: `call ${n}` } });
    if (content[0].text !== `call ${n}`) throw new Error(`Call ${n} got another's answer.`);
  };

/** `arms` maps a name to the process to watch, and to the way to make a number of calls through it. */
async function compareCost(title, arms, rounds) {
  const rates = Object.fromEntries(Object.keys(arms).map((name) => [name, []]));
  const samplers = Object.entries(arms).map(([name, { pid, run, calls = CALLS }]) => [
    name,
    async () => {
      const before = cpuMs(pid);
      rates[name].push((1000 * calls) / (await milliseconds(() => run(calls))));
      return (1000 * (cpuMs(pid) - before)) / calls;
    },
  ]);
  const results = await interleave(Object.fromEntries(samplers), { rounds, warmups: 2 });
  report(`${title}: CPU per call, 32 at once, ${rounds} rounds`, "µs", results, {
    ...against(results),
    "calls/s": (_, name) =>
      rates[name]
        .slice(2)
        .sort((a, b) => a - b)
        [rounds >> 1].toFixed(0),
    "RSS MiB": (_, name) => rssMiB(arms[name].pid).toFixed(0),
  });
}

/** Clawspan and its peers, each between an HTTP caller and the same stdio server. */
async function gateways(stage, era) {
  const env = { ERA: era };
  const [supergateway, proxy, porter] = [await peer("supergateway"), await peer("mcp-proxy"), await peer("mcporter")];
  const entry = { command: process.execPath, args: [ECHO], env };
  const config = save(stage.home.file("mcporter.json"), {
    mcpServers: { s: { ...entry, lifecycle: "keep-alive" } },
    imports: [],
  });
  const command = `${JSON.stringify(process.execPath)} ${JSON.stringify(ECHO)}`;
  const stateful = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"];
  const ours = await stage.serve({ s: entry });
  const all = {
    Clawspan: { ...ours, url: `${ours.url}/s` },
    "supergateway --stateful": await stage.listen(
      (port) => [supergateway, "--stdio", command, "--port", port, ...stateful],
      env,
    ),
  };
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
      tool: "s__echo",
    };
    stage.home.keep({ close: () => stage.run(porter, "--config", config, "daemon", "stop") });
  }
  for (const each of Object.values(all))
    each.caller = stage.home.keep(await httpCaller(each.url, { token: each.token, era }));
  return all;
}

const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

export async function relay({ rounds = 5 }) {
  for (const era of ["2025", "2026"]) {
    await using stage = new Stage();
    const arms = mapValues(await gateways(stage, era), ({ pid, caller, tool }, name) => ({
      pid,
      // In the 2026 era this peer starts a process for each request.
      calls: era === "2026" && name !== "Clawspan" ? 64 : tool ? 1000 : CALLS,
      run: (count) => load(count, echo(caller, tool)),
    }));
    await compareCost(`HTTP caller of ${era} → stdio server`, arms, rounds);
  }
}

export async function methods({ rounds = 5 }) {
  await using stage = new Stage();
  const { "mcporter serve": _toolsOnly, ...all } = await gateways(stage, "2025");
  for (const request of [["tools/list"], ["resources/read", { uri: "note://a" }], ["prompts/get", { name: "greet" }]]) {
    const arms = mapValues(all, ({ pid, caller }) => ({
      pid,
      run: (count) => load(count, () => caller.request(...request)),
    }));
    await compareCost(request[0], arms, rounds);
  }
}

export async function large({ rounds = 5 }) {
  await using stage = new Stage();
  const all = await gateways(stage, "2025");
  const direct = { caller: await stdioCaller(stage.spawn([ECHO])) };
  for (const megabytes of [1, 10, 50]) {
    // Past 10 MiB, the SDK in the peers drops its server.
    const entrants = { ...(megabytes > 10 ? { Clawspan: all.Clawspan } : all), "no gateway": direct };
    const arms = mapValues(
      entrants,
      ({ caller, tool: name = "echo" }) =>
        () =>
          milliseconds(async () => {
            const { content } = await caller.request("tools/call", { name, arguments: { bytes: megabytes * 1e6 } });
            if (content[0].text.length < megabytes * 0.95e6) throw new Error("A result was cut.");
          }),
    );
    const results = await interleave(arms, { rounds, warmups: 1 });
    report(
      `A result of ${megabytes} MB, from request to parsed answer, ${rounds} rounds`,
      "ms",
      results,
      against(results),
    );
  }
}

/** Our figure includes serving the caller, which the SDK's client does not have to do. */
export async function remote({ rounds = 5 }) {
  await using stage = new Stage();
  const { url } = await stage.listen((port) => [ECHO, port]);
  const hub = await stage.serve({ s: { url } });
  const caller = stage.home.keep(await httpCaller(`${hub.url}/s`, hub));
  const sdk = stage.spawn([join(import.meta.dirname, "sdk-client.js"), url]);
  const arms = {
    Clawspan: { pid: hub.pid, run: (count) => load(count, echo(caller)) },
    "SDK client": { pid: sdk.pid, run: (count) => sdk.stdin.write(`${count}\n`) && once(sdk.stdout, "data") },
  };
  await compareCost("Hub → HTTP server", arms, rounds);
}

export async function stdio({ rounds = 5 }) {
  await using stage = new Stage();
  const { url } = await stage.listen((port) => [ECHO, port]);
  stage.home.configure({ s: { url } });
  const arm = async (args, tool) => {
    const child = stage.spawn(args);
    const caller = await stdioCaller(child);
    return { pid: child.pid, run: (count) => load(count, echo(caller, tool)) };
  };
  const arms = {
    Clawspan: await arm([BIN, "serve", "--stdio"], "s__echo"),
    "mcp-remote": await arm([await peer("mcp-remote"), url, "--allow-http", "--transport", "http-only", "--silent"]),
  };
  await compareCost("stdio caller → HTTP server", arms, rounds);
}
