import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";

/** One process of this machine. */
export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  name: string;
  /** Its time on a core, with that of the children that it has seen end. */
  cpuMs: number;
}

/** Linux's `ps` counts whole seconds, which is too coarse. */
const HAS_PROC = process.platform === "linux";
const TICK_MS = 10;

async function fromProc(pid: number): Promise<ProcessRow | undefined> {
  const stat = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "");
  // The name may hold spaces and brackets.
  const [, name, rest = ""] = /^\d+ \((.*)\) ([^Z].*)$/s.exec(stat) ?? [];
  const fields = rest.split(" ").map(Number);
  const [, parent = 0, group = 0] = fields;
  return name ? { pid, parent, group, name, cpuMs: fields.slice(11, 15).reduce((a, b) => a + b) * TICK_MS } : undefined;
}

/** Its time is in minutes and seconds on macOS, and has hours before those elsewhere. */
export function parsePs(output: string): ProcessRow[] {
  return output
    .matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +([\d:.]+) +(.*?) *$/gm)
    .map(([, pid, parent, group, time = "", name = ""]) => ({
      ...{ pid: Number(pid), parent: Number(parent), group: Number(group), name },
      cpuMs: Math.round(time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0) * 1000),
    }))
    .toArray();
}

async function fromPs(): Promise<ProcessRow[]> {
  const columns = ["pid", "ppid", "pgid", "state", "time", "ucomm"].flatMap((column) => ["-o", `${column}=`]);
  return parsePs((await promisify(execFile)("/bin/ps", ["-A", "-S", ...columns], { timeout: 5000 })).stdout);
}

/** The ids of all processes. On Linux that is one read of a folder. */
export async function processIds(): Promise<number[]> {
  return HAS_PROC ? (await readdir("/proc")).map(Number).filter(Boolean) : (await fromPs()).map(({ pid }) => pid);
}

/** All living processes. It reads one at a time, which leaves the thread and its pool free. It rejects on Windows. */
export async function processTable(): Promise<ProcessRow[]> {
  if (!HAS_PROC) return fromPs();
  return (await Array.fromAsync(await processIds(), fromProc)).filter((row) => row !== undefined);
}

/** Returns the way to find a process with its descendants, which include those of its group that have lost their parent. */
export function treesIn(table: ProcessRow[]): (root: number) => ProcessRow[] {
  const byParent = Map.groupBy(table, ({ parent }) => parent);
  const byGroup = Map.groupBy(table, ({ group }) => group);
  return (root) => {
    const found = new Set(byGroup.get(root));
    for (const { pid } of found) for (const child of byParent.get(pid) ?? []) found.add(child);
    return [...found];
  };
}
