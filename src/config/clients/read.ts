import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { Fault } from "../../errors.ts";
import { Document } from "../document.ts";
import { ConfigFiles } from "../files.ts";
import { expandHome } from "../paths.ts";
import { CLIENT_IDS, CLIENTS, type ClientId } from "./clients.ts";
import { dialectByShape, gather, type Haul, type Origin } from "./gather.ts";
import { withHolder } from "./layouts.ts";
import { ENABLEMENT } from "./restrictions/gemini.ts";

export interface FileHaul extends Haul {
  files: string[];
}

/** A copy of Gemini CLI's folder may have any name. */
function byNeighbour(file: string): ClientId | undefined {
  return basename(file) === "settings.json" && existsSync(join(dirname(file), ENABLEMENT)) ? "gemini" : undefined;
}

/** JSON5 would drop such a backslash without a word. */
function checkBackslashes(file: string): void {
  const lines = new ConfigFiles().text(file)?.split("\n") ?? [];
  const at = lines.findIndex((line) => /^(?!\s*\/\/).*"[A-Za-z]:\\[^\\/"bfnrtu]/.test(line));
  if (at >= 0) throw new Fault("usage", `${file}, line ${at + 1}: write each backslash of a Windows path twice.`);
}

function open(file: string, client?: ClientId): Origin {
  const path = file.replaceAll("\\", "/");
  const named = client ?? CLIENT_IDS.find((id) => CLIENTS[id].path.test(path)) ?? byNeighbour(file);
  if (named !== "codex" && named !== "openclaw") checkBackslashes(file);
  const written = withHolder(new Document(file, named === "codex").value, file);
  // VS Code also reads a portable form, which has the variables of Claude Code.
  const dialect = !named || (named === "vscode" && "mcpServers" in written) ? dialectByShape(written) : named;
  const document = dialect === "openclaw" ? (new ConfigFiles().document(file) ?? {}) : written;
  return { document, dialect, file, ...belonging(file, named) };
}

function belonging(file: string, client?: ClientId): Pick<Origin, "folder" | "isProject"> {
  if (client && CLIENTS[client].user().includes(file)) return { folder: process.cwd() };
  const path = file.replaceAll("\\", "/");
  const known = client && CLIENTS[client].project.findLast((each: string) => path.endsWith(`/${each}`));
  // Clients that we do not know keep a project's file in a hidden folder too, such as .roo/mcp.json.
  const within = known ?? (client === "openclaw" ? undefined : /(?<=\/)(\.[^/]+\/[^/]+|\.mcp\.json)$/.exec(path)?.[0]);
  if (!within) return { folder: dirname(file) };
  const folder = resolve(file.slice(0, -within.length));
  return known || folder !== homedir() ? { folder, isProject: true } : { folder: dirname(file) };
}

/** One file, read as `client` would, or else as its path or its shape suggests. */
export function readFile(path: string, client?: ClientId): FileHaul {
  const file = resolve(expandHome(path));
  return { files: [file], ...gather([open(file, client)]) };
}

/** All that a client would load in the current folder. */
export function readClient(client: ClientId): FileHaul {
  const { title, user, project } = CLIENTS[client];
  const places = [...new Set([...user(), ...project].map((file) => resolve(file)))];
  const files = places.filter((file) => existsSync(file));
  if (files.length === 0)
    throw new Fault("usage", `${title} has no config here. Looked for:\n  ${places.join("\n  ")}`);
  return { files, ...gather(files.map((file) => open(file, client))) };
}
