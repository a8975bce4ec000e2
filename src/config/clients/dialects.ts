import { homedir } from "node:os";
import { basename, sep } from "node:path";
import type { JsonObject } from "../../json.ts";
import type { ClientId } from "./clients.ts";

/** A client, or `unknown` for a snippet or a file that could be anyone's. */
export type Dialect = ClientId | "unknown";

const NAME = "[A-Za-z_]\\w*";
const FALLBACK = "(?::-(?<fallback>[^}]*))?";
const BRACED = `\\$\\{(?<name>${NAME})${FALLBACK}\\}`;
const UPPER = `\\$\\{(?<name>[A-Z_][A-Z0-9_]*)${FALLBACK}\\}`;
const ENV = `\\$\\{env:(?://)?(?<name>${NAME})${FALLBACK}\\}`;
const ASKED = "\\$\\{(?<kind>input|file|command|config):(?<id>[^}]+)\\}";
/** What a plugin or a bundle asks for when it is installed. */
const USER_CONFIG = "\\$\\{(?<kind>user_config)\\.(?<id>[\\w.-]+)(?::-(?<fallback>[^}]*))?\\}";
const SECRETS = "\\$\\{\\{ *(?<kind>secrets|inputs|env)\\.(?<id>[\\w.-]+) *\\}\\}";
const FOLDERS =
  "workspace(?:Folder|Root|Path)|workspaceFolderBasename|CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT)|extensionPath|__dirname";
const EDITOR = `\\$\\{(?<editor>userHome|pathSeparator|/|${FOLDERS})(?::-[^}]*)?\\}`;
const BARE = `\\$(?<bare>${NAME})`;
/** What someone may have meant as a reference. A bare name must look like a variable's, or it may be part of a password. */
const USUAL = "(?:HOME|USER|PWD|PATH|(?:LOCAL)?APPDATA|USERPROFILE|[A-Z]+_[A-Z0-9_]+)";
const STRAY = `(?<stray>\\$\\{\\{[^}]*\\}\\}|\\$\\{[^}]+\\}|\\{(?:env|file):[^}]+\\}|(?<![^\\s=:"'])(?:\\$(?:env:)?${USUAL}\\b|%${USUAL}%))`;
/** Text that we would take for a reference, in a client that does not. */
const LOOKALIKE = "(?<literal>\\$\\{[A-Z_][A-Z0-9_]*(?::-[^}]*)?\\})";
/** Already escaped in our way. */
const ESCAPED = "(?<escaped>\\$\\$\\{[^}]*\\})";

/** What each client fills in. One rule for all would take the `$` of a literal password for a variable. */
const SYNTAX: Record<Dialect, string[]> = {
  "claude-desktop": [],
  "claude-code": [EDITOR, USER_CONFIG, BRACED],
  cursor: [EDITOR, ENV],
  vscode: [EDITOR, ENV, ASKED],
  codex: [],
  kiro: [BRACED],
  gemini: [EDITOR, BRACED, BARE, ...(process.platform === "win32" ? [`%(?<name>${NAME})%`] : [])],
  windsurf: [ENV, ASKED],
  opencode: [`\\{env:(?<name>${NAME})\\}`, "\\{(?<kind>file):(?<id>[^}]+)\\}"],
  mcporter: [BRACED, `\\$env:(?<name>${NAME})`],
  openclaw: [ESCAPED, UPPER],
  unknown: [ESCAPED, EDITOR, ENV, ASKED, USER_CONFIG, SECRETS, UPPER, `\\{env:(?<name>${NAME})\\}`],
};

/** Whose entry it is, and where it belongs. */
export interface Whereabouts {
  dialect: Dialect;
  /** The project that its file belongs to, or else the folder that its paths are relative to. */
  folder: string;
  /** Whether the client has the server in that project alone. */
  isProject?: boolean;
}

interface Translation extends Whereabouts {
  server: string;
  /** The variables that the entry gives its own process. */
  given: JsonObject;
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
export function translate(text: string, field: string, context: Translation): string {
  const { dialect, folder, isProject, server, given, notes } = context;
  const syntax = [...SYNTAX[dialect], LOOKALIKE, STRAY];
  const asText = (whole: string): string => {
    notes.push(`${whole} in "${field}" is not filled in, and stays as plain text`);
    return whole;
  };
  // Its words may be a password, so they are not quoted.
  if (field !== "args" && /\$\([a-z]+ /.test(text)) asText("$(…)");
  // Gemini CLI leaves an unset variable in an argument, where a script may then fill it in.
  const isScripts = (name: string): boolean =>
    field === "args" &&
    (name !== name.toUpperCase() || text.includes(`${name}=`) || /^[^$]+$/.test(`${given[name] ?? ""}`));
  return text.replace(new RegExp(syntax.join("|"), "g"), (whole: string, ...rest: unknown[]) => {
    const groups = rest.at(-1) as Record<string, string | undefined>;
    const { bare, name = bare, fallback, kind, id = "", literal, stray } = groups;
    if (stray || (bare && isScripts(bare))) return asText(whole);
    const editor = name === "PWD" && isProject ? name : groups.editor;
    if (editor) {
      if (!/^(userHome|pathSeparator|\/)$/.test(editor)) notes.push(`${whole} is now ${editorValue(editor, folder)}`);
      return editorValue(editor, folder);
    }
    if (kind) {
      // Each plugin has its own `token`, and one's must not go to another's server.
      const label = kind === "user_config" ? `${server}_${id}` : id;
      const words = (kind === "file" ? basename(id) : label).replace(/([a-z])([A-Z])/g, "$1_$2");
      const variable = words
        .toUpperCase()
        .replace(/\W+/g, "_")
        .replace(/^_(?=[A-Z])/, "")
        .replace(/^\d/, "_$&");
      notes.push(`the value behind ${whole} is not carried; it is now the variable ${variable}`);
      return reference(variable, notes, fallback);
    }
    if (!name && !literal) return whole;
    // As mcp-remote does, a server may fill in its own arguments from its `env`.
    const byServer = field === "args" && Object.hasOwn(given, name ?? whole.slice(2, -1)) && /^\$\{\w+\}$/.test(whole);
    if (name && !(byServer && dialect === "unknown")) return reference(name, notes, fallback);
    if (!byServer) notes.push(`${whole} was plain text there, and stays so as $${whole}`);
    return `$${whole}`;
  });
}
