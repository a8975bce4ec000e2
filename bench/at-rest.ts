import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { table } from "../src/commands/format.ts";
import { LIMITS } from "../src/limits.ts";
import { LOOPBACK_ONLY, processes, until } from "../test/support/basics.ts";
import { Gateways, together } from "./gateways.ts";
import { pssMiB, withKeepers } from "./memory.ts";
import { CALLS, npxServers } from "./npx-servers.ts";
import { Stage } from "./stage.ts";

const QUIET_MS = 20 * 60_000;
const env = { NODE_OPTIONS: `${LOOPBACK_ONLY} --import=${new URL("at-rest-preload.js", import.meta.url)}` };

/** Moves a gateway's clock on. Resolves to the MiB that it has in use after a garbage collection. */
async function skip(gateway, ms) {
  gateway.log = "";
  gateway.child.stdin.write(`${ms}\n`);
  return (await until(() => /In use: (\d+) bytes/.exec(gateway.log)))[1] / 2 ** 20;
}

async function converse(gateway, count, calls) {
  for (let done = 0; done < count; done++) {
    const { results } = await gateway.turn(randomUUID(), ...calls.map(({ name }) => [name]));
    const failed = results.find((result, at) => !result.includes(calls[at].says));
    if (failed) throw new Error(`A call failed: ${failed}`);
  }
}

/** What conversations that have each called two servers still cost, some time later. With `wait`, that time really passes. */
export async function atRest({ rounds: conversations = 30, wait }) {
  await using stage = new Stage();
  const { folder } = stage.home;
  const { serversIn, npmrc } = await npxServers(folder);
  const [theirMark, ourMark] = ["theirs", "ours"].map((name) => join(folder, name));
  const calls = Object.entries(CALLS).map(([server, { tool, says }]) => ({ name: `${server}__${tool}`, says }));
  // The gateway with no servers makes as many calls, to a tool of its own.
  const ownCalls = calls.map(() => ({ name: "agents_list", says: "main" }));

  await using gateways = new Gateways({ npmrc });
  const rested = async (starting, steps) => {
    const gateway = await starting;
    await converse(gateway, conversations, steps);
    if (wait) await sleep(QUIET_MS);
    else await skip(gateway, QUIET_MS);
    // The hub's next look at its connections, and the time that they take to end.
    await sleep(LIMITS.atWorkMs.every + 5000);
    return gateway;
  };
  const [bare, theirs, ours] = await together([
    rested(gateways.builtIn({}, env), ownCalls),
    rested(gateways.builtIn(serversIn(theirMark), env), calls),
    rested(gateways.clawspan(serversIn(ourMark), 0, {}, env), calls),
  ]);

  const bareMiB = await skip(bare, 0);
  const measure = async (gateway, mark) => {
    const own = (await skip(gateway, 0)) - bareMiB;
    const pids = withKeepers(processes(mark), gateway.child.pid);
    const held = pids.reduce((sum, pid) => sum + pssMiB(pid), 0);
    return { count: pids.length, held, own, total: held + own, whole: pssMiB(gateway.child.pid) };
  };
  const wholeBare = pssMiB(bare.child.pid);
  await bare.stop();
  const builtIn = await measure(theirs, theirMark);
  // PSS divides a shared page among its users, so the built-in client's many copies of Node would flatter ours.
  await theirs.stop();
  await until(() => processes(theirMark).length === 0, "the built-in client's servers to end");
  const clawspan = await measure(ours, ourMark);

  const row = (name, { count, held, own, total, whole }) => [
    name,
    ...[count, held, own, total, whole].map((value) => value.toFixed(0)),
  ];
  console.log(
    `Memory in MiB after ${conversations} conversations and 20 quiet minutes${wait ? "" : ", which were skipped"}\n`,
  );
  console.log(
    table([
      ["", "processes", "their PSS", "in the gateway", "total", "the whole gateway's PSS"],
      row("no servers", { count: 0, held: 0, own: 0, total: 0, whole: wholeBare }),
      row("built-in client", builtIn),
      row("Clawspan", clawspan),
    ]),
  );
  console.log(
    `\nThe built-in client takes ${(builtIn.total / clawspan.total).toFixed(1)} times as much. Targets: 200 MiB, and 20 times.`,
  );
}
