import type { JsonObject } from "../json-values.ts";
import type { ConfigFiles } from "./files.ts";
import type { Paths } from "./paths.ts";
import type { Settings } from "./schema.ts";
import type { Variables } from "./variables.ts";

// What the readers of config files take and give.

/** An entry as it stands in a file. */
export interface RawEntry {
  name: string;
  file: string;
  /** The keys that lead to it. */
  key: string;
  value: unknown;
  /** For a gateway: what its clients must be told. */
  notice?: string;
}

/** What an entry is read against. */
export interface Surroundings {
  paths: Paths;
  files: ConfigFiles;
  variables: Variables;
  /** OpenClaw's config on this machine. It is read only for an entry that needs it. */
  gatewayConfig(): JsonObject | undefined;
  /** Whether a URL leads to the hub that is reading this config. */
  isOwn(url: URL): boolean;
}

/** What one file contributes to the config. */
export interface Contribution {
  entries: RawEntry[];
  settings: Partial<Settings>;
  warnings: string[];
  /** Unknown settings that look like restrictions. While there is one, every server is off. */
  guards?: string[];
}

export interface ConfigSource extends Paths {
  /** How to read `config`, if it is not in our own format. Such a file need not exist. */
  format?(document: JsonObject, file: string, around: Surroundings): Contribution;
}
