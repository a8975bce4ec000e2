import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { printable } from "../../commands/format.ts";
import type { Arrival } from "../../config/clients/gather.ts";
import { expandHome } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { listOf, membersOf } from "../../json-values.ts";
import { type Consent, whether } from "./preview.ts";

function isFolder(word: string): boolean {
  try {
    return isAbsolute(expandHome(word)) && statSync(expandHome(word)).isDirectory();
  } catch {
    return false;
  }
}

/** A line that says nothing of a sandbox is still the `existing` entry once that has been confined. */
export function withSandboxOf(existing: unknown, arrival: Arrival): Arrival {
  const { sandbox } = membersOf(existing);
  return sandbox && arrival.entry ? { ...arrival, entry: { sandbox, ...arrival.entry } } : arrival;
}

/** A local server with a `sandbox`, if `--sandbox` or a person at a terminal asks for one. */
export async function withSandbox(arrival: Arrival, options: Consent & { sandbox?: boolean }): Promise<Arrival> {
  const { name, entry, notes } = arrival;
  if (entry && !entry.command && options.sandbox) throw new Fault("usage", "--sandbox goes with a command.");
  if (!entry?.command || entry.sandbox !== undefined) return arrival;
  const offer = `Confine ${name}? It could then not read your home folder, and would need your leave for each host.`;
  if (!(options.sandbox ?? (await whether(printable(offer), options)))) return arrival;
  const cwd = expandHome(`${entry.cwd ?? ""}`);
  const folders = listOf(entry.args)
    .map((arg) => `${arg}`.replace(/^--?[\w-]+=/, ""))
    .map((word) => (isAbsolute(cwd) && /^[^~]/.test(word) ? resolve(cwd, word) : word))
    .filter(isFolder);
  const list = folders.join(", ");
  const writes =
    folders.length > 0 && (await whether(printable(`It can read ${list}. May it write there too?`), options));
  const sandbox = folders.length > 0 ? { [writes ? "write" : "read"]: folders } : true;
  const given = folders.length > 0 ? `, and can ${writes ? "write" : "only read"} ${list}` : "";
  return {
    ...arrival,
    entry: { ...entry, sandbox },
    notes: [...notes, `it is confined${given}; see its "sandbox" option`],
  };
}
