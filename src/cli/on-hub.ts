import { COMMAND_ENTRIES } from "../commands/table.ts";
import { findPaths } from "../config/paths.ts";
import type { Common } from "./common-options.ts";
import { runOnRunningHub } from "./control-client.ts";
import { print, type Report } from "./report.ts";
import { canPrompt, OwnTerminal } from "./terminal.ts";

/** Runs a command through a running hub, or else on one of its own. Its options travel as JSON. */
export async function runOnHub(name: string, args: string[], { config, ...options }: Common): Promise<number> {
  const paths = findPaths({ config });
  const colour = process.stdout.isTTY === true && process.stdout.hasColors();
  const invocation = { name, args, options, interactive: canPrompt(), colour };
  const terminal = new OwnTerminal();
  const finish = (report: Report): number => {
    terminal.close();
    return print(report);
  };
  try {
    let report = await runOnRunningHub(paths, invocation, terminal);
    if (!report && config === undefined && COMMAND_ENTRIES.get(name)?.anyHub) {
      const elsewhere = { ...invocation, options: { ...options, isOnOtherConfig: true } };
      report = await runOnRunningHub(paths, elsewhere, terminal, "anywhere");
    }
    return report
      ? finish(report)
      : await (await import("./own-hub.ts")).runOnOwnHub(paths, invocation, terminal, finish);
  } finally {
    terminal.close();
  }
}
