import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../src/limits.ts";
import { remoteServer } from "../test/fixtures/http-server.js";
import { until } from "../test/support/basics.ts";
import { startTelegram } from "../test/support/telegram.ts";
import { Gateways } from "./gateways.ts";
import { Stage } from "./stage.ts";

const WATCHES = 1000;
/** The host has work of its own once a minute. */
const REST_MS = 60_000;

/** In ticks of 10 ms. For a process, it includes the workers that have ended. */
function cpuMs(place) {
  const [user, system] = readFileSync(`/proc/${place}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11, 13);
  return 10 * (Number(user) + Number(system));
}

/** Of the gateway's main thread, on which the hub does all its work, and of the whole gateway, in each round. */
async function sharesOfCore({ child: { pid } }, rounds) {
  // What the host does after its turns, and the collection of their garbage, come first.
  await sleep(REST_MS);
  const places = { "main thread": `${pid}/task/${pid}`, "whole gateway": pid };
  const readings = [Object.values(places).map(cpuMs)];
  while (readings.length <= rounds) readings.push(await sleep(REST_MS).then(() => Object.values(places).map(cpuMs)));
  const sharesAt = (at) => readings.slice(1).map((each, round) => (100 * (each[at] - readings[round][at])) / REST_MS);
  const told = (name, at) =>
    `${name} ${sharesAt(at)
      .map((share) => `${share.toFixed(2)}%`)
      .join(", ")}`;
  return Object.keys(places).map(told).join("; ");
}

/** People on Telegram have their agent start the watches. Then the same gateway is measured with them, and without. */
export async function watches({ rounds = 3 }) {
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
