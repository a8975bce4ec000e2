import type { Arrival } from "../../config/clients/gather.ts";
import { RUNNERS, readTyped } from "../../config/clients/snippet.ts";
import { Fault } from "../../errors.ts";
import { plural } from "../../plural.ts";
import { requestOf } from "../../sources/process/install/request.ts";
import { findProgram } from "../../sources/process/sandbox/program.ts";
import { searchPath } from "../../sources/process/search-path.ts";

// What the words after `add` stand for.

/** A server that someone asks for, before any option is applied. */
export interface Candidate extends Arrival {
  /** It is a stranger's, so it is confined unless the owner says otherwise. */
  isForeign?: boolean;
  /** Its npm package has a tag or a range, in whose place a version is to be saved. */
  unpinned?: string;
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

/** `folder` is what paths are relative to. Nothing is run, and no package is fetched. */
export async function candidatesFor(args: string[], folder: string): Promise<Candidate[]> {
  const { name, words, isCommandLine } = splitName(args);
  const found = (isCommandLine ? undefined : fromNpm(words, folder)) ?? readTyped(words, folder);
  if (name !== undefined && found.length > 1) {
    throw new Fault("usage", `The snippet has ${plural(found.length, "server")}, so it cannot take one name.`);
  }
  return found.map((each) => ({ ...each, name: name ?? each.name }));
}
