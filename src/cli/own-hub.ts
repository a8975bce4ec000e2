import { printable } from "../commands/format.ts";
import type { Terminal } from "../commands/terminal.ts";
import { ConfigLoader } from "../config/loader.ts";
import type { Paths } from "../config/paths.ts";
import { Fault } from "../errors.ts";
import { Hub } from "../hub/hub.ts";
import type { LogSink } from "../log.ts";
import type { Invocation } from "./control-client.ts";
import { carryOutProposals } from "./proposals.ts";
import type { Report } from "./report.ts";
import { runForShell } from "./shell.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export function toStderr(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/** Runs `work` with a signal that fires on Ctrl-C and its kin. */
export async function untilSignal<T>(work: (stop: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  // A second signal does not wait. Exiting still kills what is left of the servers.
  const onSignal = (): void => (stop.signal.aborted ? process.exit(1) : stop.abort());
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    return await work(stop.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
}

/** Runs `work` on a hub of this process, and ends every server afterwards. */
export async function withHub<T>(
  paths: Paths,
  sink: LogSink,
  work: (hub: Hub, stop: AbortSignal) => Promise<T>,
): Promise<T> {
  const hub = await Hub.open(new ConfigLoader(paths), sink);
  carryOutProposals(hub);
  return untilSignal(async (stop) => {
    try {
      if (hub.config.current.errors.length > 0) throw new Fault("usage", hub.config.current.errors.join("\n"));
      return await work(hub, stop);
    } finally {
      await hub.close();
    }
  });
}

/** `finish` gets the outcome before the servers have stopped, and gives the exit code. */
export function runOnOwnHub(
  paths: Paths,
  invocation: Invocation,
  terminal: Terminal,
  finish: (report: Report) => number,
): Promise<number> {
  // A command reports its own failures, so warnings would say everything twice.
  return withHub(paths, { info: (message) => terminal.remark(message), warn: () => {} }, async (hub, stop) => {
    stop.addEventListener("abort", () => hub.close());
    return finish(await runForShell({ hub, fleeting: true }, invocation, terminal, stop));
  });
}
