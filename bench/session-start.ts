import { randomUUID } from "node:crypto";
import { filesystem, fixture } from "../test/support/basics.ts";
import { startFloor } from "./floor.ts";
import { Gateways, giveServers, together } from "./gateways.ts";
import { difference, interleave, mapValues, quiet, report } from "./measure.ts";
import { npxServers } from "./npx-servers.ts";
import { Stage } from "./stage.ts";

/** Up to so many servers run through npx. The built-in client would take minutes to start more in that way. */
const MOST_THROUGH_NPX = 5;
/** A gateway loads and compiles code during its first turns. */
const WARMUPS = 10;
/** Each of the built-in client's sessions keeps all its servers running. It gets to start so many in all. */
const BUILT_IN_STARTS = 60;
const FLOOR = "floor";

/** The session is not deleted: that slows the gateway's next turn by up to a second and a half, whatever its servers. */
async function sample(gateway) {
  await quiet();
  return (await gateway.turn(randomUUID())).delayMs;
}

/** A session that started early without its tools would be no win. */
function checkLog({ log }) {
  const [failure] = /failed to start server "s\d.*/.exec(log) ?? [];
  if (failure) throw new Error(`OpenClaw ${failure}`);
}

/** It is no part of a sample, since it has Clawspan start the servers that it looks up. */
async function checkTools(gateway, names) {
  const lookups = [names[0], names.at(-1)].map((name) => ["tool_describe", { id: `${name}__read_text_file` }]);
  const { results } = await gateway.turn(randomUUID(), ...lookups);
  const missing = results.find((result) => !result.includes("contents of a file"));
  if (missing) throw new Error(`A session lacked a server's tools: ${missing}`);
  checkLog(gateway);
}

/** The delay that MCP servers add between a new session's first message and its first model request. */
async function measure({ count, hanging, rounds }) {
  await using stage = new Stage();
  const { folder } = stage.home;
  const npx = count <= MOST_THROUGH_NPX ? await npxServers(folder) : undefined;
  const names = Array.from({ length: count - hanging }, (_, index) => `s${index + 1}`);
  const servers = Object.fromEntries(names.map((name) => [name, npx?.serversIn(folder).files ?? filesystem(folder)]));
  if (hanging) servers.hanging = fixture({ hang: true });

  await using gateways = new Gateways({ npmrc: npx?.npmrc });
  const [ours, bare, floor] = await together([
    gateways.clawspan(servers, hanging),
    gateways.builtIn({}),
    startFloor(gateways, folder),
  ]);
  await floor.imitate(ours);
  for (let turn = 0; turn < WARMUPS; turn++)
    await together([ours, bare, floor.gateway].map((gateway) => gateway.turn(randomUUID())));
  const { none, ...cheap } = await interleave(
    { none: () => sample(bare), [FLOOR]: () => sample(floor.gateway), Clawspan: () => sample(ours) },
    { rounds, warmups: 1 },
  );
  for (const gateway of [ours, floor.gateway]) await checkTools(gateway, names);

  const added = { [FLOOR]: difference(cheap[FLOOR], none), Clawspan: difference(cheap.Clawspan, none) };
  const over = difference(cheap.Clawspan, cheap[FLOOR]);
  const title = `First model request of a new session: ${count} × server-filesystem${npx ? " through npx" : ""}, ${hanging} hanging`;
  report(`${title}, ${rounds} rounds`, "ms", { "no servers": none, ...cheap });
  report("The differences, round by round", "ms", {
    "floor less no servers": added[FLOOR],
    "Clawspan less no servers": added.Clawspan,
    "Clawspan less floor": over,
  });
  const share = (base) => `${((100 * over.median) / base.median).toFixed(0)}%`;
  console.log(`Over the floor: ${share(added[FLOOR])} of what it adds, ${share(cheap[FLOOR])} of its whole time.\n`);

  // The built-in client goes last, so that its processes fall on no other sample. It waits half a minute for one that hangs.
  const samples = Math.min(rounds, hanging ? 2 : Math.floor(BUILT_IN_STARTS / count), 5);
  if (samples === 0) return;
  await together([ours.stop(), floor.gateway.stop()]);
  // Left alone, it drops a server whose list takes 1.5 s, as it may while many start.
  await giveServers(
    bare,
    mapValues(servers, (entry) => ({ ...entry, requestTimeoutMs: 60_000 })),
  );
  await checkTools(bare, names);
  const theirs = await interleave(
    { "built-in client": async () => (await sample(bare)) - none.median },
    { rounds: samples },
  );
  checkLog(bare);
  report(`Less the median with no servers, ${samples} rounds`, "ms", theirs);
}

export const firstRequest = ({ servers = 5, rounds = 25 }) => measure({ count: servers, hanging: 0, rounds });

export const firstRequestHanging = ({ servers = 5, rounds = 15 }) => measure({ count: servers, hanging: 1, rounds });
