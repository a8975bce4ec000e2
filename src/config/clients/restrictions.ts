import { homedir } from "node:os";
import { join } from "node:path";
import { isObject, type JsonObject, membersOf, valueAt } from "../../json.ts";
import { Document } from "../document.ts";
import type { Conversion } from "./conversion.ts";

const listAt = (value: unknown, ...path: string[]): string[] => [valueAt(value, ...path) ?? []].flat().map(String);

/** What a rule on `<head><tool>` names says of the tools themselves. Empty if it is about another server. */
function toolsOf(rule: string, head: string): string[] {
  if (rule.startsWith(head)) return [rule.slice(head.length)];
  const [start = "", ...rest] = rule.split("*");
  if (rest.length === 0 || !head.startsWith(start)) return [];
  // The star may end inside the head, as `*_drop` does on `db_drop`.
  const end = rest.join("*");
  return [`*${end}`, ...(end.startsWith("_") ? [end.slice(1)] : [])];
}

/** opencode's verdict for each rule. One word stands for every tool, and a rule may give its verdict by input. */
function verdictsIn(rules: unknown): [string, unknown][] {
  if (!isObject(rules)) return [["*", rules]];
  return Object.entries(rules).map(([rule, verdict]) => [rule, valueAt(verdict, "*") ?? verdict]);
}

/** Claude Code keeps its rules apart from its servers. */
export function claudeSettings(folder: string): JsonObject[] {
  const user = process.env.CLAUDE_CONFIG_DIR?.trim() || join(homedir(), ".claude");
  const files = [
    join(user, "settings.json"),
    ...["", ".local"].map((kind) => join(folder, `.claude/settings${kind}.json`)),
  ];
  return files.map((file) => new Document(file).value);
}

/** Applies the rules that a client keeps outside a server's own entry. */
export function restrict(name: string, to: Conversion, settings: unknown[]): void {
  const lists = (...path: string[]): string[] => settings.flatMap((each) => listAt(each, ...path));
  const off = [...lists("disabledMcpServers"), ...lists("disabledMcpjsonServers"), ...lists("mcp", "excluded")];
  const allowed = lists("mcp", "allowed");
  if (off.includes(name) || (allowed.length > 0 && !allowed.includes(name))) to.entry.enabled = false;

  const plain = name.replace(/[^\w-]/g, "_");
  const claudeRules = (kind: string): string[] =>
    lists("permissions", kind).flatMap((rule) => (rule === `mcp__${plain}` ? "*" : toolsOf(rule, `mcp__${plain}__`)));
  to.exclude(claudeRules("deny"));
  for (const tools of claudeRules("ask")) to.ask(tools);

  // Gemini CLI names a tool bare, or after its server.
  const bare = (rule: string): string[] => (/__|^mcp_|\(/.test(rule) ? [] : [rule]);
  const geminiRules = [...lists("excludeTools"), ...lists("tools", "exclude")];
  to.exclude(
    geminiRules.flatMap((rule) => [...bare(rule), ...toolsOf(rule, `${plain}__`), ...toolsOf(rule, `mcp_${plain}_`)]),
  );

  if (to.dialect !== "opencode") return;
  const opencodeRules = (holder: unknown, ...verdicts: unknown[]): string[] =>
    ["tools", "permission"]
      .flatMap((key) => verdictsIn(valueAt(holder, key)))
      .flatMap(([rule, verdict]) => (verdicts.includes(verdict) ? toolsOf(rule, `${plain}_`) : []));
  for (const each of settings) {
    to.exclude(opencodeRules(each, false, "deny"));
    for (const tools of opencodeRules(each, "ask")) to.ask(tools);
    const agents = valueAt(each, "agent");
    for (const [agent, rules] of Object.entries(membersOf(agents))) {
      if (opencodeRules(rules, true, false, "allow", "ask", "deny").length > 0)
        to.drop(`agent.${agent}`, "its tool rules");
    }
  }
}
