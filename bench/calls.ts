import { once } from "node:events";
import { join } from "node:path";
import { stop, until } from "../test/support/basics.ts";
import { mockProvider } from "../test/support/providers.ts";
import { answeringCaller, httpCaller, load } from "./callers.ts";
import { able, against, interleave, mapValues, report } from "./measure.ts";
import { bridges, relays } from "./relays.ts";
import { cpuMs, ECHO, milliseconds, rssMiB, Stage } from "./stage.ts";

const CALLS = 5000;

const echo =
  ({ request }, prefix = "") =>
  async (n) => {
    const { content } = await request("tools/call", { name: `${prefix}echo`, arguments: { text: `call ${n}` } });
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

/** With `baseline`, the folder of another build, that runs as one more entrant. */
export async function relay({ rounds = 5, baseline }) {
  for (const era of ["2025", "2026"]) {
    await using stage = new Stage();
    const arms = mapValues(await relays(stage, era, httpCaller, baseline), ({ pid, caller, prefix }, name) => ({
      pid,
      // In the 2026 era this peer starts a process for each request.
      calls: era === "2026" && name.startsWith("supergateway") ? 64 : prefix ? 1000 : CALLS,
      run: (count) => load(count, echo(caller, prefix)),
    }));
    await compareCost(`HTTP caller of ${era} → stdio server`, arms, rounds);
  }
}

export async function methods({ rounds = 5 }) {
  await using stage = new Stage();
  const { "mcporter serve": _toolsOnly, ...all } = await relays(stage, "2025");
  for (const request of [
    ["tools/list"],
    ["resources/read", { uri: "note://a" }],
    ["prompts/get", { name: "greet" }],
    ["completion/complete", { ref: { type: "ref/prompt", name: "greet" }, argument: { name: "who", value: "A" } }],
  ]) {
    const arms = mapValues(all, ({ pid, caller }) => ({
      pid,
      run: (count) => load(count, () => caller.request(...request)),
    }));
    await compareCost(request[0], arms, rounds);
  }
}

/** What happens in the middle of a call: the server's questions and progress, and the hub's own policy. */
export async function features({ rounds = 5 }) {
  await using stage = new Stage();
  const { "mcporter serve": _toolsOnly, ...all } = await relays(stage, "2025", answeringCaller);
  const hearing = ({ pid, caller }, more, expected) => ({
    pid,
    calls: 1000,
    async run(count) {
      const wanted = caller.heard + count * expected;
      const params = (n) => ({ name: "echo", arguments: { text: "hi", ...more }, _meta: { progressToken: n } });
      await load(count, (n) => caller.request("tools/call", params(n)));
      await until(() => caller.heard >= wanted, `${expected} messages for each call`, 2000);
    },
  });
  for (const { caller } of Object.values(all)) await caller.request("resources/subscribe", { uri: "note://a" });
  for (const [title, more, expected] of [
    ["A call that asks the person", { asks: "elicitation/create" }, 1],
    ["A call that samples", { asks: "sampling/createMessage" }, 1],
    ["A call with five steps of progress", { steps: 5 }, 5],
    ["A call that changes a subscribed resource", { touches: "note://a" }, 1],
  ]) {
    const arms = mapValues(all, (each) => hearing(each, more, expected));
    await compareCost(title, await able(arms, ({ run }) => run(32)), rounds);
  }

  const entry = { command: process.execPath, args: [ECHO] };
  const hub = await stage.serve({ s: entry, asking: { ...entry, approval: "always" } }, { toolMode: "search" });
  const connect = async (path, { token }) => stage.home.keep(await answeringCaller(hub.url + path, { token }));
  const scoped = await connect("/s", await stage.home.json("token", "create", "--tools", "s__echo"));
  const searching = await connect("", hub);
  const params = { name: "call_tool", arguments: { name: "s__echo", arguments: { text: "hi" } } };
  const plain = await connect("/s", hub);
  const asTask = async () => {
    const { task } = await plain.request("tools/call", { name: "echo", arguments: { text: "hi" }, task: {} });
    await plain.request("tasks/result", { taskId: task.taskId });
  };
  const arms = {
    Clawspan: hearing({ ...hub, caller: plain }, {}, 0),
    "as a task": { ...hub, calls: 1000, run: (count) => load(count, asTask) },
    "with an approval": hearing({ ...hub, caller: await connect("/asking", hub) }, {}, 1),
    "with a scoped token": hearing({ ...hub, caller: scoped }, {}, 0),
    "in search mode": {
      ...hub,
      calls: 1000,
      run: (count) => load(count, () => searching.request("tools/call", params)),
    },
  };
  await compareCost("What no peer has", arms, rounds);
}

/** Our figure includes serving the caller, which the SDK's client does not have to do. */
export async function remote({ rounds = 5 }) {
  const provider = await mockProvider({ server: { forgetful: true } });
  const auth = { grant: "client_credentials", clientId: "bench", clientSecret: "sesame" };
  await using stage = new Stage();
  stage.home.keep(provider);
  const { origin } = new URL((await stage.listen((port) => [ECHO, port])).url);
  for (const [kind, entry] of Object.entries({
    "that answers in JSON": { url: `${origin}/mcp` },
    "that answers in events": { url: `${origin}/events` },
    "of the legacy SSE transport": { url: `${origin}/sse` },
    "with sessions and OAuth": { url: provider.url, auth },
  })) {
    const hub = await stage.serve({ s: entry });
    const caller = stage.home.keep(await httpCaller(`${hub.url}/s`, hub));
    const sdk = stage.spawn([join(import.meta.dirname, "sdk-client.js"), JSON.stringify(entry)]);
    const arms = {
      Clawspan: { pid: hub.pid, run: (count) => load(count, echo(caller)) },
      "SDK client": { pid: sdk.pid, run: (count) => sdk.stdin.write(`${count}\n`) && once(sdk.stdout, "data") },
    };
    await compareCost(`Hub → HTTP server ${kind}`, arms, rounds);
    await Promise.all([hub.stop(), stop(sdk)]);
  }
}

export async function stdio({ rounds = 5 }) {
  await using stage = new Stage();
  const arms = mapValues(await bridges(stage, "/mcp"), ({ pid, caller, prefix }) => ({
    pid,
    run: (count) => load(count, echo(caller, prefix)),
  }));
  await compareCost("stdio caller → HTTP server", arms, rounds);
}
