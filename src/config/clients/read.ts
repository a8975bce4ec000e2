import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, valueAt } from "../../json.ts";
import { Document } from "../document.ts";
import { ConfigFiles } from "../files.ts";
import { expandHome, isFacadeUrl } from "../paths.ts";
import { CLIENT_IDS, CLIENTS, type ClientId } from "./clients.ts";
import { type Arrival, convert } from "./convert.ts";
import type { Dialect } from "./dialects.ts";
import { fromHostEntry, tieToHost } from "./openclaw.ts";
import { claudeSettings, restrict } from "./restrictions.ts";

/** What other configs hold, in our form. */
export interface Haul {
  files: string[];
  servers: Arrival[];
  /** Options beside the servers, from the old plugin's block. */
  settings: JsonObject;
  notes: string[];
}

interface Source {
  document: JsonObject;
  dialect: Dialect;
  /** The project that it belongs to. */
  folder: string;
}

const OLD_PLUGIN = ["plugins", "entries", "plugin-mcp-client"];
const HOLDERS = [
  ["mcp"],
  ["mcp", "servers"],
  ["mcp_servers"],
  ["context_servers"],
  ["mcpServers"],
  ["servers"],
  ["config", "servers"],
];
const TARGETS = ["command", "url", "httpUrl", "serverUrl", "baseUrl", "base_url"];

export const isEntry = (value: unknown): value is JsonObject =>
  isObject(value) && TARGETS.some((key) => typeof value[key] === "string" || Array.isArray(value[key]));

/** Whether an entry leads to Clawspan itself. A hub that ran it would start copies of itself without end. */
export function isOurs(entry: JsonObject): boolean {
  const words = [entry.command, entry.args].flat().join(" ");
  const runsUs = /(^|[\s/\\])clawspan(@\S+|\.js|\.cmd)?\s(.*\s)?(serve|expose)(\s|$)/.test(words);
  return runsUs || isFacadeUrl(entry.url) || JSON.stringify(entry).includes("CLAWSPAN_TOKEN");
}

function membersAt(document: unknown, path: string[]): [string, unknown][] {
  const holder = valueAt(document, ...path) ?? {};
  if (!isObject(holder)) throw new Fault("usage", `${path.join(".")}: expected an object with one key per server.`);
  // Gemini CLI and OpenClaw keep settings where opencode keeps servers.
  return Object.entries(holder).filter(([, value]) => path.join() !== "mcp" || isEntry(value));
}

function oldPlugin({ document }: Source): JsonObject | undefined {
  const places = OLD_PLUGIN.map((_key, from) => valueAt(document, ...OLD_PLUGIN.slice(from)));
  return places.find(isObject);
}

function arrive(name: string, value: unknown, source: Source, settings: unknown[]): Arrival {
  const left = (reason: string): Arrival => ({ name, notes: [reason] });
  if (!isEntry(value)) return left("it has no command and no URL");
  if (isOurs(value)) return left("it is Clawspan itself");
  if (source.dialect === "openclaw") {
    const tie = tieToHost(value);
    return tie ? left(tie) : { name, entry: fromHostEntry(value, source.document), notes: [] };
  }
  const to = convert(value, source.dialect, source.folder);
  const scheme = /^(?!https?:)([a-z]+):\/\//i.exec(`${to.entry.url}`)?.[1];
  if (scheme && !to.entry.command) return left(`Clawspan does not speak ${scheme}://`);
  restrict(name, to, settings);
  return { name, entry: to.entry, notes: [...new Set(to.notes)] };
}

