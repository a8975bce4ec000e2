import { Fault } from "./errors.ts";

// An error that advises an option gives the command for it. It is written in the shell's form, between backticks, and
// put into its reader's form on the way out.

/** Where a person reads and types. */
export type Face = "shell" | "chat" | "console";

type Value = string | number | boolean;

/** Stands for the server in the advice of code that does not know its name. */
const SERVER = "<server>";
/** What `setCommand` writes: the server, and its assignments. */
const SET_ADVICE = /`clawspan set ("[^"]*"|[^\s=`]+) ([^`\n]+)`/g;

/** The console has no command line, so its advice names the place on the page. */
const IN_CONSOLE: [command: RegExp, place: string][] = [
  [SET_ADVICE, "`$2` in the Options of $1"],
  [/`clawspan set ([^`\n]+)`/g, "`$1` in the Options of the hub"],
  [/(?:run |use )?`clawspan secret set (\w+)`/g, "store $1 under Keys"],
  [/`clawspan secret remove (\w+)`/g, "you remove $1 under Keys"],
  [/`clawspan auth ([^`\n]+)`/g, "press Sign in on the card of $1"],
  [/`clawspan find ([^`\n]+)`/g, "`$1` in the search field"],
  [/`clawspan add ([^`\n]+)`/g, "`$1` in the field Server"],
];

/** A word that a shell and a chat both take as it is. One that would need more than quotes is left to the reader. */
export function wordOf(text: string): string {
  if (/^[\p{L}\p{N}_@%+=:,./…-]+$/u.test(text)) return text;
  if (/^\$\{[A-Z_]+\}$/.test(text)) return `'${text}'`;
  return /["“”„«»$`\\!\p{C}]/u.test(text) ? "…" : `"${text}"`;
}

/** A command line as it is typed at a face. */
export function commandFor(face: Face, line: string): string {
  return `${face === "chat" ? "/" : ""}clawspan ${line}`;
}

/** The command that sets a server's options. A key that ends in `+` or `-` adds to a list, or takes from it. */
export function setCommand(options: Record<string, Value> | [string, Value][], server?: string): string {
  const pairs = (Array.isArray(options) ? options : Object.entries(options)).map(
    ([key, value]) => `${wordOf(key)}=${value === "" ? "" : wordOf(`${value}`)}`,
  );
  return `\`clawspan set ${server === undefined ? SERVER : wordOf(server)} ${pairs.join(" ")}\``;
}

/** Puts a server's name into the advice in `text`. */
export function withServerName(text: string, server: string): string {
  return text.replaceAll(`\`clawspan set ${SERVER} `, () => `\`clawspan set ${wordOf(server)} `);
}

/** For a server that was tried and not saved, which `set` does not know: `text` with its advice as options of `add`. */
export function asOptionsOfAdd(text: string): string {
  const options = (pairs: string): string => pairs.replace(/(?:"[^"]*"|'[^']*'|\S)+/g, "--set $&");
  return text.replace(SET_ADVICE, (_advice, _server, pairs) => `\`${options(pairs)}\` with "add"`);
}

/** `text` with its advice in the form for where it is read. */
export function inFormFor(face: Face, text: string): string {
  if (face === "chat") return text.replaceAll("`clawspan ", "`/clawspan ");
  if (face !== "console") return text;
  return IN_CONSOLE.reduce((said, [command, place]) => said.replace(command, place), text);
}

/** The same for one of our own faults. Any other error is its server's. */
export function faultInFormFor(face: Face, error: unknown): unknown {
  if (!(error instanceof Fault)) return error;
  const message = inFormFor(face, error.message);
  return message === error.message ? error : new Fault(error.kind, message);
}
