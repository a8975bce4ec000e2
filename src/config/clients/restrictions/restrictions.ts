import { join } from "node:path";
import { findPaths } from "../../paths.ts";
import { home, variable } from "../clients.ts";
import type { Dialect } from "../dialects.ts";
import { claudeCode } from "./claude-code.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { fits, plainName, toolsOf } from "./patterns.ts";
import { filesIn, type Restriction, type RuleSource, ruleSource, textsAt } from "./source.ts";
import { turnOffFor, unknownRestrictions } from "./unread.ts";

interface Rules {
  readers: ((source: RuleSource) => Restriction)[];
  /** The keys beside the servers that the readers carry, or that are about the client's own shell and files. */
  known: string;
}

/** Cursor's command line denies a tool as `Mcp(server:tool)`. */
function cursor({ folder, read }: RuleSource): Restriction {
  const denied = textsAt(
    read(home(".cursor/cli-config.json"), join(folder, ".cursor/cli.json")),
    "permissions",
    "deny",
  );
  return (name, to) => {
    for (const rule of denied) {
      const [, server, tool = "*"] = /^Mcp\(\s*([^:,]+?)\s*(?:[:,]\s*(.+?)\s*)?\)$/i.exec(rule) ?? [];
      if (server && fits(server, name)) to.exclude(tool);
    }
  };
}

function cursorHooks(source: RuleSource): Restriction {
  const files = [home(), source.folder].map((each) => join(each, ".cursor/hooks.json"));
  return turnOffFor(source, files, /"beforeMCPExecution"\s*:\s*\[\s*\{/);
}

function windsurfHooks(source: RuleSource): Restriction {
  const files = [home(".codeium/windsurf/hooks.json"), join(source.folder, ".windsurf/hooks.json")];
  return turnOffFor(source, files, /"pre_mcp_tool_use"\s*:\s*\[\s*\{/);
}

function kiro(source: RuleSource): Restriction {
  const files = filesIn(variable("KIRO_HOME") ?? home(".kiro"), "{settings,workspace-roots/*}/permissions.yaml");
  return turnOffFor(source, files, /capability\W+(mcp|all)\b/i, /effect\W+(?!allow)\w/i);
}

/** The `tools.deny` of this machine's OpenClaw holds for the hub as it is. That of another is carried. */
function openclaw({ documents, file }: RuleSource): Restriction {
  const denied = file === findPaths().hostConfig ? [] : textsAt(documents, "tools", "deny");
  return (name, to) => {
    const head = `${plainName(`${to.entry.toolPrefix ?? name}`)}__`.toLowerCase();
    const covers = (rule: string): boolean => /^(bundle-mcp|group:plugins)$/.test(rule);
    to.exclude(denied.flatMap((rule) => (covers(rule) ? "*" : toolsOf(rule.toLowerCase(), head).map(asWritten(rule)))));
  };
}

/** OpenClaw ignores case, and our filter does not. */
const asWritten = (rule: string) => (rest: string) => rule.slice(-rest.length);

const CLAUDE_CODE =
  "permissions.allow permissions.deny permissions.ask hooks allowedTools allowedMcpServers deniedMcpServers " +
  "disabledMcpServers enabledMcpServers disabledMcpjsonServers enabledMcpjsonServers enableAllProjectMcpServers";
const GEMINI =
  "mcp.allowed mcp.excluded allowMCPServers excludeMCPServers excludeTools coreTools admin.mcp hooks tools.allowed " +
  "tools.core tools.exclude tools.confirmationRequired tools.sandbox";
const CODEX =
  "approval_policy sandbox_mode sandbox_permissions sandbox_workspace_write shell_environment_policy permissions tools agents";
const OPENCODE = "tools permission permissions policies agent agents enabled_providers disabled_providers";

const RULES: Partial<Record<Dialect, Rules>> = {
  "claude-code": { readers: [claudeCode], known: CLAUDE_CODE },
  cursor: { readers: [cursor, cursorHooks], known: "" },
  // Its sandbox holds only the entries that ask for it.
  vscode: { readers: [], known: "sandbox" },
  codex: { readers: [], known: CODEX },
  kiro: { readers: [kiro], known: "" },
  gemini: { readers: [gemini], known: `${GEMINI} policyPaths adminPolicyPaths agents` },
  windsurf: { readers: [windsurfHooks], known: "" },
  opencode: { readers: [opencode], known: OPENCODE },
  // Only the documents are read: the machine's files are those of a client that this may not be.
  unknown: {
    readers: [claudeCode, gemini].map((reader) => (source) => reader(ruleSource(source.documents, source.folder))),
    known: `${CLAUDE_CODE} ${GEMINI}`,
  },
};

/** All that a client restricts outside its entries. `holders` are the keys that have the servers themselves. */
export function restrictionsOf(dialect: Dialect, source: RuleSource, holders: string[]): Restriction {
  // The rest of OpenClaw's config is its agents' policy, which goes on applying to them.
  if (dialect === "openclaw") return openclaw(source);
  const { readers = [], known = "" } = RULES[dialect] ?? {};
  const restrictions = readers.map((reader) => reader(source));
  const skipped = [...known.split(" "), ...holders, "projects", "inputs"];
  return (name, to) => {
    for (const restrict of restrictions) restrict(name, to);
    for (const document of source.documents) {
      for (const key of unknownRestrictions(document, name, skipped, dialect === "unknown" ? 2 : 1)) {
        to.turnOff(`"${key}" looks like a restriction that Clawspan does not know`);
      }
    }
  };
}
