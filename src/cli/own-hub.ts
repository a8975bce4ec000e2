import { printable } from "../commands/format.ts";
import type { Terminal } from "../commands/terminal.ts";
import { ConfigLoader } from "../config/loader.ts";
import type { Paths } from "../config/paths.ts";
import { Fault } from "../errors.ts";
import { Hub } from "../hub/hub.ts";
import type { LogSink } from "../log.ts";
import type { Invocation } from "./control-client.ts";
import type { Report } from "./report.ts";
import { runForShell } from "./shell.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export function toStderr(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/** Runs `work` on a hub of this process, and ends every server afterwards. `stop` fires on Ctrl-C and its kin. */
export async function withHub<T>(
  paths: Paths,
  sink: LogSink,
  work: (hub: Hub, stop: AbortSignal) => Promise<T>,
): Promise<T> {
  const hub = await Hub.open(new ConfigLoader(paths), sink);
  const stop = new AbortController();
  // A second signal does not wait. Exiting still kills what is left of the servers.
  const onSignal = (): void => (stop.signal.aborted ? process.exit(1) : stop.abort());
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    if (hub.config.current.errors.length > 0) throw new Fault("usage", hub.config.current.errors.join("\n"));
    return await work(hub, stop.signal);
  } finally {
    await hub.close();
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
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
