import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { assign, optionsIn } from "../../config/assignments.ts";
import type { Arrival } from "../../config/clients/gather.ts";
import { RUNNERS, readTyped } from "../../config/clients/snippet.ts";
import { typedSecretRef } from "../../config/variables.ts";
import { Fault } from "../../errors.ts";
import { type JsonObject, membersOf } from "../../json.ts";
import { plural } from "../../plural.ts";
import { REGISTRY_NAME } from "../../registry/names.ts";
import { requestOf } from "../../sources/process/install/request.ts";
import { findProgram } from "../../sources/process/sandbox/program.ts";
import { searchPath } from "../../sources/process/search-path.ts";
import { type ListingPlace, readListed, type Wanted } from "./listed.ts";

// What the words after `add` stand for.

export interface AddOptions {
  env?: JsonObject;
  header?: JsonObject;
  set?: string[];
  probe?: boolean;
  sandbox?: boolean;
  force?: boolean;
}

interface Place extends ListingPlace {
  /** What paths are relative to. */
  folder: string;
}

/** A server as someone has asked for it. */
export interface Candidate extends Arrival {
  /** It is a stranger's, so it is confined unless the owner says otherwise. */
  isForeign?: boolean;
  /** Its npm package has a tag or a range, in whose place a version is to be saved. */
  unpinned?: string;
  /** Its name in the registry, and the entry as that has it. */
  listing?: { name: string; entry: JsonObject };
  /** By variable, the keys that were given for it. They are stored when it is saved. */
  secrets?: Record<string, string>;
}

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_. -]*$/u;
const EXACT_VERSION = /^\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

/** Tells `add files npx …` from `add npx …`. A `--` settles it, and says that a command line follows. */
export function splitName(args: string[]): { name?: string; words: string[]; isCommandLine: boolean } {
  const [first = "", second] = args;
  const dashes = args.indexOf("--");
  if (dashes > 1) throw new Fault("usage", 'Only the name goes before "--".');
  if (dashes !== -1) return { name: dashes ? first : undefined, words: args.slice(dashes + 1), isCommandLine: true };
  const startsServer = (word: string): boolean => RUNNERS.has(word) || /^(https?:|[{`"]|-$)|\s/.test(word);
  const named = second !== undefined && NAME.test(first) && (!RUNNERS.has(first) || startsServer(second));
  return { name: named ? first : undefined, words: named ? args.slice(1) : args, isCommandLine: false };
}

/** A word alone is a package. With arguments it is a program, unless it has a scope or a version. */
function fromNpm([spec = "", ...args]: string[], folder: string): Candidate[] | undefined {
  const [found] = /^\S+$/.test(spec) ? (requestOf({ command: "npx", args: ["--", spec] })?.packages ?? []) : [];
  if (!found || (args.length > 0 && !spec.includes("@"))) return undefined;
  if (!spec.includes("@") && findProgram(spec, searchPath())) {
    const ways = [
      `To search the registry: \`clawspan find ${spec}\``,
      `For the npm package: \`clawspan add ${spec}@latest\``,
      `To run that program as a server: \`clawspan add -- ${spec}\``,
    ];
    throw new Fault("usage", [`"${spec}" is a program on this machine, and was not run.`, ...ways].join("\n"));
  }
  const wanted = `${found.name}@${found.wanted || "latest"}`;
  const unpinned = EXACT_VERSION.test(found.wanted) ? undefined : wanted;
  return readTyped(["npx", "-y", wanted, ...args], folder).map((each) => ({ ...each, isForeign: true, unpinned }));
}

function withOptions(candidate: Candidate, { env, header, set = [] }: AddOptions): Candidate {
  if (!candidate.entry) return candidate;
  const entry = { ...candidate.entry };
  if (entry.command ? header : env) throw new Fault("usage", "--env goes with a command, and --header with a URL.");
  const [option, more] = entry.command ? ["env", env] : ["headers", header];
  for (const [key, text] of Object.entries(more ?? {}))
    entry[option] = { ...membersOf(entry[option]), [key]: typedSecretRef(`${text}`) ?? text };
  return { ...candidate, entry: assign(entry, set) };
}

/** `bin/server` may be a path too, but a publisher's namespace has a dot. */
function wantedFromRegistry([word = "", ...args]: string[], folder: string): Wanted | undefined {
  const [, name = "", version] = /^([^@]*)(?:@(\w[\w.+-]*))?$/.exec(word) ?? [];
  if (!REGISTRY_NAME.test(name)) return undefined;
  const [hasDot, isPath] = [/^[^/]*\./.test(name), existsSync(resolve(folder, word))];
  if (args.length === 0) return hasDot || !isPath ? { name, version } : undefined;
  if (!hasDot || isPath) return undefined;
  const ways = 'Give its values as --set key=value. A program\'s path goes after "--"';
  throw new Fault("usage", `Nothing may follow a name from the registry. ${ways}.`);
}

/** `--env` and `--header` may give what a server requires, as `--set` does. */
function asAssignments({ env = {}, header = {}, set = [] }: AddOptions): string[] {
  const under = (option: string, given: JsonObject): string[] =>
    Object.entries(given).map(([key, value]) => `${option}.${key}=${value}`);
  return [...under("env", env), ...under("headers", header), ...set];
}

async function read(words: string[], isCommandLine: boolean, options: AddOptions, place: Place): Promise<Candidate[]> {
  const wanted = isCommandLine ? undefined : wantedFromRegistry(words, place.folder);
  if (wanted) {
    // Those that are a server's inputs never come to `assign`, which checks their form.
    optionsIn(options.set ?? []);
    const { listed, rest } = await readListed(wanted, asAssignments(options), place);
    return [withOptions(listed, { set: rest })];
  }
  const found = (isCommandLine ? undefined : fromNpm(words, place.folder)) ?? readTyped(words, place.folder);
  return found.map((each) => withOptions(each, options));
}

/** Nothing is run, and no package is fetched. */
export async function candidatesFor(args: string[], options: AddOptions, place: Place): Promise<Candidate[]> {
  const { name, words, isCommandLine } = splitName(args);
  const found = await read(words, isCommandLine, options, place);
  if (name !== undefined && found.length > 1) {
    throw new Fault("usage", `The snippet has ${plural(found.length, "server")}, so it cannot take one name.`);
  }
  return found.map((each) => ({ ...each, name: name ?? each.name }));
}
