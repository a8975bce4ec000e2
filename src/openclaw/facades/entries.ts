import type { LiveConfig } from "../../config/live-config.ts";
import { FACADE_PATH, isFacadeUrl } from "../../config/paths.ts";
import type { ServerConfig } from "../../config/server-config.ts";
import type { Servers } from "../../hub/catalog/servers.ts";
import { digest, type JsonObject, membersOf } from "../../json.ts";
import type { HostEntries } from "../host.ts";
import { PER_SENDER } from "./sender-facades.ts";

/** Longer than the host lets one turn wait for a tool. */
const HOST_WAIT_MS = 60 * 60_000;

/** By key, the options that we last copied to an entry. One that differs now was set by the user, and stays. */
export type Copied = Record<string, JsonObject>;

export interface EntryPlan {
  /** By key, each entry that must change. Undefined removes it. */
  changes: Map<string, JsonObject | undefined>;
  copied: Copied;
  /** Servers that get no facade, because the user has an entry of that name. */
  blocked: string[];
}

const same = (a: unknown, b: unknown): boolean => digest([a]) === digest([b]);

/** Codex takes no allow list from a hook, so there the entry has to say who gets the server. */
function forCodex({ agents, codex }: ServerConfig): ServerConfig["codex"] {
  if (!agents) return codex;
  const both = codex?.agents?.filter((id) => agents.includes(id.toLowerCase())) ?? agents;
  // The host refuses an empty list. The hub refuses the calls of those that are left in it.
  return both.length > 0 ? { ...codex, agents: both } : codex;
}

/** The options that the host acts on itself. Its schema refuses an empty list. */
function hostOptions(config: ServerConfig): JsonObject {
  const { toolFilter, supportsParallelToolCalls } = config;
  const lists = Object.entries(toolFilter ?? {}).filter(([, patterns]) => patterns.length > 0);
  const filter = lists.length > 0 ? Object.fromEntries(lists) : undefined;
  return { toolFilter: filter, codex: forCodex(config), supportsParallelToolCalls };
}

/** What OpenClaw's `mcp.servers` needs so that it has one entry per server. It touches only entries that we own. */
export function planEntries(
  hub: { config: LiveConfig; servers: Servers },
  entries: HostEntries,
  before: Copied,
  origin: string,
  secret: string,
): EntryPlan {
  const plan: EntryPlan = { changes: new Map(), copied: {}, blocked: [] };
  const kept = new Set<string>();
  for (const { name, config, problem } of hub.config.current.entries) {
    const key = hub.servers.prefixOf(name);
    const existing = Object.hasOwn(entries, key) ? entries[key] : undefined;
    // A slip in a server's options must not cost what the user has set on its entry.
    if (config || problem) kept.add(key);
    if (problem && before[key]) plan.copied[key] = before[key];
    if (!config) continue;
    if (existing && !isFacadeUrl(existing.url)) {
      plan.blocked.push(key);
      continue;
    }
    const options = hostOptions(config);
    plan.copied[key] = options;
    const untouched = Object.entries(options).filter(
      ([option]) => existing?.[option] === undefined || same(existing[option], before[key]?.[option]),
    );
    const entry: JsonObject = {
      ...existing,
      url:
        origin +
        FACADE_PATH +
        encodeURIComponent(name.toWellFormed()) +
        (hub.servers.get(name).perSender ? PER_SENDER : ""),
      transport: "streamable-http",
      headers: { ...membersOf(existing?.headers), Authorization: `Bearer ${secret}` },
      // The hub keeps the real deadlines. Left alone, the host would give up after a minute.
      requestTimeoutMs: Math.max(HOST_WAIT_MS, config.requestTimeoutMs),
      // The gateway's certificate is not made out to 127.0.0.1, and the traffic never leaves the machine.
      sslVerify: origin.startsWith("https:") ? false : undefined,
      ...Object.fromEntries(untouched),
    };
    if (!same(entry, existing)) plan.changes.set(key, JSON.parse(JSON.stringify(entry)));
  }
  // While a file does not parse, there is no telling which servers are gone.
  if (hub.config.current.errors.length > 0) return { ...plan, copied: { ...before, ...plan.copied } };
  for (const [key, entry] of Object.entries(entries)) {
    if (!kept.has(key) && isFacadeUrl(entry.url)) plan.changes.set(key, undefined);
  }
  return plan;
}
