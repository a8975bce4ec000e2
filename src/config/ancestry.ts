import { Fault } from "../errors.ts";
import { digest } from "../json.ts";
import type { Paths } from "./paths.ts";
import type { ServerOptions } from "./schema.ts";

/** Names the config of every hub above a process, so that a hub which starts itself stops at the first copy. */
const VARIABLE = "CLAWSPAN_ANCESTORS";

const ancestors = (): string[] => process.env[VARIABLE]?.split(",") ?? [];
const idOf = ({ config }: Paths): string => digest(config).slice(0, 16);

/** A server's environment, with the hubs above it if it looks like a hub itself. */
export function withAncestry({ command, args, env }: ServerOptions, paths: Paths): Record<string, string> {
  const line = [command, ...args].join(" ");
  if (!/\bserve\b.*--stdio\b/.test(line)) return env;
  return { ...env, [VARIABLE]: [...ancestors(), idOf(paths)].join(",") };
}

export function refuseOwnDescendant(paths: Paths): void {
  if (!ancestors().includes(idOf(paths))) return;
  const remedy = "Remove that entry, or give it another --config.";
  throw new Fault("usage", `An entry in ${paths.config} starts this hub itself, which would loop. ${remedy}`);
}
