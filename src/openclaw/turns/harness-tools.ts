import { resolveEffectiveAgentRuntime } from "openclaw/plugin-sdk/command-auth-native";
import { getSessionEntry } from "openclaw/plugin-sdk/session-store-runtime";
import type { Server } from "../../hub/catalog/server.ts";
import { listOf, valueAt } from "../../json.ts";
import { namesByRealName } from "../facades/tool-names.ts";
import type { Host } from "../host.ts";
import type { People } from "./people.ts";
import { isByPerson, type PromptContext } from "./runs.ts";
import { isUnopposed } from "./watch-policy.ts";

type Harness = "claude-cli" | "codex";

function runtimeOf({ config }: Host, context: PromptContext): string {
  const { modelProviderId: provider = "", modelId = "", agentId, sessionKey } = context;
  const sessionEntry = sessionKey ? getSessionEntry({ agentId, sessionKey }) : undefined;
  return resolveEffectiveAgentRuntime({ cfg: config, provider, modelId, agentId, sessionKey, sessionEntry });
}

/** The harness of a turn, if it is one that reaches the facades with an MCP client of its own. */
export function harnessOf(host: Host, context: PromptContext): Harness | undefined {
  if (context.modelProviderId === "claude-cli") return "claude-cli";
  return context.sessionKey && runtimeOf(host, context) === "codex" ? "codex" : undefined;
}

/** A CLI backend that is named as the provider passes for the host's own runtime, but its hooks get no `trace`. */
export function isOwnRuntime(host: Host, context: PromptContext): boolean {
  return context.trace !== undefined && runtimeOf(host, context) === "openclaw";
}

/**
 * The host does not tell which MCP tools it has let such a harness have. So these are the ones that no setting speaks
 * against, by the host's names. A cron job or a subagent has limits that the config does not show, and gets none.
 */
export function harnessTools(
  host: Host,
  people: People,
  context: PromptContext,
  harness: Harness | undefined,
  server: Server,
): string[] {
  const { agentId, sessionKey } = context;
  if (!harness || !sessionKey || !isByPerson(context) || server.perSender) return [];
  const entry = server.rules.prefix;
  const onlyFor = harness === "codex" && valueAt(host.entries[entry], "codex", "agents");
  if (onlyFor && !listOf(onlyFor).includes(agentId)) return [];
  const turn = { agentId, sessionKey, person: people.behind({ ...context, sessionKey }, true) };
  const tools = [...namesByRealName(server)].map(([name, id]) => ({ entry, id, name, isCall: true }));
  return tools.filter((tool) => isUnopposed(host, tool, turn)).map(({ id }) => id);
}
