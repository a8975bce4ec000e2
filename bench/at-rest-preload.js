// A preload for a gateway. For each line of its input, `performance.now` moves on by that many milliseconds. It then
// collects its garbage, and prints the bytes that are still in use.
import { createInterface } from "node:readline";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { isMainThread } from "node:worker_threads";

if (isMainThread && process.argv.includes("gateway")) {
  const now = performance.now.bind(performance);
  let skipped = 0;
  performance.now = () => now() + skipped;
  createInterface({ input: process.stdin }).on("line", (line) => {
    skipped += Number(line);
    // No sooner, since a change of flags has V8 reject its cached code.
    setFlagsFromString("--expose-gc");
    runInNewContext("gc")({ type: "major", flavor: "last-resort" });
    const { used_heap_size, external_memory } = getHeapStatistics();
    process.stdout.write(`In use: ${used_heap_size + external_memory} bytes\n`);
  });
  process.stdin.unref();
}
