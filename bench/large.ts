import { join } from "node:path";
import { httpCaller, stdioCaller } from "./callers.ts";
import { able, against, interleave, mapValues, report } from "./measure.ts";
import { bridges, relays } from "./relays.ts";
import { ECHO, milliseconds, Stage } from "./stage.ts";

const DIRECT = "no gateway";
const BARE = "a bare pipe";
const PIPE = join(import.meta.dirname, "pipe.js");

/** For a size in bytes: the tool, its arguments, and whether all of it arrived. */
const CARGO = {
  "A text result": (bytes) => ["echo", { bytes }, ({ content }) => content[0].text.length > bytes * 0.95],
  "An image": (bytes) => ["echo", { bytes, shape: "image" }, ({ content }) => content[0].data.length === bytes],
  "Structured rows": (bytes) => [
    "echo1",
    { bytes, shape: "rows" },
    ({ structuredContent }) => structuredContent.rows.length === Math.floor(bytes / 70),
  ],
  "An argument": (bytes) => [
    "echo",
    { upload: "é".padEnd(bytes, " word") },
    ({ content }) => content[0].text === `${bytes}`,
  ],
};

async function compare(entrants, cargo, megabytes, rounds, way = "") {
  const [tool, args, isWhole] = CARGO[cargo](megabytes * 1e6);
  const arms = mapValues(entrants, ({ caller, prefix = "" }) => async () => {
    let result = null;
    const ms = await milliseconds(async () => {
      result = await caller.request("tools/call", { name: prefix + tool, arguments: args });
    });
    if (!isWhole(result)) throw new Error("It was cut.");
    return ms;
  });
  const results = await interleave(await able(arms, (sample) => sample()), { rounds, warmups: 1 });
  const title = `${cargo} of ${megabytes} MB${way}, from request to parsed answer, ${rounds} rounds`;
  // The server and the caller take most of the time, so this is what tells two gateways apart.
  const added = ({ median }) => median - results[DIRECT].median;
  report(title, "ms", results, {
    ...against(results),
    "added ms": (result) => added(result).toFixed(1),
    "× Clawspan's added": (result) => (added(result) / added(results.Clawspan)).toFixed(2),
  });
}

export async function large({ rounds = 9 }) {
  await using stage = new Stage();
  const direct = { [DIRECT]: { caller: await stdioCaller(stage.spawn([ECHO])) } };
  const pipe = stage.home.keep(await httpCaller((await stage.listen((port) => [PIPE, port])).url));
  const all = { ...(await relays(stage, "2025")), [BARE]: { caller: pipe }, ...direct };
  await compare(all, "A text result", 1, rounds);
  // Between two revisions a result changes, and is written again.
  await using other = new Stage();
  const modern = await other.serve({
    s: { command: process.execPath, args: [ECHO], env: { ERA: "2026" }, protocol: "2026-07-28" },
  });
  const across = { caller: other.home.keep(await httpCaller(`${modern.url}/s`, modern)) };
  await compare({ ...all, "Clawspan, from a 2026 server": across }, "A text result", 10, rounds);
  // Past 10 MiB, the SDK in the peers drops its server.
  await compare({ Clawspan: all.Clawspan, ...direct }, "A text result", 50, rounds);
  await compare(all, "An image", 5, rounds);
  await compare(all, "Structured rows", 5, rounds);
  await compare(all, "An argument", 3, rounds);
  const events = new URL("/events", (await stage.listen((port) => [ECHO, port])).url).href;
  const pipeToHttp = await stdioCaller(stage.spawn([PIPE, events]));
  const remote = { ...(await bridges(stage, "/events")), [BARE]: { caller: pipeToHttp }, ...direct };
  await compare(remote, "A text result", 10, rounds, ", from an HTTP server to a stdio caller");
}
