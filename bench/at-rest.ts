import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../src/limits.ts";
import { LOOPBACK_ONLY, processes, until } from "../test/support/basics.ts";
import { Gateways, together } from "./gateways.ts";
import { against, mapValues, report, summary } from "./measure.ts";
import { pssMiB, withKeepers } from "./memory.ts";
import { CALLS, npxServers } from "./npx-servers.ts";
import { rssMiB, Stage } from "./stage.ts";

const [OURS, THEIRS] = ["Clawspan", "built-in client"];
const CONVERSATIONS = 30;
const QUIET_MS = 20 * 60_000;
const env = { NODE_OPTIONS: `${LOOPBACK_ONLY} --import=${new URL("at-rest-preload.js", import.meta.url)}` };

/** Moves a gateway's clock on. Resolves to the MiB that it has in use after a garbage collection. */
async function skip(gateway, ms) {
  gateway.log = "";
  gateway.child.stdin.write(`${ms}\n`);
  return (await until(() => /In use: (\d+) bytes/.exec(gateway.log)))[1] / 2 ** 20;
}

async function converse(gateway, calls) {
  for (let done = 0; done < CONVERSATIONS; done++) {
    const { results } = await gateway.turn(randomUUID(), ...calls.map(({ name }) => [name]));
    const failed = results.find((result, at) => !result.includes(calls[at].says));
    if (failed) throw new Error(`A call failed: ${failed}`);
  }
}

/** One round, on new gateways. Resolves to what each client holds, in MiB. */
async function measureOnce(clients, wait) {
  await using stage = new Stage();
  const { serversIn, npmrc } = await npxServers(stage.home.folder);
  const calls = Object.entries(CALLS).map(([server, { tool, says }]) => ({ name: `${server}__${tool}`, says }));
  // The gateway with no servers makes as many calls, to a tool of its own.
  const ownCalls = calls.map(() => ({ name: "agents_list", says: "main" }));

  await using gateways = new Gateways({ npmrc });
  const rested = async (starting, steps) => {
    const gateway = await starting;
    await converse(gateway, steps);
    if (wait) await sleep(QUIET_MS);
    else await skip(gateway, QUIET_MS);
    // The hub's next look at its connections, and the time that they take to end.
    await sleep(LIMITS.atWorkMs.every + 5000);
    return gateway;
  };
  const markOf = (client) => join(stage.home.folder, client === OURS ? "ours" : "theirs");
  const start = (client, servers) =>
    client === OURS ? gateways.clawspan(servers, 0, {}, env) : gateways.builtIn(servers, env);
  const [bare, ...others] = await together([
    rested(gateways.builtIn({}, env), ownCalls),
    ...clients.map((client) => rested(start(client, serversIn(markOf(client))), calls)),
  ]);

  // Resident size counts a page in full however many gateways share it, so theirs can be compared.
  const sizeOf = async (gateway) => ({ inUse: await skip(gateway, 0), resident: rssMiB(gateway.child.pid) });
  const empty = await sizeOf(bare);
  await bare.stop();
  const found = [];
  for (const [at, client] of clients.entries()) {
    const [gateway, mark] = [others[at], markOf(client)];
    const { inUse, resident } = await sizeOf(gateway);
    const pids = withKeepers(processes(mark), gateway.child.pid);
    const held = pids.reduce((sum, pid) => sum + pssMiB(pid), 0);
    found.push({ client, count: pids.length, held, own: inUse - empty.inUse, grown: resident - empty.resident });
    // PSS divides a shared page among its users, so the built-in client's many copies of Node would flatter ours.
    await gateway.stop();
    await until(() => processes(mark).length === 0, "the servers to end");
  }
  return found;
}

/** What conversations that have each called two servers still cost, some time later. With `wait`, that time really passes. */
export async function atRest({ rounds = 3, wait }) {
  const samples = [];
  // The built-in client takes most of a round's time and memory, so it is in only one.
  for (let round = 0; round < rounds; round++)
    samples.push(...(await measureOnce(round === 0 ? [THEIRS, OURS] : [OURS], wait)));
  const byClient = Object.groupBy(samples, ({ client }) => client);
  const summaries = (figure) => mapValues(byClient, (own) => summary(own.map(figure)));
  const column = (figure) => (_, client) => summaries(figure)[client].median.toFixed(0);
  const title = `${CONVERSATIONS} conversations and 20 quiet minutes${wait ? "" : ", which were skipped"}, ${rounds} rounds`;
  const totals = summaries(({ held, own }) => held + own);
  report(`The servers' processes, and the gateway's added heap and buffers, after ${title}`, "MiB", totals, {
    ...against(totals),
    processes: column(({ count }) => count),
    "their PSS": column(({ held }) => held),
  });
  const withAllGrowth = summaries(({ held, grown }) => held + grown);
  report("The same with all that the gateway's resident size has grown by", "MiB", withAllGrowth);
  console.log("Targets: 200 MiB, and a twentieth of the built-in client's.");
}
