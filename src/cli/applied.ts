import { setTimeout as sleep } from "node:timers/promises";
import type { Delivery } from "../commands/delivery.ts";
import { HostSection } from "../config/host-file.ts";
import type { Paths } from "../config/paths.ts";
import { Fault, messageOf } from "../errors.ts";
import { membersOf, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { withRpc } from "../sources/gateway/gateway-rpc.ts";
import { withConfig } from "../store/secrets.ts";
import { runOnRunningHub } from "./control-client.ts";
import { OwnTerminal } from "./terminal.ts";

const POLL_MS = 250;

/** Whether the running gateway is seen to take up an edit of its file. `isEdited` looks at the file as it has read it. */
export async function isApplied(paths: Paths, isEdited: (config: unknown) => boolean): Promise<boolean> {
  const signal = AbortSignal.timeout(LIMITS.deliveryMs);
  try {
    const gateway = await withConfig(paths, ({ loader }) => loader.localGateway());
    return await withRpc(gateway, "operator.read", signal, async (rpc) => {
      for (; ; await sleep(POLL_MS)) {
        const { sourceConfig, configRevisionHash, appliedConfigHash } = membersOf(await rpc("config.get", {}));
        if (isEdited(sourceConfig) && configRevisionHash === appliedConfigHash) return true;
      }
    });
  } catch {
    return false;
  }
}

/** Runs a hidden command on the hub in the gateway, for its data. Undefined if no gateway runs the plugin on this config. */
export async function askGateway<Data>(
  paths: Paths,
  name: string,
  args: string[],
  options = {},
): Promise<Data | undefined> {
  const invocation = { name, args, options: { ...options, json: true }, interactive: false, colour: false };
  const terminal = new OwnTerminal();
  const report = await runOnRunningHub(paths, invocation, terminal, "gateway").finally(() => terminal.close());
  if (report && report.exitCode !== 0) throw new Fault("rejected", report.stderr.trim());
  return report && (JSON.parse(report.stdout) as Data);
}

/** Waits until agents have these servers, or with no names, all. Undefined if no gateway runs the plugin on this config. */
export async function awaitDelivery(paths: Paths, names: string[]): Promise<Delivery | undefined> {
  try {
    const delivery = await askGateway<Delivery>(paths, "deliver", names);
    if (!delivery) return undefined;
    const { entries } = delivery;
    // The gateway has the entries a moment before it has ended its old MCP sessions, which only its RPC tells.
    if (entries.length > 0)
      await isApplied(paths, (config) => entries.every((key) => valueAt(config, "mcp", "servers", key)));
    return delivery;
  } catch (error) {
    return {
      entries: [],
      problems: [`The gateway did not say whether agents have the tools. ${messageOf(error)}`],
      pending: [],
    };
  }
}

/** Empty for someone who does not use the plugin. */
export function describeDelivery({ hostConfig }: Paths, delivery: Delivery | undefined): string {
  if (delivery) return [...delivery.problems, ...delivery.pending].join("\n") || "Agents have the tools now.";
  if (!hostConfig || !new HostSection(hostConfig, "plugins").pluginIsOn) return "";
  return "No gateway is running the plugin, so agents get the tools when it next starts.";
}
