import type { Hub } from "../hub/hub.ts";
import { lazy } from "../lazy.ts";

const load = lazy(() => Promise.all([import("../commands/adding/carry-out.ts"), import("./applied.ts")]));

/** Has a hub add the servers that get a yes. The gateway whose agents it then waits for may be another process. */
export function carryOutProposals(hub: Hub): void {
  const { paths } = hub.config;
  hub.proposals.workWith(async (plan, stop) => {
    const [{ carryOut }, { awaitDelivery, describeDelivery }] = await load();
    return carryOut(hub, plan, stop, async (names) => describeDelivery(paths, await awaitDelivery(paths, names)));
  });
}
