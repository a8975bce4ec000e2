import { Fault } from "../errors.ts";
import { isObject, type JsonObject, membersOf, valueAt } from "../json.ts";
import { guardHint, isGuard } from "./guards.ts";
import { parseOptions } from "./options.ts";
import { isFacadeUrl } from "./paths.ts";
import type { Contribution, RawEntry } from "./reading.ts";
import { settingsSchema } from "./schema.ts";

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

/** The members of `block[key]` but one, under dotted names. */
function othersIn(block: JsonObject, key: string, known: string): JsonObject {
  const others = Object.entries(membersOf(block[key])).filter(([name]) => name !== known);
  return Object.fromEntries(others.map(([name, value]) => [`${key}.${name}`, value]));
}

function readBlock(document: JsonObject, file: string, path: string[]): Contribution {
  const block = valueAt(document, ...path) ?? {};
  if (!isObject(block)) throw new Fault("usage", `${file}: ${path.join(".")}: expected an object.`);
  const { servers: _servers, mcpServers: _mcpServers, mcp: _mcp, $schema: _schema, ...options } = block;
  const contribution: Required<Contribution> = {
    entries: SERVER_HOLDERS.flatMap((holder) => entriesAt(document, file, [...path, ...holder])),
    settings: {},
    warnings: [],
    guards: [],
  };
  // One at a time, so that a wrong setting costs only itself.
  for (const [key, option] of Object.entries({ ...options, ...othersIn(block, "mcp", "servers") })) {
    const { value, wrong, unknown } = parseOptions(settingsSchema, { [key]: option }, ["servers", "mcpServers"]);
    const [remark] = [...wrong, ...unknown];
    const place = `${file}: ${[...path, key].join(".")}`;
    const guard = unknown.find(isGuard);
    if (guard) {
      contribution.guards.push(
        `${place}: ${guardHint(guard)}. Every server is off, since this looks like a restriction.`,
      );
    } else if (remark) contribution.warnings.push(`${place}: ${remark.message}. It is ignored.`);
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
    guards: contributions.flatMap((each) => each.guards ?? []),
  };
}

/** The plugin's block in OpenClaw's config. */
export function fromHostConfig(document: JsonObject, file: string): Contribution {
  return readBlock(document, file, pluginBlock("clawspan"));
}

/** `--config` may name a whole OpenClaw config, which takes our options only in the plugin's block. */
export function isHostConfig(document: JsonObject): boolean {
  // Beside our `servers`, `agents` is a guess at a restriction.
  const hasAgents = isObject(document.agents) && !("servers" in document || "mcpServers" in document);
  return "plugins" in document || "gateway" in document || hasAgents;
}

/** Our own file, or the one given with `--config`. */
export function fromOwnConfig(document: JsonObject, file: string): Contribution {
  if (!isHostConfig(document)) {
    // The loader reads `tools.deny` itself. Anything else there is named as unknown.
    const { tools, ...rest } = document;
    const isRead = isObject(tools) && !isObject(tools.deny);
    return readBlock(isRead ? { ...rest, ...othersIn(document, "tools", "deny") } : document, file, []);
  }
  return combine([
    { entries: SERVER_HOLDERS.flatMap((holder) => entriesAt(document, file, holder)), settings: {}, warnings: [] },
    readBlock(document, file, pluginBlock("plugin-mcp-client")),
    fromHostConfig(document, file),
  ]);
}
