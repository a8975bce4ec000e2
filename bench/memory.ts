import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { processes } from "../test/support/basics.ts";
import { endSessions, Gateways, referenceServers } from "./gateways.ts";
import { interleave, report } from "./measure.ts";

const SESSIONS = 4;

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

/** The memory of the servers' processes while several sessions have each called the same one. */
export async function memory({ servers: count = 5, rounds = 3 }) {
  if (process.platform !== "linux") return console.log("Skipped: only Linux reports PSS.");
  await using gateways = new Gateways();
  const running = {};
  const arms = {};
  for (const [name, client, options] of [
    ["built-in client", "builtIn"],
    ["Clawspan", "clawspan"],
    ['Clawspan, sharing: "shared"', "clawspan", { sharing: "shared" }],
  ]) {
    const { mark, servers } = referenceServers(count, options);
    const gateway = await gateways[client](servers);
    arms[name] = async () => {
      const sessions = Array.from({ length: SESSIONS }, () => randomUUID());
      for (const session of sessions) {
        const { results } = await gateway.turn(session, ["s1__get-sum", { a: 19, b: 23 }]);
        if (!results[0].includes("is 42")) throw new Error(`The call failed: ${results[0]}`);
      }
      const pids = withKeepers(processes(mark), gateway.child.pid);
      running[name] = pids.length;
      const total = pids.reduce((sum, pid) => sum + pssMiB(pid), 0);
      // A shared connection outlives its sessions.
      if (options) await gateway.clawspan("disconnect", "s1");
      await endSessions(gateway, sessions, mark);
      return total;
    };
  }
  const title = `Server memory (PSS): ${count} servers, ${SESSIONS} sessions that all call one, ${rounds} rounds`;
  report(title, "MiB", await interleave(arms, { rounds }), { processes: (_, name) => `${running[name]}` });
}
