import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { expandHome } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { type JsonObject, listOf, membersOf } from "../../json-values.ts";
import { printable } from "../format.ts";
import type { Candidate } from "./request.ts";

/** Asks a person at a terminal. Elsewhere the answer is no. */
export type Whether = (question: string) => Promise<boolean>;

function isFolder(word: string): boolean {
  try {
    return isAbsolute(expandHome(word)) && statSync(expandHome(word)).isDirectory();
  } catch {
    return false;
  }
}

function foldersAmong({ args, cwd: given = "" }: JsonObject): string[] {
  const cwd = expandHome(`${given}`);
  return listOf(args)
    .map((arg) => `${arg}`.replace(/^--?[\w-]+=/, ""))
    .map((word) => (isAbsolute(cwd) && /^[^~]/.test(word) ? resolve(cwd, word) : word))
    .filter(isFolder);
}

/** A line that says nothing of a sandbox is still the `existing` entry once that has been confined. */
export function withSandboxOf(existing: unknown, candidate: Candidate): Candidate {
  const { sandbox } = membersOf(existing);
  return sandbox && candidate.entry ? { ...candidate, entry: { sandbox, ...candidate.entry } } : candidate;
}

/** A local server with a `sandbox`, if it is a stranger's, or one is `wanted`, or a person at a terminal asks for one. */
export async function withSandbox(candidate: Candidate, wanted: boolean, whether: Whether): Promise<Candidate> {
  const { name, entry, notes, isForeign } = candidate;
  if (entry && !entry.command && wanted) throw new Fault("usage", "--sandbox goes with a command.");
  if (!entry?.command || entry.sandbox !== undefined) return candidate;
  const offer = `Confine ${name}? It could then not read your home folder, and would need your leave for each host.`;
  if (!(wanted || isForeign || (await whether(printable(offer))))) return candidate;
  // Only the owner names a folder, never a registry.
  const folders = candidate.listing ? [] : foldersAmong(entry);
  const list = folders.join(", ");
  const writes = folders.length > 0 && (await whether(printable(`It can read ${list}. May it write there too?`)));
  const sandbox = folders.length > 0 ? { [writes ? "write" : "read"]: folders } : true;
  const given = folders.length > 0 ? `, and can ${writes ? "write" : "only read"} ${list}` : "";
  return {
    ...candidate,
    entry: { ...entry, sandbox },
    notes: [...notes, `it is confined${given}; see its "sandbox" option`],
  };
}
