import { Fault } from "../errors.ts";
import { isObject, type JsonObject, membersOf, valueAt } from "../json.ts";
import type { RawEntry } from "./entry.ts";
import { parseOptions } from "./options.ts";
import { isFacadeUrl } from "./paths.ts";
import { type Settings, settingsSchema } from "./schema.ts";

/** What one file contributes to the config. */
export interface Contribution {
  entries: RawEntry[];
  settings: Partial<Settings>;
  warnings: string[];
}

const SERVER_HOLDERS = [["mcp", "servers"], ["mcpServers"], ["servers"]];
export const pluginBlock = (id: string): string[] => ["plugins", "entries", id, "config"];

function entriesAt(document: JsonObject, file: string, path: string[]): RawEntry[] {
  const servers = valueAt(document, ...path) ?? {};
  const key = path.join(".");
  if (!isObject(servers)) throw new Fault("usage", `${file}: ${key}: expected an object with one key per server.`);
  return Object.entries(servers)
    .filter(([, value]) => !isFacadeUrl(valueAt(value, "url")))
    .map(([name, value]) => ({ name, file, key: `${key}.${name}`, value }));
}

function readBlock(document: JsonObject, file: string, path: string[]): Contribution {
  const block = valueAt(document, ...path) ?? {};
  if (!isObject(block)) throw new Fault("usage", `${file}: ${path.join(".")}: expected an object.`);
  const { servers: _servers, mcpServers: _mcpServers, mcp: _mcp, $schema: _schema, ...options } = block;
  const contribution: Contribution = {
    entries: SERVER_HOLDERS.flatMap((holder) => entriesAt(document, file, [...path, ...holder])),
    settings: {},
    warnings: [],
  };
  // One at a time, so that a wrong setting costs only itself.
  for (const [key, option] of Object.entries(options)) {
    const { value, wrong, unknown } = parseOptions(settingsSchema, { [key]: option }, ["servers", "mcpServers"]);
    const [remark] = [...wrong, ...unknown];
    if (remark) contribution.warnings.push(`${file}: ${[...path, key].join(".")}: ${remark.message}. It is ignored.`);
    else Object.assign(contribution.settings, { [key]: valueAt(value, key) });
  }
  return contribution;
}

/** Later contributions win, a whole entry at a time. */
export function combine(contributions: Contribution[]): Contribution {
  const entries = new Map(contributions.flatMap((each) => each.entries).map((entry) => [entry.name, entry]));
  return {
    entries: [...entries.values()],
    settings: Object.assign({}, ...contributions.map((each) => each.settings)),
    warnings: contributions.flatMap((each) => each.warnings),
  };
}

/** The plugin's block in OpenClaw's config. */
export function fromHostConfig(document: JsonObject, file: string): Contribution {
  return readBlock(document, file, pluginBlock("clawspan"));
}

/** `--config` may name a whole OpenClaw config, which takes our options only in the plugin's block. */
export function isHostConfig(document: JsonObject): boolean {
  return ["plugins", "gateway", "agents"].some((key) => key in document);
}

/** Our own file, or the one given with `--config`. */
export function fromOwnConfig(document: JsonObject, file: string): Contribution {
  if (!isHostConfig(document)) {
    // The loader reads `tools.deny` itself. Anything else there is named as unknown.
    const { tools, ...rest } = document;
    const others = Object.entries(membersOf(tools)).flatMap(([key, value]) =>
      key === "deny" ? [] : [[`tools.${key}`, value]],
    );
    return readBlock(isObject(tools) ? { ...rest, ...Object.fromEntries(others) } : document, file, []);
  }
  return combine([
    { entries: SERVER_HOLDERS.flatMap((holder) => entriesAt(document, file, holder)), settings: {}, warnings: [] },
    readBlock(document, file, pluginBlock("plugin-mcp-client")),
    fromHostConfig(document, file),
  ]);
}
