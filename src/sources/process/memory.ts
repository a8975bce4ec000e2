import { readFile } from "node:fs/promises";
import { pidtree } from "pidtree";

async function proportionalSize(pid: number): Promise<number> {
  const rollup = await readFile(`/proc/${pid}/smaps_rollup`, "utf8").catch(() => "");
  return Number(/^Pss:\s+(\d+) kB/m.exec(rollup)?.[1] ?? 0) * 1024;
}

/**
 * The bytes that these processes and all their descendants hold, as PSS, which counts a shared page once. Undefined
 * with no process, and on any system but Linux.
 */
export async function memoryOf(pids: number[]): Promise<number | undefined> {
  if (process.platform !== "linux") return undefined;
  const trees = await Promise.all(pids.map((pid) => pidtree(pid, { root: true }).catch(() => [])));
  const sizes = await Promise.all(trees.flat().map(proportionalSize));
  return sizes.reduce((sum, size) => sum + size, 0) || undefined;
}