/** The servers of some documents of one client. A later one wins, a whole entry at a time. */
export function gather(sources: Source[]): Omit<Haul, "files"> {
  const servers = new Map<string, Arrival>();
  const haul = { settings: {}, notes: [] as string[] };
  // Claude Code's user file has a part for each project, which wins over the project's own file.
  const locals = sources.flatMap((source) => {
    const document = valueAt(source.document, "projects", source.folder.replaceAll("\\", "/"));
    return isObject(document) ? { ...source, document } : [];
  });
  const documents = [...sources, ...locals].map(({ document }) => document);
  for (const source of [...sources, ...locals]) {
    const settings = [...documents, ...(source.dialect === "claude-code" ? claudeSettings(source.folder) : [])];
    for (const [name, value] of HOLDERS.flatMap((path) => membersAt(source.document, path))) {
      if (!isFacadeUrl(valueAt(value, "url"))) servers.set(name, arrive(name, value, source, settings));
    }
    haul.notes.push(...remarks(source));

    const plugin = oldPlugin(source);
    const { servers: _servers, ...options } = isObject(plugin?.config) ? plugin.config : {};
    Object.assign(haul.settings, options);
    // The old plugin's options are ours as they stand.
    for (const [name, entry] of membersAt(plugin, ["config", "servers"])) {
      const usable = isEntry(entry) && !isOurs(entry);
      servers.set(name, usable ? { name, entry, notes: [] } : arrive(name, entry, source, []));
    }
  }
  return { ...haul, servers: [...servers.values()] };
}

/** What a document has that is left behind as a whole. */
function remarks(source: Source): string[] {
  const { document, dialect, folder } = source;
  const projects = Object.entries(isObject(document.projects) ? document.projects : {})
    .filter(([path, project]) => resolve(path) !== folder && membersAt(project, ["mcpServers"]).length > 0)
    .map(([path]) => `Claude Code has more servers for ${path}. Import from that folder to get them.`);
  const merges = dialect === "mcporter" && `${document.imports}` !== "";
  const oldIsOn = oldPlugin(source) && oldPlugin(source)?.enabled !== false;
  return [
    projects,
    merges ? "mcporter also uses the servers of other clients. Import each of those by its name." : [],
    oldIsOn ? "Turn the old plugin off: openclaw plugins disable plugin-mcp-client" : [],
  ].flat();
}

export function dialectByShape(document: JsonObject): Dialect {
  if ("mcp_servers" in document) return "codex";
  if ("plugins" in document || "gateway" in document) return "openclaw";
  if ("projects" in document) return "claude-code";
  if (Object.values(document.mcp ?? {}).some(isEntry)) return "opencode";
  // VS Code's settings.json has `mcp.servers` too.
  const isEditors = /"inputs":|\$\{[a-z]/.test(JSON.stringify(document.mcp ?? {}));
  return valueAt(document, "mcp", "servers") && Object.keys(document).length === 1 && !isEditors
    ? "openclaw"
    : "unknown";
}

function open(file: string, client?: ClientId): Source {
  const path = file.replaceAll("\\", "/");
  const named = client ?? CLIENT_IDS.find((id) => CLIENTS[id].path.test(path));
  const written = new Document(file, named === "codex").value;
  // VS Code also reads a portable form, which has the variables of Claude Code.
  const dialect = !named || (named === "vscode" && "mcpServers" in written) ? dialectByShape(written) : named;
  const inProject = named && CLIENTS[named].project.find((each: string) => path.endsWith(`/${each}`));
  const forUser = named && CLIENTS[named].user().includes(file);
  const beside = inProject ? resolve(file.slice(0, -inProject.length)) : dirname(file);
  return {
    document: dialect === "openclaw" ? (new ConfigFiles().document(file) ?? {}) : written,
    dialect,
    folder: forUser ? process.cwd() : beside,
  };
}

/** One file, read as `client` would, or else as its path or its shape suggests. */
export function readFile(path: string, client?: ClientId): Haul {
  const file = resolve(expandHome(path));
  return { files: [file], ...gather([open(file, client)]) };
}

/** All that a client would load in the current folder. */
export function readClient(client: ClientId): Haul {
  const { title, user, project } = CLIENTS[client];
  const places = [...new Set([...user(), ...project].map((file) => resolve(file)))];
  const files = places.filter((file) => existsSync(file));
  if (files.length === 0)
    throw new Fault("usage", `${title} has no config here. Looked for:\n  ${places.join("\n  ")}`);
  return { files, ...gather(files.map((file) => open(file, client))) };
}
