import { mkdirSync, readFileSync } from "node:fs";
import { pidtree } from "pidtree";
import { memoryOf } from "../src/sources/process/memory.ts";
import { BIN, filesystem, save, until } from "../test/support/basics.ts";
import { needSandbox } from "../test/support/debian.ts";
import { httpCaller } from "./callers.ts";
import { interleave, mapValues, median, quiet, report } from "./measure.ts";
import { cpuMs, milliseconds, Stage } from "./stage.ts";

const sum = (values) => values.reduce((total, each) => total + each, 0);

/** What the sandbox adds to one connection to the real filesystem server: time, CPU time and memory. */
export async function sandbox({ rounds = 15 }) {
  if (process.platform !== "linux") return console.log("Skipped: only Linux reports PSS.");
  needSandbox();
  await using stage = new Stage();
  const folder = stage.home.file("docs");
  mkdirSync(folder);
  const path = save(`${folder}/note.txt`, "hello");
  const hub = await stage.serve({
    plain: filesystem(folder),
    confined: { ...filesystem(folder), sandbox: { write: [folder] } },
  });
  const children = async () => pidtree(hub.pid);
  const own = async () =>
    (await children()).filter((pid) => !readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("clawspan-watchdog"));
  const others = { plain: [], confined: [] };
  const arms = mapValues(others, (samples, name) => async () => {
    await until(async () => (await children()).length === 0, "the last server to end");
    await quiet();
    const caller = await httpCaller(hub.url, hub);
    const before = cpuMs(hub.pid);
    const ms = await milliseconds(async () => {
      const { content } = await caller.request("tools/call", { name: `${name}__read_text_file`, arguments: { path } });
      if (content[0].text !== "hello") throw new Error(`The call failed: ${content[0].text}`);
    });
    const pids = await own();
    const cpu = cpuMs(hub.pid) - before + sum(pids.map(cpuMs));
    const roots = (await pidtree(hub.pid, { advanced: true })).filter(
      ({ pid, ppid }) => ppid === hub.pid && pids.includes(pid),
    );
    samples.push({ cpu, mib: (await memoryOf(roots.map(({ pid }) => pid))) / 2 ** 20, processes: pids.length });
    await fetch(hub.url, { method: "DELETE", headers: caller.headers });
    await caller.close();
    return ms;
  });
  await stage.run(BIN, "tools");
  const times = await interleave(arms, { rounds, warmups: 1 });
  const typical = (name, figure) =>
    median(
      others[name]
        .slice(1)
        .map((each) => each[figure])
        .toSorted((a, b) => a - b),
    );
  const column = (figure, digits) => (_, name) => typical(name, figure).toFixed(digits);
  report(`A session's first call to server-filesystem, ${rounds} rounds`, "ms", times, {
    "CPU ms": column("cpu", 0),
    "PSS MiB": column("mib", 1),
    processes: column("processes", 0),
  });
  const added = (figure) => typical("confined", figure) - typical("plain", figure);
  const ms = times.confined.median - times.plain.median;
  console.log(
    `The sandbox adds ${ms.toFixed(0)} ms, ${added("cpu").toFixed(0)} ms of CPU time and ${added("mib").toFixed(1)} MiB.`,
  );
}
