import type { HostSection } from "../../config/host-file.ts";
import { findPaths, type Paths } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import type { Common } from "../common-options.ts";
import { runProgram } from "../run-program.ts";

/** The paths that the plugin works with. Servers adopted into any other file would be lost to agents. */
export function hostPaths({ config }: Common): Required<Paths> {
  const paths = findPaths() as Required<Paths>;
  if (config === undefined || [paths.config, paths.hostConfig].includes(findPaths({ config }).config)) return paths;
  throw new Fault(
    "usage",
    `The plugin reads only ${paths.config}. Leave out --config; OPENCLAW_CONFIG_PATH picks OpenClaw's file.`,
  );
}

export function whenApplied(host: HostSection): string {
  return host.reloads
    ? "A running gateway takes this up by itself, with no restart."
    : 'gateway.reload.mode is "off", so a running gateway needs: openclaw gateway restart';
}

/** Has OpenClaw read its config, which makes that the size against which it measures the next edit. */
export async function showToHost(): Promise<void> {
  await runProgram("openclaw", ["mcp", "list"]);
}
