import { dirname, join } from "node:path";
import { isObject, type JsonObject, membersOf, valueAt } from "../../../json.ts";
import { CLIENTS } from "../clients.ts";
import type { Conversion } from "../conversion.ts";
import { applyInOrder, type ToolRule } from "./ordered.ts";
import { fits, plainName, toolsOf } from "./patterns.ts";
import { itemsAt, type Restriction, type RuleSource, systemFolder } from "./source.ts";
import { turnOffFor } from "./unread.ts";

interface Statement {
  action: string;
  resource: string;
  effect: ToolRule["verdict"];
}

/** What a policy can control that is no MCP server or tool. */
const OTHER_POLICIES = /^(provider|integration|skill|plugin|websearch)\./;

function isStatement(value: unknown): value is Statement {
  const { action, resource, effect } = membersOf(value);
  return typeof action === "string" && typeof resource === "string" && /^(allow|ask|deny)$/.test(`${effect}`);
}

/** The rules of a file or an agent, in the form of `permissions`. Version 1 has maps, by tool and then by input. */
function statementsIn(holder: unknown): unknown[] {
  const { tools, permission, permissions = [] } = membersOf(holder);
  const asMap = (value: unknown): [string, unknown][] => Object.entries(isObject(value) ? value : { "*": value });
  const older = [tools, permission]
    .flatMap((rules) => (rules ? asMap(rules) : []))
    .flatMap(([action, verdicts]) =>
      asMap(verdicts).map(([resource, verdict]) => {
        const effect = typeof verdict === "boolean" ? (verdict ? "allow" : "deny") : verdict;
        return { action, resource, effect };
      }),
    );
  return [...older, permissions].flat();
}

function toolRules(statements: Statement[], name: string): ToolRule[] {
  return statements.flatMap(({ action, resource, effect }) => {
    // An MCP call's resource is always `*`. A rule that names the tool and another resource was meant to hold, too.
    const applies = fits(resource, "*") || (effect !== "allow" && action !== "*");
    return applies ? { tools: toolsOf(action, `${plainName(name)}_`), verdict: effect } : [];
  });
}

function applyPermissions(rules: unknown[], name: string, to: Conversion): void {
  const statements = rules.filter(isStatement);
  if (statements.length < rules.length) to.turnOff("one of opencode's permission rules is not understood");
  applyInOrder(toolRules(statements, name), to);
  const limitsResources = ({ action, resource, effect }: Statement): boolean =>
    effect !== "allow" &&
    /mcp_resource/.test(action) &&
    (fits(resource, name) || toolsOf(resource, `${name}:`).length > 0);
  if (statements.some(limitsResources)) to.turnOff("a rule on its resources is not carried");
}

function applyPolicies(document: JsonObject, name: string, to: Conversion): void {
  const policies = itemsAt([document.experimental, document], "policies");
  const servers: Statement[] = [];
  const tools: Statement[] = [];
  if (!policies.every(isStatement)) to.turnOff('one of its "policies" is not understood');
  for (const policy of policies.filter(isStatement)) {
    const { action, resource, effect } = policy;
    const [first = "", rest = "*"] = resource.split(/:(.*)/s);
    if (action === "mcp.use") servers.push(policy);
    else if (action === "integration.use" && first === "mcp") servers.push({ ...policy, resource: rest });
    else if (action === "tool.use") tools.push({ action: first, resource: rest, effect });
    else if (effect !== "allow" && !OTHER_POLICIES.test(action)) to.turnOff(`the policy "${action}" is not understood`);
  }
  const verdict = servers.findLast(({ resource }) => fits(resource, name))?.effect ?? "allow";
  if (verdict !== "allow") to.turnOff('"policies" deny it');
  applyPermissions(tools, name, to);
}

function withParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [...withParents(dirname(folder)), folder];
}

/** Each file's rules hold by themselves, so that no file lifts what another denies. */
export function opencode(source: RuleSource): Restriction {
  const { documents, folder, read } = source;
  const system = systemFolder({ linux: "opencode", darwin: "opencode", win32: "C:/ProgramData/opencode" });
  const { user, project } = CLIENTS.opencode;
  const inProjects = [...withParents(folder), system].flatMap((each) => project.map((name) => join(each, name)));
  const files = [...user(), ...inProjects];
  const settings = [...new Map([...documents, ...read(...files)].map((each) => [JSON.stringify(each), each])).values()];
  // Whoever starts opencode gets this agent, so its rules are the user's.
  const usual = `${settings.findLast((each) => each.default_agent)?.default_agent ?? "build"}`;
  const agentFiles = [...new Set(files.map((each) => dirname(each)))].flatMap((each) =>
    ["agent", "agents"].map((kind) => join(each, kind, `${usual}.md`)),
  );
  const unread = turnOffFor(source, agentFiles, /^(permissions?|tools):/m);
  return (name, to) => {
    unread(name, to);
    for (const document of settings) {
      const agents = { ...membersOf(document.mode), ...membersOf(document.agent), ...membersOf(document.agents) };
      applyPermissions([...statementsIn(document), ...statementsIn(agents[usual])], name, to);
      applyPolicies(document, name, to);
      for (const [agent, rules] of Object.entries(agents)) {
        const touches = toolRules(statementsIn(rules).filter(isStatement), name).some(({ tools }) => tools.length > 0);
        if (touches && agent !== usual) to.drop(`agent.${agent}`, "its tool rules");
      }
      if (`${valueAt(document, "mcp", name, "enabled")}` === "false") to.entry.enabled = false;
    }
  };
}
