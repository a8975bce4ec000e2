import { COMMAND_ENTRIES, runsOnHub } from "../commands/table.ts";
import type { Common } from "./common-options.ts";

export interface CommandLine {
  word: string;
  args: string[];
  options: Common;
}

/** A line that has no option but `--json`, and the right number of arguments, leaves the parser nothing to do. */
export function plainLine(argv: string[]): CommandLine | undefined {
  const words = argv.filter((each) => each !== "--json");
  const [word = "", ...args] = words;
  const entry = COMMAND_ENTRIES.get(word);
  if (!entry || entry.hidden || !runsOnHub(entry) || args.some((each) => each.startsWith("-"))) return undefined;
  // An option can have a value without being given.
  if (entry.options) return undefined;
  const [least, optional] = [entry.usage.split("<").length - 1, entry.usage.split("[").length - 1];
  const fits = args.length >= least && (args.length <= least + optional || entry.usage.includes("..."));
  return fits ? { word, args, options: words.length < argv.length ? { json: true } : {} } : undefined;
}
