import { randomUUID } from "node:crypto";
import { fixture } from "../test/support/basics.ts";
import { bareFacade } from "./floor.ts";
import { Gateways, referenceServers } from "./gateways.ts";
import { interleave, quiet, report } from "./measure.ts";

/** The delay that MCP servers add between a new session's first message and its first model request. */
async function measure({ count, hanging, rounds, warmups }) {
  await using facade = await bareFacade();
  await using gateways = new Gateways();
  const answering = Object.keys(referenceServers(count - hanging).servers);
  // No session is deleted: that slows the gateway's next turn by up to a second and a half, whatever its servers.
  const arm = (gateway, { names = answering, samples = Infinity } = {}) => {
    let left = samples + warmups;
    return async () => {
      if (left-- <= 0) return undefined;
      await quiet();
      const session = randomUUID();
      // A session that started early without its tools would be no win.
      const lookups = names.map((name) => ["tool_describe", { id: `${name}__get-sum` }]);
      const { delayMs, results } = await gateway.turn(session, ...lookups.slice(0, 1), ...lookups.slice(1).slice(-1));
      const missing = results.find((result) => !result.includes("sum of two numbers"));
      if (missing) throw new Error(`A session lacked a server's tools: ${missing}`);
      return delayMs;
    };
  };
  const configured = () => {
    const { mark, servers } = referenceServers(count - hanging);
    return { mark, servers: { ...servers, ...(hanging && { hanging: fixture({ hang: true }) }) } };
  };
  const [theirs, ours] = [configured(), configured()];
  const bare = Object.fromEntries(Object.keys(ours.servers).map((name) => [name, facade.entry]));

  // Each of the built-in client's sessions keeps all its servers running, and waits half a minute for one that hangs.
  const samples = Math.min(rounds, hanging ? 2 : Math.ceil(75 / count));
  const results = await interleave(
    {
      "no servers": arm(await gateways.builtIn({}), { names: [] }),
      "built-in client": arm(await gateways.builtIn(theirs.servers), { samples }),
      "host's floor": arm(await gateways.builtIn(bare)),
      Clawspan: arm(await gateways.clawspan(ours.servers, hanging)),
    },
    { rounds, warmups },
  );
  const added = ({ median }) => median - results["no servers"].median;
  const title = `First model request of a new session: ${count} servers, ${hanging} hanging, ${rounds} rounds (built-in: ${samples})`;
  report(title, "ms", results, {
    "added ms": (result) => added(result).toFixed(0),
    "of built-in": (result) => `${((100 * added(result)) / added(results["built-in client"])).toFixed(1)}%`,
  });
}

export const firstRequest = ({ servers = 5, rounds = 15 }) =>
  measure({ count: servers, hanging: 0, rounds, warmups: 1 });

export const firstRequestHanging = ({ servers = 5, rounds = 9 }) =>
  measure({ count: servers, hanging: 1, rounds, warmups: 1 });
