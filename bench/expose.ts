import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { BIN, freePort, scratch } from "../test/support/basics.ts";
import { interleave, report } from "./measure.ts";

const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };

async function bareNode(env) {
  const startedAt = performance.now();
  await once(spawn(process.execPath, ["-e", "0"], { env }), "exit");
  return performance.now() - startedAt;
}

async function firstList(env) {
  const startedAt = performance.now();
  const child = spawn(process.execPath, [BIN, "expose"], { env, cwd: env.HOME, stdio: ["pipe", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  send({ id: 1, method: "initialize", params: HELLO });
  for await (const line of createInterface(child.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id === 1) {
      send({ method: "notifications/initialized" });
      send({ id: 2, method: "tools/list" });
    }
    if (id !== 2) continue;
    const ms = performance.now() - startedAt;
    child.stdin.end();
    await exited;
    if (result?.tools.length === 7) return ms;
  }
  throw new Error("expose did not list its seven tools.");
}

/** From spawn to the answer of `tools/list`, with no gateway running. */
export async function exposeStart({ rounds = 21 }) {
  const HOME = scratch();
  const env = { HOME, OPENCLAW_GATEWAY_URL: `http://127.0.0.1:${await freePort()}`, OPENCLAW_GATEWAY_TOKEN: "unused" };
  let stores = 0;
  const arms = {
    "node -e 0": () => bareNode(env),
    expose: () => firstList(env),
    "expose, empty store": () => firstList({ ...env, CLAWSPAN_HOME: join(HOME, `${++stores}`) }),
  };
  try {
    const results = await interleave(arms, { rounds, warmups: 2 });
    const times = ({ median }) => (median / results["node -e 0"].median).toFixed(1);
    report("From spawn to the tool list", "ms", results, { "times node -e 0": times });
  } finally {
    rmSync(HOME, { recursive: true });
  }
}
