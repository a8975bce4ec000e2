import { dirname, join } from "node:path";
import { type JsonObject, membersOf, valueAt } from "../../../json.ts";
import { expandHome } from "../../paths.ts";
import { geminiFolder, variable } from "../clients.ts";
import type { Conversion } from "../conversion.ts";
import { applyHooks } from "./hooks.ts";
import { applyInOrder, type ToolRule } from "./ordered.ts";
import { fits, plainName, toolsOf } from "./patterns.ts";
import { filesIn, itemsAt, type Restriction, type RuleSource, systemFolder, textsAt } from "./source.ts";

export const ENABLEMENT = "mcp-server-enablement.json";
const VERDICTS: ToolRule["verdict"][] = ["allow", "ask", "deny"];

const serverId = (name: string): string => name.trim().toLowerCase();

/** Tools have been named `mcp_<server>_<tool>`, and before that `<server>__<tool>`. */
const qualified = (rule: string, name: string): string[] =>
  [`${plainName(name)}__`, `mcp_${plainName(name)}_`].flatMap((head) => toolsOf(rule, head));

/** For a rule that names a tool bare, or after its server. */
const named = (rule: string, name: string): string[] => [
  ...(/__|^mcp_|\(/.test(rule) ? [] : [rule]),
  ...qualified(rule.replace(/\(.*/s, ""), name),
];

/** Carries the `[[rule]]` tables of one tier of policy files, in which the highest priority decides. */
function applyPolicies(rules: unknown[], name: string, to: Conversion): void {
  const ranked = rules.flatMap((rule) => {
    const { toolName = "*", mcpName, decision, priority = 0, modes = [], subagent, ...rest } = membersOf(rule);
    const names = [toolName].flat().map(String);
    if (mcpName && !fits(`${mcpName}`, name)) return [];
    const verdict = VERDICTS.find((each) => each === `${decision}`.replace("_user", ""));
    const conditions = Object.keys(rest).filter((key) => !/^(deny_?message|name|interactive)$/i.test(key));
    // A bare name with a condition is about one of Gemini CLI's own tools.
    const takesBare = verdict !== "allow" && conditions.length === 0;
    const tools = mcpName ? names : names.flatMap((each) => (takesBare ? named(each, name) : qualified(each, name)));
    const onlyWhenPlanning = `${modes}` === "plan";
    if (tools.length === 0 || subagent || onlyWhenPlanning) return [];
    if (verdict === "allow" && (conditions.length > 0 || `${modes}` !== "" || "interactive" in rest)) return [];
    if (verdict && conditions.length === 0) return { tools, verdict, priority: Number(priority) };
    to.turnOff(`a policy rule with "${conditions[0] ?? decision}" cannot be carried`);
    return [];
  });
  ranked.sort((a, b) => a.priority - b.priority || VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
  applyInOrder(ranked, to);
}

function applySettings(settings: JsonObject, name: string, to: Conversion): void {
  const has = (path: string): boolean =>
    textsAt([settings], ...path.split("."))
      .map(serverId)
      .includes(serverId(name));
  const at = (path: string): unknown => valueAt(settings, ...path.split("."));
  for (const path of ["mcp.excluded", "excludeMCPServers"]) if (has(path)) to.turnOff(`"${path}" has it`);
  for (const path of ["mcp.allowed", "allowMCPServers"]) {
    if (at(path) && !has(path)) to.turnOff(`"${path}" does not have it`);
  }
  if (at("admin.mcp.enabled") === false) to.turnOff('"admin.mcp.enabled" is false');
  // The first two allow only what they list. The sandbox holds the servers too.
  for (const path of ["admin.mcp.config", "tools.core", "tools.sandbox"]) {
    const isSet = path === "admin.mcp.config" ? Object.keys(membersOf(at(path))).length > 0 : at(path);
    if (isSet && valueAt(at(path), "enabled") !== false) to.turnOff(`"${path}" is not carried`);
  }

  const tools = (path: string): string[] =>
    textsAt([settings], ...path.split(".")).flatMap((rule) => named(rule, name));
  to.exclude([...tools("excludeTools"), ...tools("tools.exclude")]);
  for (const pattern of tools("tools.confirmationRequired")) to.ask(pattern);
  applyHooks(itemsAt([settings], "hooks", "BeforeTool"), `mcp_${plainName(name)}_`, to);
}

export function gemini({ documents, file, folder, read }: RuleSource): Restriction {
  const system = systemFolder({ linux: "gemini-cli", darwin: "GeminiCli", win32: "C:/ProgramData/gemini-cli" });
  const managed = variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH") ?? join(system, "settings.json");
  const defaults = variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") ?? join(dirname(managed), "system-defaults.json");
  const own = [geminiFolder(), join(folder, ".gemini")];
  const settings = [...documents, ...read(defaults, ...own.map((each) => join(each, "settings.json")), managed)];
  const switches = read(...[geminiFolder(), dirname(file ?? "")].map((each) => join(each, ENABLEMENT)));
  const chosen = [...textsAt(settings, "policyPaths"), ...textsAt(settings, "adminPolicyPaths")].map(expandHome);
  const tiers = [...[...own, system].map((each) => join(each, "policies")), ...chosen].map((path) =>
    itemsAt(read(...(path.endsWith(".toml") ? [path] : filesIn(path, "*.toml"))), "rule"),
  );
  return (name, to) => {
    const states = switches.flatMap((each) => Object.entries(each).filter(([id]) => serverId(id) === serverId(name)));
    if (states.some(([, state]) => valueAt(state, "enabled") !== true)) to.turnOff(`${ENABLEMENT} disables it`);
    for (const rules of tiers) applyPolicies(rules, name, to);
    for (const each of settings) applySettings(each, name, to);
  };
}
