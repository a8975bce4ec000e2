import { resolve } from "node:path";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, membersOf, valueAt } from "../../json.ts";
import { isFacadeUrl } from "../paths.ts";
import { convert } from "./convert.ts";
import type { Dialect } from "./dialects.ts";
import { fromHostEntry, tieToHost } from "./openclaw.ts";
import { claudeSettings, restrict } from "./restrictions.ts";

/** A server from elsewhere, in our form. With no `entry`, it cannot come, and the notes say why. */
export interface Arrival {
  name: string;
  entry?: JsonObject;
  /** What changed on the way, or was left behind. */
  notes: string[];
}

/** What other configs hold, in our form. */
export interface Haul {
  servers: Arrival[];
  /** Options beside the servers, from the old plugin's block. */
  settings: JsonObject;
  notes: string[];
}

/** One parsed file or snippet. */
export interface Origin {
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

function oldPlugin({ document }: Origin): JsonObject | undefined {
  const places = OLD_PLUGIN.map((_key, from) => valueAt(document, ...OLD_PLUGIN.slice(from)));
  return places.find(isObject);
}

function arrive(name: string, value: unknown, origin: Origin, settings: unknown[]): Arrival {
  const left = (reason: string): Arrival => ({ name, notes: [reason] });
  if (!isEntry(value)) return left("it has no command and no URL");
  if (isOurs(value)) return left("it is Clawspan itself");
  if (origin.dialect === "openclaw") {
    const tie = tieToHost(value);
    return tie ? left(tie) : { name, entry: fromHostEntry(value, origin.document), notes: [] };
  }
  const to = convert(value, origin.dialect, origin.folder);
  const scheme = /^(?!https?:)([a-z]+):\/\//i.exec(`${to.entry.url}`)?.[1];
  if (scheme && !to.entry.command) return left(`Clawspan does not speak ${scheme}://`);
  restrict(name, to, settings);
  return { name, entry: to.entry, notes: [...new Set(to.notes)] };
}

/** The servers of some documents of one client. A later one wins, a whole entry at a time. */
export function gather(origins: Origin[]): Haul {
  const servers = new Map<string, Arrival>();
  const haul = { settings: {}, notes: [] as string[] };
  // Claude Code's user file has a part for each project, which wins over the project's own file.
  const locals = origins.flatMap((origin) => {
    const document = valueAt(origin.document, "projects", origin.folder.replaceAll("\\", "/"));
    return isObject(document) ? { ...origin, document } : [];
  });
  const all = [...origins, ...locals];
  const documents = all.map(({ document }) => document);
  for (const origin of all) {
    const settings = [...documents, ...(origin.dialect === "claude-code" ? claudeSettings(origin.folder) : [])];
    for (const [name, value] of HOLDERS.flatMap((path) => membersAt(origin.document, path))) {
      if (!isFacadeUrl(valueAt(value, "url"))) servers.set(name, arrive(name, value, origin, settings));
    }
    haul.notes.push(...remarks(origin));

    const plugin = oldPlugin(origin);
    const { servers: _servers, ...options } = membersOf(plugin?.config);
    Object.assign(haul.settings, options);
    // The old plugin's options are ours as they stand.
    for (const [name, entry] of membersAt(plugin, ["config", "servers"])) {
      const usable = isEntry(entry) && !isOurs(entry);
      servers.set(name, usable ? { name, entry, notes: [] } : arrive(name, entry, origin, []));
    }
  }
  return { ...haul, servers: [...servers.values()] };
}

/** What a document has that is left behind as a whole. */
function remarks(origin: Origin): string[] {
  const { document, dialect, folder } = origin;
  const projects = Object.entries(membersOf(document.projects))
    .filter(([path, project]) => resolve(path) !== folder && membersAt(project, ["mcpServers"]).length > 0)
    .map(([path]) => `Claude Code has more servers for ${path}. Import from that folder to get them.`);
  const merges = dialect === "mcporter" && `${document.imports}` !== "";
  const plugin = oldPlugin(origin);
  const oldIsOn = plugin && plugin.enabled !== false;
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
