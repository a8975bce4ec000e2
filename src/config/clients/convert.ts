import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { split } from "shlex";
import { type JsonObject, mapStrings, membersOf } from "../../json.ts";
import { Conversion } from "./conversion.ts";
import { type Dialect, translate } from "./dialects.ts";
import { ruleFor } from "./rules.ts";

/** Makes a command or an argument that is a relative path keep its meaning wherever the hub runs. */
function anchor(entry: JsonObject, folder: string): void {
  if (typeof entry.command !== "string") return;
  const relative = (word: unknown): word is string =>
    typeof word === "string" && !isAbsolute(word) && /^[^~$]/.test(word);
  const paths = [/[\\/]/.test(entry.command) ? entry.command : [], entry.args].flat().filter(relative);
  if (relative(entry.cwd)) entry.cwd = resolve(folder, entry.cwd);
  else if (paths.some((path) => existsSync(resolve(folder, path)))) entry.cwd ??= folder;
}

/** The words of a shell's command line. Windows paths keep their backslashes. */
export function splitCommand(line: string): string[] {
  // A line that is copied from a web page may have no-break spaces.
  const joined = line.replace(/\\\r?\n|\u00a0/g, " ");
  return split(process.platform === "win32" ? joined.replaceAll("\\", "\\\\") : joined);
}

/** Some clients take a whole command line as `command`. */
function splitWholeLine(entry: JsonObject, folder: string): void {
  const { command, args } = entry;
  if (
    typeof command !== "string" ||
    [args ?? []].flat().length > 0 ||
    !/^[\w.-]+\s/.test(command) ||
    existsSync(resolve(folder, command))
  )
    return;
  try {
    const [program, ...rest] = splitCommand(command);
    Object.assign(entry, { command: program, args: rest });
  } catch {
    // An unclosed quote: it stays one word, and starting it will say so.
  }
}

/** One entry of any client, in our form. `folder` is the project that it belongs to. */
export function convert(source: JsonObject, dialect: Dialect, folder: string): Conversion {
  const to = new Conversion(dialect);
  const context = { dialect, folder, given: Object.keys(membersOf(source.env)), notes: to.notes };
  for (const [option, written] of Object.entries(source)) {
    if (written === null) continue;
    const rule = ruleFor(option);
    if (rule) {
      const value = mapStrings(written, (text) => translate(text, option, context));
      rule(value, to, option);
    } else to.unknown([option], written);
  }
  splitWholeLine(to.entry, folder);
  anchor(to.entry, folder);
  return to;
}
