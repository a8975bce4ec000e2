import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { join as commandLine } from "shlex";
import type { Arrival } from "../../config/clients/gather.ts";
import { type Entry, readEntry } from "../../config/entry.ts";
import { ConfigFiles } from "../../config/files.ts";
import type { ConfigLoader } from "../../config/loader.ts";
import type { Remark } from "../../config/options.ts";
import { findPaths, type Paths } from "../../config/paths.ts";
import type { Surroundings } from "../../config/reading.ts";
import { withDraftFolder } from "../../drafts.ts";
import { Fault } from "../../errors.ts";
import { type JsonObject, membersOf, same } from "../../json.ts";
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
export async function readShape(name: string, { disabled: _off, ...entry }: JsonObject): Promise<Entry> {
  const url = typeof entry.url === "string" && entry.url.startsWith("${") ? `http://${entry.url}` : entry.url;
  const value = { ...entry, ...(url ? { url } : {}), enabled: true };
  const read = await readEntry({ name, file: "", key: `servers.${name}`, value }, anyValue());
  return { ...read, problem: read.problem && unplaced(read.problem, "", name) };
}

const valueIn = (entry: unknown, path: string[]): unknown =>
  path.reduce((value, key) => (value as JsonObject | undefined)?.[key], entry);

/** Throws if an edit gives an entry a fault. One that has some already can be mended an option at a time. */
export async function checkEdit(name: string, before: JsonObject, after: JsonObject): Promise<void> {
  const { problem, faults = [] } = await readShape(name, after);
  if (!problem) return;
  const { problem: oldProblem, faults: old = [] } = await readShape(name, before);
  const isMade = (fault: Remark): boolean =>
    fault.path.length > 0 &&
    !old.some(({ path, message }) => same([path, message], [fault.path, fault.message])) &&
    !same(valueIn(before, fault.path), valueIn(after, fault.path));
  if (!oldProblem || faults.some(isMade)) throw new Fault("usage", `${problem}.`);
  // One fault hides the next, so the rest of the entry is read without these.
  const wrong = faults.map(({ path }) => path[0]);
  const rest = (entry: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(entry).filter(([option]) => !wrong.includes(option)));
  if (!same(rest(after), after)) await checkEdit(name, rest(before), rest(after));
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
