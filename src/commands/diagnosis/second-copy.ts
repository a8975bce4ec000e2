import { setCommand } from "../../advice.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import type { Connection } from "../../hub/pool/connection.ts";

/** Whether two conversations would each start a process. */
export const runsCopies = ({ config }: Server): boolean =>
  config.target.transport === "stdio" && config.sharing !== "shared";

/** Starts one more process beside `first`, and has both list their tools. Resolves to what went wrong, with the cure. */
async function trySecond(hub: Hub, first: Connection): Promise<string | undefined> {
  const { server } = first;
  const second = hub.pool.another(server);
  let lead = "A second copy does not work beside the first";
  try {
    await second.hold(async () => {
      await second.refresh();
      lead = "The first copy stops working when a second starts";
      await first.refresh();
    });
    return undefined;
  } catch (error) {
    const words = `${lead}: ${server.health.problemOf(error)}`;
    const cure = `If it allows only one, use ${setCommand({ sharing: "shared" }, server.name)}.`;
    return words.includes(cure) ? words : `${words}\n${cure}`;
  } finally {
    await second.close();
    // One copy works, and nobody should be kept from it.
    server.health.forgetFailures();
  }
}

/** Finds out whether a server can run twice, unless it is `known` not to, and records that. Resolves to why it cannot. */
export async function checkSecondCopy(hub: Hub, first: Connection, known?: string): Promise<string | undefined> {
  const problem = known ?? (await trySecond(hub, first));
  if (!first.server.retired) first.server.copies.note(problem === undefined);
  return problem;
}
