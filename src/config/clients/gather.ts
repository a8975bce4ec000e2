import { resolve } from "node:path";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, membersOf, valueAt } from "../../json.ts";
import { looksLikeRestriction } from "../guards.ts";
import { isFacadeUrl } from "../paths.ts";
import { Conversion } from "./conversion.ts";
import { convert } from "./convert.ts";
import type { Dialect, Whereabouts } from "./dialects.ts";
import { entriesIn, HOLDERS, isEntry } from "./layouts.ts";
import { fromHostEntry, tieToHost } from "./openclaw.ts";
import { restrictionsOf } from "./restrictions/restrictions.ts";
import { type Restriction, ruleSource } from "./restrictions/source.ts";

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
export interface Origin extends Whereabouts {
  document: JsonObject;
  /** Absent for a snippet. */
  file?: string;
}

const OLD_PLUGIN = ["plugins", "entries", "plugin-mcp-client"];

/** Whether an entry leads to Clawspan itself. A hub that ran it would start copies of itself without end. */
export function isOurs(entry: JsonObject): boolean {
  const words = [entry.command, entry.args].flat().join(" ");
  const runsUs = /(^|[\s/\\])clawspan(@\S+|\.js|\.cmd)?\s(.*\s)?(serve|expose)(\s|$)/.test(words);
  return runsUs || isFacadeUrl(entry.url) || JSON.stringify(entry).includes("CLAWSPAN_TOKEN");
}

function membersAt(document: unknown, path: string[], known: string[] = []): [string, unknown][] {
  const holder = entriesIn(valueAt(document, ...path) ?? {});
  if (!holder) throw new Fault("usage", `${path.join(".")}: expected an object with one key per server.`);
  // Gemini CLI and OpenClaw keep settings where opencode keeps servers.
  return Object.entries(holder).filter(
    ([name, value]) => path.join() !== "mcp" || isEntry(value) || known.includes(name),
  );
}

function oldPlugin({ document }: Origin): JsonObject | undefined {
  const places = OLD_PLUGIN.map((_key, from) => valueAt(document, ...OLD_PLUGIN.slice(from)));
  return places.find(isObject);
}

/** Codex, and opencode under `mcp`, lay a later file's entry over an earlier one, option by option. */
function overlay(earlier: unknown, later: unknown): unknown {
  if (!isObject(earlier) || !isObject(later)) return later;
  const options = Object.entries(later).map(([key, value]) => [key, overlay(earlier[key], value)]);
  return { ...earlier, ...Object.fromEntries(options) };
}

/** An entry whose options are ours as they stand. */
function unconverted(entry: JsonObject): Conversion {
  const to = new Conversion("openclaw");
  Object.assign(to.entry, entry);
  return to;
}

function restricted(name: string, to: Conversion, restrict: Restriction): Arrival {
  restrict(name, to);
  return { name, entry: to.entry, notes: [...new Set(to.notes)] };
}

function arrive(name: string, value: unknown, origin: Origin, restrict: Restriction): Arrival {
  const left = (reason: string): Arrival => ({ name, notes: [reason] });
  if (!isEntry(value)) return left("it has no command and no URL");
  if (isOurs(value)) return left("it is Clawspan itself");
  if (origin.dialect === "openclaw") {
    const tie = tieToHost(value);
    return tie ? left(tie) : restricted(name, unconverted(fromHostEntry(value, origin.document)), restrict);
  }
  const to = convert(name, value, origin);
  const scheme = /^(?!https?:)([a-z]+):\/\//i.exec(`${to.entry.url}`)?.[1];
  if (scheme && !to.entry.command) return left(`Clawspan does not speak ${scheme}://`);
  return restricted(name, to, restrict);
}

/** The servers of some documents of one client. A later one wins. */
export function gather(origins: Origin[]): Haul {
  const servers = new Map<string, Arrival>();
  const haul = { settings: {}, notes: [] as string[] };
  // Claude Code's user file has a part for each project, which wins over the project's own file.
  const locals = origins.flatMap((origin) => {
    const document = valueAt(origin.document, "projects", origin.folder.replaceAll("\\", "/"));
    return isObject(document) ? { ...origin, document, isProject: true } : [];
  });
  const all = [...origins, ...locals];
  const documents = all.map(({ document }) => document);
  const written = new Map<string, unknown>();
  const underMcp = documents.flatMap((document) => membersAt(document, ["mcp"]).map(([name]) => name));
  const holders = [...HOLDERS.slice(1).map((path) => path.join(".")), ...underMcp.map((name) => `mcp.${name}`)];
  for (const origin of all) {
    const restrict = restrictionsOf(origin.dialect, ruleSource(documents, origin.folder, origin.file), holders);
    for (const path of HOLDERS) {
      for (const [name, later] of membersAt(origin.document, path, underMcp)) {
        const value = /^mcp(_servers)?$/.test(path.join()) ? overlay(written.get(name), later) : later;
        written.set(name, value);
        if (!isFacadeUrl(valueAt(value, "url"))) servers.set(name, arrive(name, value, origin, restrict));
      }
    }
    haul.notes.push(...remarks(origin));

    const plugin = oldPlugin(origin);
    const { servers: _servers, ...options } = membersOf(plugin?.config);
    Object.assign(haul.settings, options);
    const guards = Object.keys(options).filter((option) => looksLikeRestriction(option, options[option]));
    const restrictOld: Restriction = (name, to) => {
      restrict(name, to);
      for (const option of guards) to.unknown([option], options[option]);
    };
    for (const [name, entry] of membersAt(plugin, ["config", "servers"])) {
      const usable = isEntry(entry) && !isOurs(entry);
      servers.set(
        name,
        usable ? restricted(name, unconverted(entry), restrictOld) : arrive(name, entry, origin, restrict),
      );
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
  const isOpencodes = (entry: unknown): boolean => /^(local|remote)$/.test(`${valueAt(entry, "type")}`);
  if (Object.values(membersOf(valueAt(document, "mcp", "servers"))).some(isOpencodes)) return "opencode";
  if (Object.values(document.mcp ?? {}).some(isEntry)) return "opencode";
  if (("plugins" in document || "gateway" in document) && !("mcpServers" in document)) return "openclaw";
  if ("projects" in document) return "claude-code";
  // VS Code's settings.json has `mcp.servers` too.
  const isEditors = /"inputs":|\$\{[a-z]/.test(JSON.stringify(document.mcp ?? {}));
  return valueAt(document, "mcp", "servers") && Object.keys(document).length === 1 && !isEditors
    ? "openclaw"
    : "unknown";
}
