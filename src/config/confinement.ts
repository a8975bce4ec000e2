import { dirname } from "node:path";
import { dataFolderOf } from "./paths.ts";
import type { Surroundings } from "./reading.ts";
import type { SandboxOptions } from "./schema.ts";

/** All that confines one program. Its paths are absolute. */
export interface Confinement extends SandboxOptions {
  /** Its home folder, which it can write. */
  data: string;
  /** Clawspan's state folder. */
  state: string;
  /** That and OpenClaw's. Like the config's files, they are hidden wherever they are. */
  states: string[];
  configFiles: string[];
}

export function confinementOf(
  name: string,
  sandbox: SandboxOptions,
  roots: string[] = [],
  { paths, files }: Surroundings,
): Confinement {
  return {
    ...sandbox,
    read: [...sandbox.read, ...roots],
    data: dataFolderOf(paths, name),
    state: paths.home,
    states: [paths.home, dirname(paths.dotenv)],
    configFiles: [...new Set([paths.draftOf ?? paths.config, paths.gatewayConfig, paths.dotenv, ...files.documents])],
  };
}
