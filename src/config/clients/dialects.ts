import { homedir } from "node:os";
import { basename, sep } from "node:path";
import type { ClientId } from "./clients.ts";

/** A client, or `unknown` for a snippet or a file that could be anyone's. */
export type Dialect = ClientId | "unknown";

const NAME = "[A-Za-z_]\\w*";
const FALLBACK = "(?::-(?<fallback>[^}]*))?";
const BRACED = `\\$\\{(?<name>${NAME})${FALLBACK}\\}`;
const UPPER = `\\$\\{(?<name>[A-Z_][A-Z0-9_]*)${FALLBACK}\\}`;
const ENV = `\\$\\{env:(?<name>${NAME})\\}`;
const ASKED = "\\$\\{(?<kind>input|file|command|config):(?<id>[^}]+)\\}";
const EDITOR = "\\$\\{(?<editor>userHome|workspaceFolder(?:Basename)?|CLAUDE_PROJECT_DIR|pathSeparator|/)\\}";
const BARE = `\\$(?<name>${NAME})`;
/** Text that we would take for a reference, in a client that does not. */
const LOOKALIKE = "(?<literal>\\$\\{[A-Z_][A-Z0-9_]*(?::-[^}]*)?\\})";
/** Already escaped in our way. */
const ESCAPED = "(?<escaped>\\$\\$\\{[^}]*\\})";

/** What each client fills in. One rule for all would take the `$` of a literal password for a variable. */
const SYNTAX: Record<Dialect, string[]> = {
  "claude-desktop": [],
  "claude-code": [EDITOR, BRACED],
  cursor: [EDITOR, ENV],
  vscode: [EDITOR, ENV, ASKED],
  codex: [],
  kiro: [BRACED],
  gemini: [BRACED, ...(process.platform === "win32" ? [`%(?<name>${NAME})%`] : [])],
  windsurf: [ENV, ASKED],
  opencode: [`\\{env:(?<name>${NAME})\\}`, "\\{(?<kind>file):(?<id>[^}]+)\\}"],
  mcporter: [BRACED, `\\$env:(?<name>${NAME})`],
  openclaw: [ESCAPED, UPPER],
  unknown: [ESCAPED, EDITOR, ENV, ASKED, UPPER, `\\{env:(?<name>${NAME})\\}`],
};

/** Gemini CLI reads a bare `$NAME` in these. */
const BARE_IN = new Set(["env", "headers"]);

export interface Translation {
  dialect: Dialect;
  /** The project that the file belongs to. */
  folder: string;
  /** The variables that the entry gives its own process. */
  given: string[];
  notes: string[];
}

/** A reference to a variable in our config, which takes upper case only. */
export function reference(name: string, notes: string[], fallback?: string): string {
  const upper = name.toUpperCase();
  if (upper !== name) notes.push(`the variable ${name} is ${upper} here`);
  return `\${${upper}${fallback === undefined ? "" : `:-${fallback}`}}`;
}

function editorValue(name: string, folder: string): string {
  if (name === "userHome") return homedir();
  if (name === "workspaceFolderBasename") return basename(folder);
  return name === "pathSeparator" || name === "/" ? sep : folder;
}

/** One string of another client's entry, with its references written our way. No variable is ever looked up. */
export function translate(text: string, field: string, { dialect, folder, given, notes }: Translation): string {
  const syntax = [...SYNTAX[dialect], ...(dialect === "gemini" && BARE_IN.has(field) ? [BARE] : []), LOOKALIKE];
  return text.replace(new RegExp(syntax.join("|"), "g"), (whole: string, ...rest: unknown[]) => {
    const { name, fallback, kind, id = "", editor, literal } = rest.at(-1) as Record<string, string | undefined>;
    if (editor) {
      if (/workspace|PROJECT/.test(editor)) notes.push(`${whole} is now ${editorValue(editor, folder)}`);
      return editorValue(editor, folder);
    }
    if (kind) {
      const words = (kind === "file" ? basename(id) : id).replace(/([a-z])([A-Z])/g, "$1_$2");
      const variable = words
        .toUpperCase()
        .replace(/\W+/g, "_")
        .replace(/^_(?=[A-Z])/, "")
        .replace(/^\d/, "_$&");
      notes.push(`the value behind ${whole} is not carried; it is now the variable ${variable}`);
      return `\${${variable}}`;
    }
    if (!name && !literal) return whole;
    // As mcp-remote does, a server may fill in its own arguments from its `env`.
    const byServer = field === "args" && given.includes(name ?? whole.slice(2, -1)) && /^\$\{\w+\}$/.test(whole);
    if (name && !(byServer && dialect === "unknown")) return reference(name, notes, fallback);
    if (!byServer) notes.push(`${whole} was plain text there, and stays so as $${whole}`);
    return `$${whole}`;
  });
}
