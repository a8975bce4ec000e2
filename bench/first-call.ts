import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../src/limits.ts";
import { processes, until } from "../test/support/basics.ts";
import { Gateways, together } from "./gateways.ts";
import { interleave, quiet, report } from "./measure.ts";
import { CALLS, npxServers, throughNpx } from "./npx-servers.ts";
import { Stage } from "./stage.ts";

const STEP_MS = 1000;
const BUILT_IN = "built-in client";
const AS_WRITTEN = "Clawspan, no early start, through npx as written";

/** A session's first call, from the model's request for it to the model's reading of its result. */
export async function firstCall({ rounds = 3 }) {
  await using stage = new Stage();
  const mark = stage.home.folder;
  const { serversIn, npmrc } = await npxServers(mark);
  const servers = serversIn(mark);
  const names = Object.keys(servers);
  const withoutNpx = { tools: { deny: ["npx-*"] } };
  // Each agent with a habit calls one server. The others call several in turn, and so form none.
  const agents = {
    main: { default: true, ...withoutNpx },
    cold: {},
    ...Object.fromEntries(names.map((name) => [`uses-${name}`, withoutNpx])),
  };
  await using gateways = new Gateways({ npmrc, agents });
  const [theirs, ours] = await together([
    gateways.builtIn(servers),
    gateways.clawspan({ ...servers, ...throughNpx(servers) }),
  ]);

  async function sample(gateway, agent, server, { searches = false, cold = false, stepMs = STEP_MS } = {}) {
    const { tool, says } = CALLS[server.replace("npx-", "")];
    const key = `agent:${agent}:${randomUUID()}`;
    const think = () => sleep(stepMs);
    const marks = [];
    const now = () => marks.push(performance.now());
    let ranBefore = false;
    const look = () => (ranBefore = cold && processes(mark).length > 0);
    const search = searches ? [think, ["tool_search", { query: tool.replaceAll("_", " ") }]] : [];
    await quiet();
    const { results } = await gateway.turn(key, ...search, think, look, now, [`${server}__${tool}`], now);
    if (!results.at(-1).includes(says)) throw new Error(`A call failed: ${results.at(-1)}`);
    if (ranBefore) throw new Error("A server ran before a call that was to start it.");
    await gateway.client.request("sessions.delete", { key });
    // A search may have found the other server too.
    if (gateway === ours && searches) await Promise.all(names.map((name) => ours.say(`/clawspan disconnect ${name}`)));
    await until(() => processes(mark).length === 0, "the session's servers to end");
    return marks[1] - marks[0];
  }

  for (const name of names) {
    for (let turn = 0; turn < LIMITS.habitTurns.least; turn++) await sample(ours, `uses-${name}`, name, { stepMs: 0 });
  }
  await sample(theirs, "main", names[0], { searches: true, stepMs: 0 });
  const ways = {
    [BUILT_IN]: (name) => sample(theirs, "main", name, { searches: true }),
    "Clawspan, after Tool Search": (name) => sample(ours, "main", name, { searches: true }),
    "Clawspan, the agent's usual server": (name) => sample(ours, `uses-${name}`, name),
    "Clawspan, no early start": (name) => sample(ours, "cold", name, { cold: true }),
    [AS_WRITTEN]: (name) => sample(ours, "cold", `npx-${name}`, { cold: true }),
  };
  const arms = Object.entries(ways).flatMap(([way, take]) => names.map((name) => [`${name} ${way}`, () => take(name)]));
  const all = await interleave(Object.fromEntries(arms), { rounds });
  for (const name of names) {
    const results = Object.fromEntries(Object.keys(ways).map((way) => [way, all[`${name} ${way}`]]));
    report(`A session's first call to ${servers[name].args[1]}, ${rounds} rounds`, "ms", results, {
      "× built-in": ({ median }) => (median / results[BUILT_IN].median).toFixed(2),
      "× npx": ({ median }) => (median / results[AS_WRITTEN].median).toFixed(2),
    });
  }
  console.log("Targets: with an early start, 1.5 × built-in. With none, 0.33 × npx.");
}
