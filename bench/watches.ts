// The hub runs in this process, as it does in a gateway's. Waking is OpenClaw's work, so a wake-up is only counted.
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ConfigLoader } from "../src/config/loader.ts";
import { BARE } from "../src/hub/catalog/naming.ts";
import { Hub } from "../src/hub/hub.ts";
import { View } from "../src/hub/view.ts";
import { LIMITS } from "../src/limits.ts";
import { fixture } from "../test/support/basics.ts";
import { milliseconds, Stage } from "./stage.ts";

const [WATCHES, REST_MS] = [1000, 30_000];

async function shareOfCore() {
  // Garbage of the set-up is collected first.
  await sleep(REST_MS / 2);
  const before = process.cpuUsage();
  await sleep(REST_MS);
  const { user, system } = process.cpuUsage(before);
  return `${((user + system) / 10 / REST_MS).toFixed(2)}%`;
}

export async function watches() {
  await using stage = new Stage();
  const { config, dotenv } = stage.home.configure({ s: { ...fixture({}, stage.home.mark), sharing: "shared" } });
  const loader = new ConfigLoader({ home: dirname(config), config, dotenv, gatewayConfig: dotenv });
  const hub = stage.home.keep(await Hub.open(loader, { info() {}, warn: console.error }));
  let woken = 0;
  hub.watches.serve({ wake: async () => woken++, allows: () => true });
  hub.stayCurrent("gateway");
  const idle = await shareOfCore();

  const view = new View(hub, BARE, "s");
  const session = hub.sessions.open({ token: "facade" });
  const ms = await milliseconds(async () => {
    for (let n = 0; n < WATCHES; n++) {
      const sender = `sender ${Math.floor(n / LIMITS.watches)}`;
      const caller = { session, sender, conversation: sender, origin: () => ({ sender }) };
      const request = { method: "resources/read", params: { uri: `item://fixture/${n}` } };
      await hub.watches.start(await view.route(request, caller), { note: "Tell me." });
    }
  });
  const subscribed = hub.watches.all.filter(({ subscribes }) => subscribes).length;
  console.log(`${subscribed} subscription watches, started one after another in ${ms.toFixed(0)} ms`);
  console.log(`CPU over ${REST_MS / 1000} s: ${await shareOfCore()} of a core, and ${idle} with none. ${woken} woke.`);
}
