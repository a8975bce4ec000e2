import { until } from "../test/support/basics.ts";
import { Gateways } from "./gateways.ts";
import { interleave, report } from "./measure.ts";

const PHASES = {
  "load and register": /plugin\.clawspan .*loadAndRegisterMs=([\d.]+)/,
  "start the hub": /plugin-services\.clawspan\.clawspan ([\d.]+)ms/,
};

/** What OpenClaw's own start-up trace puts down to the plugin. */
export async function load({ rounds = 5 }) {
  await using gateways = new Gateways();
  const gateway = await gateways.clawspan({});
  const logs = [];
  while (logs.length < rounds) {
    await gateway.stop();
    await gateway.start({ env: { OPENCLAW_GATEWAY_STARTUP_TRACE: "1" } });
    logs.push(await until(() => PHASES["start the hub"].test(gateway.log) && gateway.log));
  }
  const arms = Object.entries(PHASES).map(([name, pattern]) => {
    const unread = [...logs];
    return [name, () => Number(pattern.exec(unread.pop())[1])];
  });
  report(
    `The plugin at the gateway's start, ${rounds} rounds`,
    "ms",
    await interleave(Object.fromEntries(arms), { rounds }),
  );
}
