import { existsSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { split } from "shlex";
import { type JsonObject, mapStrings, membersOf, valueAt } from "../../json.ts";
import { expandHome } from "../paths.ts";
import { Conversion } from "./conversion.ts";
import { translate, type Whereabouts } from "./dialects.ts";
import { ruleFor } from "./rules.ts";

/** Makes a server start in the right folder wherever the hub runs: its project's, or the one that its paths are relative to. */
function anchor(entry: JsonObject, { folder, isProject }: Whereabouts): void {
  if (typeof entry.command !== "string") return;
  const relative = (word: unknown): word is string =>
    typeof word === "string" && !isAbsolute(word) && /^(?![A-Za-z]:[\\/])[^~$]/.test(word);
  const paths = [/[\\/]/.test(entry.command) ? entry.command : [], entry.args].flat().filter(relative);
  const isThere = (path: string): boolean => /^\.\.?[\\/]/.test(path) || existsSync(resolve(folder, path));
  if (relative(entry.cwd)) entry.cwd = resolve(folder, entry.cwd);
  else if (isProject || paths.some(isThere)) entry.cwd ??= folder;
}

/** The words of a shell's command line. Windows paths keep their backslashes. */
export function splitCommand(line: string): string[] {
  // A line that is copied from a web page may have no-break spaces.
  const joined = line.replace(/\\\r?\n|\u00a0/g, " ");
  return split(process.platform === "win32" ? joined.replaceAll("\\", "\\\\") : joined);
}

/** Some clients take a whole command line as `command`. A path may have spaces too, so its first word must be a file. */
function splitWholeLine({ entry, notes }: Conversion, folder: string): void {
  const { command, args = [] } = entry;
  if (typeof command !== "string") return;
  const isFile = (path: string): boolean =>
    existsSync(resolve(folder, path)) && statSync(resolve(folder, path)).isFile();
  const [, first] = /^(\S+)\s/.exec(command) ?? [];
  if (!first || isFile(command) || !(/^[\w.-]+(=.*)?$/.test(first) || isFile(expandHome(first)))) return;
  try {
    const [program, ...rest] = splitCommand(command);
    if (first.includes("=") || rest.some((word) => /^(&&|\|\|?|;)$/.test(word))) {
      notes.push('its command is a line for a shell, and none is used; set "cwd" and "env", or run it with sh -c');
    } else Object.assign(entry, { command: program, args: [rest, args].flat() });
  } catch {
    // An unclosed quote: it stays one word, and starting it will say so.
  }
}

/** The options that the client itself would use. Forms and templates leave empty ones, and edits leave old ones. */
function inEffect(source: JsonObject): [string, unknown][] {
  const isRemote = /http|sse|remote/i.test(`${source.type}`) && source.url;
  const unused = [isRemote ? ["command", "args"] : [], source.httpUrl ? "url" : []].flat();
  const isEmpty = (option: string, value: unknown): boolean =>
    value === null || (value === "" && /^(command|cwd|envFile|\w*url)$/i.test(option));
  return Object.entries(source).filter(([option, value]) => !unused.includes(option) && !isEmpty(option, value));
}

/** One entry of any client, in our form. */
export function convert(server: string, source: JsonObject, where: Whereabouts): Conversion {
  const { dialect, folder } = where;
  const to = new Conversion(dialect);
  const context = { ...where, server, given: membersOf(source.env), notes: to.notes };
  for (const [option, written] of inEffect(source)) {
    const rule = ruleFor(option);
    if (rule) {
      const value = mapStrings(written, (text) => translate(text, option, context));
      rule(value, to, option);
    } else to.unknown([option], written);
  }
  splitWholeLine(to, folder);
  anchor(to.entry, where);
  const { auth, oauth } = to.entry;
  if (valueAt(auth, "clientId") && !valueAt(oauth, "redirectUrl") && valueAt(auth, "grant") === undefined) {
    to.notes.push('its OAuth client must allow the redirect address that "clawspan auth" shows');
  }
  return to;
}
