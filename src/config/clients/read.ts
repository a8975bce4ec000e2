import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Fault } from "../../errors.ts";
import { Document } from "../document.ts";
import { ConfigFiles } from "../files.ts";
import { expandHome } from "../paths.ts";
import { CLIENT_IDS, CLIENTS, type ClientId } from "./clients.ts";
import { dialectByShape, gather, type Haul, type Origin } from "./gather.ts";
import { ENABLEMENT } from "./restrictions/gemini.ts";

export interface FileHaul extends Haul {
  files: string[];
}

/** A copy of Gemini CLI's folder may have any name. */
function byNeighbour(file: string): ClientId | undefined {
  return basename(file) === "settings.json" && existsSync(join(dirname(file), ENABLEMENT)) ? "gemini" : undefined;
}

function open(file: string, client?: ClientId): Origin {
  const path = file.replaceAll("\\", "/");
  const named = client ?? CLIENT_IDS.find((id) => CLIENTS[id].path.test(path)) ?? byNeighbour(file);
  const written = new Document(file, named === "codex").value;
  // VS Code also reads a portable form, which has the variables of Claude Code.
  const dialect = !named || (named === "vscode" && "mcpServers" in written) ? dialectByShape(written) : named;
  const inProject = named && CLIENTS[named].project.findLast((each: string) => path.endsWith(`/${each}`));
  const forUser = named && CLIENTS[named].user().includes(file);
  const beside = inProject ? resolve(file.slice(0, -inProject.length)) : dirname(file);
  return {
    document: dialect === "openclaw" ? (new ConfigFiles().document(file) ?? {}) : written,
    dialect,
    file,
    folder: forUser ? process.cwd() : beside,
  };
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
