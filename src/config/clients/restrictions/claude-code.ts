import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type JsonObject, membersOf, valueAt } from "../../../json.ts";
import { CLIENTS, home, variable } from "../clients.ts";
import { applyHooks } from "./hooks.ts";
import { fits, plainName, toolsOf } from "./patterns.ts";
import { filesIn, itemsAt, type Restriction, type RuleSource, systemFolder, textsAt } from "./source.ts";

/** Whether an item of `allowedMcpServers` or `deniedMcpServers` is about a server. Undefined if it cannot be told. */
function isAbout(item: unknown, name: string, { command, args = [], url }: JsonObject): boolean | undefined {
  const { serverName, serverCommand, serverUrl } = membersOf(item);
  const target = command ? [command, args].flat() : url;
  if (typeof serverName === "string") return serverName === name;
  if (serverCommand === undefined && typeof serverUrl !== "string") return undefined;
  if (Boolean(command) !== Boolean(serverCommand)) return false;
  // Claude Code compares what the variables give, which we never look up.
  if (`${target}`.includes("${")) return undefined;
  if (command) return isDeepStrictEqual(serverCommand, target);
  return [url, URL.parse(`${url}`)?.href].some((form) => fits(`${serverUrl}`.toLowerCase(), `${form}`.toLowerCase()));
}

/** A list that has a command, or a URL, admits no other by its name alone. */
function admits(list: unknown[], name: string, entry: JsonObject): boolean {
  const specific = list.filter((item) => valueAt(item, entry.command ? "serverCommand" : "serverUrl"));
  return (specific.length > 0 ? specific : list).some((item) => isAbout(item, name, entry));
}

export function claudeCode({ documents, file, folder, read }: RuleSource): Restriction {
  const system = systemFolder({ linux: "claude-code", darwin: "ClaudeCode", win32: "C:/Program Files/ClaudeCode" });
  const managed = read(join(system, "managed-settings.json"), ...filesIn(system, "managed-settings.d/*.json"));
  const user = documents.some((each) => "projects" in each) ? [] : read(...CLIENTS["claude-code"].user());
  const settings = [
    ...documents,
    ...user.map((each) => valueAt(each, "projects", folder.replaceAll("\\", "/"))),
    ...read(join(variable("CLAUDE_CONFIG_DIR") ?? home(".claude"), "settings.json")),
    ...read(...["", ".local"].map((kind) => join(folder, `.claude/settings${kind}.json`))),
    ...managed,
  ];
  const exclusive = join(system, "managed-mcp.json");
  const admitting = managed.some((each) => each.allowManagedMcpServersOnly) ? managed : settings;
  return (name, to) => {
    for (const key of ["disabledMcpServers", "disabledMcpjsonServers"]) {
      if (textsAt(settings, key).includes(name)) to.turnOff(`"${key}" has it`);
    }
    if (itemsAt(settings, "deniedMcpServers").some((item) => isAbout(item, name, to.entry) !== false)) {
      to.turnOff('"deniedMcpServers" may cover it');
    }
    const isListed = admitting.some((each) => valueAt(each, "allowedMcpServers"));
    if (isListed && !admits(itemsAt(admitting, "allowedMcpServers"), name, to.entry)) {
      to.turnOff('"allowedMcpServers" does not have it');
    }
    if (file && file !== exclusive && existsSync(exclusive)) to.turnOff(`${exclusive} allows no other servers`);

    const server = `mcp__${plainName(name)}`;
    // A rule on a tool's arguments, in brackets, is taken for one on the whole tool.
    const rules = (kind: string): string[] =>
      textsAt(settings, "permissions", kind)
        .map((rule) => rule.replace(/\(.*/s, ""))
        .flatMap((rule) => (rule === server ? "*" : toolsOf(rule, `${server}__`)));
    to.exclude(rules("deny"));
    for (const tools of rules("ask")) to.ask(tools);
    applyHooks(itemsAt(settings, "hooks", "PreToolUse"), `${server}__`, to);
  };
}
