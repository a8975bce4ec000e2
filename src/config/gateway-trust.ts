import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../json.ts";
import type { ConfigFiles } from "./files.ts";
import type { Paths } from "./paths.ts";

/** Each trusted `openclaw-mcp.json` has a file in the state folder, which holds the digest of its content. */
const recordOf = ({ home, config }: Paths): string => join(home, "trusted", digest(config));

/** It is read through `files`, so that a running hub notices when the user gives or withdraws trust. */
export function isTrusted(paths: Paths, content: unknown, files: ConfigFiles): boolean {
  return files.text(recordOf(paths)) === digest(content);
}

/** Returns the file that records it. */
export function saveTrust(paths: Paths, content: unknown): string {
  const record = recordOf(paths);
  mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
  writeFileSync(record, digest(content), { mode: 0o600 });
  return record;
}
