import { dirname, resolve } from "node:path";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, mapStrings, membersOf, valueAt } from "../../json.ts";
import { ConfigFiles } from "../files.ts";

// The ways in which a file may hold its servers.

/** The keys that lead to them. */
export const HOLDERS = [
  ["mcp"],
  ["mcp", "servers"],
  ["mcp_servers"],
  ["context_servers"],
  ["amp.mcpServers"],
  ["mcpServers"],
  ["servers"],
  ["config", "servers"],
];
const TARGETS = ["command", "url", "httpUrl", "serverUrl", "baseUrl", "base_url"];

export const isEntry = (value: unknown): value is JsonObject =>
  isObject(value) &&
  TARGETS.some((key) => (typeof value[key] === "string" && value[key] !== "") || Array.isArray(value[key]));

/** Zed may have the program's path, arguments and variables inside `command`, and Cline has them inside `transport`. */
function flattened(entry: unknown): unknown {
  if (isObject(entry) && isEntry(entry.transport)) return { ...entry, transport: null, ...entry.transport };
  if (!isObject(entry) || !isObject(entry.command)) return entry;
  const { path, ...rest } = entry.command;
  return { ...entry, ...rest, command: path };
}

/** Entries by name, from an object, or from a list in which each has a name of its own. Undefined if it is neither. */
export function entriesIn(holder: unknown): JsonObject | undefined {
  if (!isObject(holder) && !Array.isArray(holder)) return undefined;
  const pairs = isObject(holder)
    ? Object.entries(holder)
    : holder.map((entry) => [valueAt(entry, "id") ?? valueAt(entry, "name"), entry]);
  const entries = Object.fromEntries(pairs.map(([name, entry]) => [name, flattened(entry)]));
  const isNamed = pairs.every(([name]) => typeof name === "string") && Object.keys(entries).length === pairs.length;
  return isNamed ? entries : undefined;
}

/** Entries with no holder around them. What is no object stays beside them, since it may restrict them. */
export function fromBareEntries(document: JsonObject): JsonObject {
  const part = (objects: boolean): JsonObject =>
    Object.fromEntries(Object.entries(document).filter(([, value]) => isObject(value) === objects));
  return { ...part(false), servers: part(true) };
}

/** The one server in the manifest of an MCP bundle. A setting that is not required has its default. */
function fromManifest({ name, server, user_config }: JsonObject): JsonObject {
  const { platform_overrides, ...usual } = membersOf(valueAt(server, "mcp_config"));
  const here = membersOf(valueAt(platform_overrides, process.platform));
  const entry = { ...usual, ...here, env: { ...membersOf(usual.env), ...membersOf(here.env) } };
  const withDefault = (whole: string, key: string): string => {
    const { default: value = "", required } = membersOf(valueAt(user_config, key));
    return required || /[{}]/.test(`${value}`) ? whole : `\${user_config.${key}:-${value}}`;
  };
  return {
    servers: { [`${name}`]: mapStrings(entry, (text) => text.replace(/\$\{user_config\.(\w+)\}/g, withDefault)) },
  };
}

/** Codex has one redirect address for all servers that name none. */
function withCodexCallback(document: JsonObject): JsonObject {
  const { mcp_oauth_callback_url: callback_url, mcp_oauth_callback_port: callback_port, mcp_servers } = document;
  const shared = { ...(callback_url ? { callback_url } : {}), ...(callback_port ? { callback_port } : {}) };
  const entries = Object.entries(membersOf(mcp_servers)).map(([name, entry]) => [
    name,
    isObject(entry) && isObject(entry.oauth) ? { ...entry, oauth: { ...shared, ...entry.oauth } } : entry,
  ]);
  return isObject(mcp_servers) ? { ...document, mcp_servers: Object.fromEntries(entries) } : document;
}

/** A plugin's manifest may name the file that has its servers, from the plugin's folder. */
function withNamedFile(document: JsonObject, file: string): JsonObject {
  const named = resolve(dirname(file), /\.\w+-plugin$/.test(dirname(file)) ? ".." : ".", `${document.mcpServers}`);
  const found = new ConfigFiles().value(named);
  if (!isObject(found)) throw new Fault("usage", `${file}: mcpServers names ${named}, which holds no servers.`);
  return { ...document, mcpServers: found.mcpServers ?? found };
}

/** A file's content, with its servers under one of the holders. */
export function withHolder(document: JsonObject, file: string): JsonObject {
  if (isObject(valueAt(document, "server", "mcp_config"))) return fromManifest(document);
  if (typeof document.mcpServers === "string") return withNamedFile(document, file);
  // VS Code's settings, in a workspace file or a dev container.
  const inner = [document.settings, valueAt(document, "customizations", "vscode")].find((each) => valueAt(each, "mcp"));
  if (isObject(inner)) return inner;
  const isBare =
    HOLDERS.every((path) => valueAt(document, ...path) === undefined) && Object.values(document).every(isObject);
  return isBare && Object.values(document).some(isEntry) ? fromBareEntries(document) : withCodexCallback(document);
}
