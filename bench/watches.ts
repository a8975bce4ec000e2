import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../src/limits.ts";
import { remoteServer } from "../test/fixtures/http-server.js";
import { until } from "../test/support/basics.ts";
import { startTelegram } from "../test/support/telegram.ts";
import { Gateways } from "./gateways.ts";
import { median } from "./measure.ts";
import { Stage } from "./stage.ts";

const [WATCHES, REST_MS] = [1000, 30_000];

/** In ticks of 10 ms. Unlike the finer count for each thread, it keeps the time of the workers that a gateway ends. */
function cpuMs(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11, 13);
  return 10 * (Number(user) + Number(system));
}

/** Of the whole gateway, in each round. */
async function sharesOfCore({ child }, rounds) {
  // What the host does after its turns, and the collection of their garbage, come first.
  await sleep(4 * REST_MS);
  const shares = [];
  while (shares.length < rounds) {
    const before = cpuMs(child.pid);
    await sleep(REST_MS);
    shares.push((100 * (cpuMs(child.pid) - before)) / REST_MS);
  }
  return `${median(shares.toSorted((a, b) => a - b)).toFixed(2)}% of a core (${shares.map((share) => share.toFixed(2)).join(", ")})`;
}

/** People on Telegram have their agent start the watches. Then the same gateway is measured with them, and without. */
export async function watches({ rounds = 5 }) {
  await using stage = new Stage();
  await using gateways = new Gateways();
  const senders = Array.from({ length: WATCHES / LIMITS.watches }, (_, n) => 100 + n);
  const [server, telegram] = [stage.home.keep(await remoteServer()), stage.home.keep(await startTelegram())];
  const gateway = await gateways.onTelegram({ s: { url: server.url } }, telegram, ...senders);
  for (const sender of senders) {
    const steps = Array.from({ length: LIMITS.watches }, (_, n) => [
      "clawspan_watch",
      { server: "s", resource: `item://fixture/${sender}-${n}`, note: "Tell me." },
    ]);
    telegram.send(sender, gateway.model.script(...steps, "Noted.").prompt, -sender);
    await until(() => telegram.messages(-sender).some(({ text }) => text === "Noted."), "a turn", 300_000);
  }
  const subscribed = () => [...server.sessions.values()].reduce((sum, { peer }) => sum + peer.subscribed.size, 0);
  const turns = gateway.model.openings.length;
  const withThem = await sharesOfCore(gateway, rounds);
  if (subscribed() !== WATCHES) throw new Error(`The server has ${subscribed()} subscriptions.`);
  console.log(`With ${WATCHES} subscription watches: ${withThem}. ${gateway.model.openings.length - turns} woke.`);

  // As `clawspan watches stop` does for one.
  using store = new DatabaseSync(join(dirname(gateway.ownFile), "clawspan.db"), { timeout: 10_000 });
  store.exec("DELETE FROM watches");
  await until(() => subscribed() === 0, "the subscriptions to end", 120_000);
  console.log(`With none: ${await sharesOfCore(gateway, rounds)}.`);
}
