import { wordsOfKey } from "../config/guards.ts";
import { type Literal, literalsIn, withEarlierReferences, withReferences } from "../config/literal-credentials.ts";
import type { OwnFile } from "../config/own-file.ts";
import type { Paths } from "../config/paths.ts";
import { variablesIn } from "../config/variables.ts";
import type { JsonObject } from "../json.ts";
import { editOwnFile } from "../store/config-edit.ts";
import { type LoadedConfig, withConfig } from "../store/secrets.ts";

// An entry is saved with references, and its literal credentials go into the store.

interface Named {
  name: string;
  entry?: JsonObject;
}

interface Moved {
  /** With references. */
  entry: JsonObject;
  notes: string[];
}

/** Characters of a server's name that go into a secret's. */
const SERVER_CHARS = 40;

/**
 * As in `MCP_GITHUB_TOKEN`. The server's own `GITHUB_TOKEN` may be set for something else in a gateway's environment,
 * which a shell cannot see, and would win.
 */
function secretNameFor(server: string, label: string): string {
  const own: string[] =
    server
      .toUpperCase()
      .slice(0, SERVER_CHARS)
      .match(/[A-Z\d]+/g) ?? [];
  const words = /^[A-Z\d_]+$/.test(label) ? label.split("_") : wordsOfKey(label).map((word) => word.toUpperCase());
  return ["MCP", ...own, ...words.filter((word) => word && !own.includes(word))].join("_").slice(0, 120);
}

/** Gives an entry the references that it was saved with before, so that the same server is seen to be the same. */
export async function asSavedBefore<Server extends Named>(paths: Paths, own: OwnFile, server: Server): Promise<Server> {
  const { entry } = server;
  const earlier = own.get(server.name);
  if (!entry || variablesIn(earlier).length === 0 || literalsIn(entry).length === 0) return server;
  return withConfig(paths, ({ secrets }) => {
    const stored = (name: string): string | undefined => secrets.store.tryRead(() => secrets.get(name));
    return { ...server, entry: withEarlierReferences(entry, earlier, stored) };
  });
}

/** Stores an entry's literal credentials under names that stand for nothing else. */
function storeCredentials(
  { loader, secrets }: LoadedConfig,
  own: OwnFile,
  server: string,
  entry: JsonObject,
  kept?: JsonObject,
): Moved {
  const others = own.names.filter((name) => name !== server).map((name) => own.get(name));
  const taken = new Set(variablesIn([entry, ...others]));
  const stored = new Map(secrets.all().map(({ name, value }) => [name, value]));
  // A file that is named with --config may be a copy, whose references are another config's too.
  const replaceable = loader.paths.hostConfig ? variablesIn(own.get(server)) : [];
  const names = new Map<string, string>();
  const isFree = (name: string, value: string): boolean =>
    !taken.has(name) &&
    !loader.unstored(name) &&
    (!stored.has(name) || stored.get(name) === value || replaceable.includes(name));
  const nameOf = ({ value, label }: Literal): string =>
    names.getOrInsertComputed(value, () => {
      const first = secretNameFor(server, label);
      let name = first;
      for (let count = 2; !isFree(name, value); count++) name = `${first}_${count}`;
      taken.add(name);
      secrets.put(name, value);
      return name;
    });
  const moved = withReferences(entry, nameOf, kept);
  const note = `its ${names.size === 1 ? "key is" : "keys are"} stored encrypted, as ${[...names.values()].join(", ")}`;
  return { entry: moved, notes: names.size > 0 ? [note] : [] };
}

/**
 * As `editOwnFile`, for one that saves `entries`, and `keys` by name. `move` stores the literal credentials of one, but for those in texts
 * that `kept` has too. If the file is not saved, nothing is stored.
 */
export async function editWithCredentials<T>(
  paths: Paths,
  { entries, keys = {} }: { entries: JsonObject[]; keys?: Record<string, string> },
  edit: (own: OwnFile, move: (name: string, entry: JsonObject, kept?: JsonObject) => Moved) => T,
): Promise<T> {
  if (Object.keys(keys).length === 0 && entries.every((entry) => literalsIn(entry).length === 0))
    return editOwnFile(paths, (own) => edit(own, (_name, entry) => ({ entry, notes: [] })));
  return withConfig(paths, (loaded) => {
    const work = (own: OwnFile): T => {
      for (const [name, value] of Object.entries(keys)) loaded.secrets.put(name, value);
      return edit(own, (...given) => storeCredentials(loaded, own, ...given));
    };
    return editOwnFile(paths, work, loaded.secrets.store);
  });
}

/** The stored secrets that an entry gets. */
export function storedKeysOf({ loader, secrets }: LoadedConfig, entry: unknown): string[] {
  return variablesIn(entry).filter((name) => !loader.unstored(name) && secrets.has(name));
}
