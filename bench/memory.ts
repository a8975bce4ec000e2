import { readFileSync } from "node:fs";
import { processes } from "../test/support/basics.ts";

/** PSS counts a page that n processes share as 1/n in each, so the figures can be added up. */
export const pssMiB = (pid) =>
  Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]) / 1024;

const parentOf = (pid) => Number(/^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);

/** Servers, with what runs only for their sake: the built-in client's supervisors, and our watchdog. */
export function withKeepers(servers, gateway) {
  const all = new Set([...servers, ...processes("clawspan-watchdog").filter((pid) => parentOf(pid) === gateway)]);
  for (const pid of all) if (![gateway, 0, 1].includes(parentOf(pid))) all.add(parentOf(pid));
  return [...all];
}
