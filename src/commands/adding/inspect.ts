import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { join as commandLine } from "shlex";
import type { Arrival } from "../../config/clients/gather.ts";
import { type Entry, readEntry } from "../../config/entry.ts";
import { ConfigFiles } from "../../config/files.ts";
import type { ConfigLoader } from "../../config/loader.ts";
import { findPaths, type Paths } from "../../config/paths.ts";
import type { Surroundings } from "../../config/reading.ts";
import { withDraftFolder } from "../../drafts.ts";
import type { JsonObject } from "../../json.ts";
import { membersOf } from "../../json.ts";
import { withLoader } from "../../store/secrets.ts";

/** Gives every variable a value that is also a valid host and port. */
const anyValue = (): Surroundings => ({
  paths: findPaths(),
  files: new ConfigFiles(),
  variables: { get: () => "1", isStored: () => false, resolve: async () => "1", dotenv: "" },
  gatewayConfig: () => undefined,
  isOwn: () => false,
});

/** A remark on an entry that is in no file yet, without the place where it stood in. */
export function unplaced(remark: string, file: string, name: string): string {
  const place = `${file}: servers.${name}`;
  return remark.replaceAll(`${place}.`, "").replaceAll(`${place}: `, "").replace(/\.$/, "");
}

/** An entry as it reads when it is on and all its variables are set. */
export async function readShape(name: string, entry: JsonObject): Promise<Entry> {
  const url = typeof entry.url === "string" && entry.url.startsWith("${") ? `http://${entry.url}` : entry.url;
  const value = { ...entry, ...(url ? { url } : {}), enabled: true };
  const read = await readEntry({ name, file: "", key: `servers.${name}`, value }, anyValue());
  return { ...read, problem: read.problem && unplaced(read.problem, "", name) };
}

/** What an entry runs or reaches, for a preview: with its references, and without its secrets. */
export async function describe(name: string, entry: JsonObject): Promise<string> {
  const { command, args = [], env, url } = entry;
  // Only these count, so that a fault in another option does not cost the list of secrets.
  const { config } = await readShape(name, command ? { command, args, env: env ?? {} } : { url });
  if (!config) return "";
  const hide = (text: unknown): string => config.secrets.redact(`${text}`);
  if (!command) return hide(`${url}`.replace(/(?<=\/\/)[^/]*@/, "").replace(/\?.*/, "?…"));
  const variables = Object.keys(membersOf(env)).map((variable) => `${variable}=…`);
  return [...variables, commandLine([`${command}`, ...[args].flat().map(hide)])].join(" ");
}

/** Runs `work` on a config that has these servers in the place of our own file's, and the same variables. */
export function withDraft<T>(paths: Paths, servers: Arrival[], work: (draft: Paths) => Promise<T>): Promise<T> {
  return withDraftFolder((folder) => {
    const config = join(folder, "config.json");
    const entries = Object.fromEntries(servers.map(({ name, entry }) => [name, entry]));
    writeFileSync(config, JSON.stringify({ servers: entries }), { mode: 0o600 });
    return work({ ...paths, config, draftOf: paths.config });
  });
}

/** By variable, the keys that are to be stored with some servers. */
export function keysGiven(servers: (Arrival & { secrets?: Record<string, string> })[]): Record<string, string> {
  return Object.assign({}, ...servers.map(({ secrets }) => secrets));
}

/** Adds to each server's notes what would keep it from starting here, such as an unset variable. Nothing is run. */
export function noteProblems(loader: ConfigLoader, servers: Arrival[]): Promise<void> {
  return withDraft(loader.paths, servers, async (draft) => {
    const entries = await withLoader(loader.of(draft, keysGiven(servers)), ({ config }) => config.entries);
    for (const { name, problem, warnings } of entries) {
      const remarks = [problem ?? [], warnings].flat().map((remark) => unplaced(remark, draft.config, name));
      servers.find((server) => server.name === name)?.notes.push(...remarks);
    }
  });
}
