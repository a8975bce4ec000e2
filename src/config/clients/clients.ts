import { globSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Fault } from "../../errors.ts";
import { didYouMean } from "../../suggest.ts";
import { findPaths } from "../paths.ts";

/** Where a client keeps its servers. In each list, a later file wins. */
export interface Client {
  title: string;
  /** Its files for the user, or for the whole machine. `export` writes the last. */
  user(): string[];
  /** Its files in a project, from the project's folder. `export --project` writes the last. */
  project: string[];
  /** Tells one of its files by the path, with forward slashes. */
  path: RegExp;
}

export const home = (...parts: string[]): string => join(homedir(), ...parts);
export const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;
const xdg = (...parts: string[]): string => join(variable("XDG_CONFIG_HOME") ?? home(".config"), ...parts);
const eitherJson = (stem: string): string[] => [`${stem}.json`, `${stem}.jsonc`];

export const geminiFolder = (): string => join(variable("GEMINI_CLI_HOME") ?? homedir(), ".gemini");

function appData(...parts: string[]): string {
  if (process.platform === "darwin") return home("Library/Application Support", ...parts);
  if (process.platform === "win32") return join(variable("APPDATA") ?? home("AppData/Roaming"), ...parts);
  return xdg(...parts);
}

function claudeDesktop(): string[] {
  const name = "Claude/claude_desktop_config.json";
  const cwd = variable("LOCALAPPDATA");
  // An install from the Microsoft Store reads a file in its package folder. One at the usual place is then stale.
  const packaged = cwd ? globSync(`Packages/Claude_*/LocalCache/Roaming/${name}`, { cwd }) : [];
  return packaged.length > 0 ? packaged.map((file) => join(`${cwd}`, file)) : [appData(name)];
}

function opencode(): string[] {
  const folders = [xdg("opencode"), variable("OPENCODE_CONFIG_DIR") ?? []].flat();
  return [folders.flatMap((folder) => eitherJson(join(folder, "opencode"))), variable("OPENCODE_CONFIG") ?? []].flat();
}

function mcporter(): string[] {
  const chosen = variable("MCPORTER_CONFIG");
  return chosen ? [chosen] : [home(".mcporter/mcporter"), xdg("mcporter/mcporter")].flatMap(eitherJson);
}

/** A client whose file has the same path in the home folder and in a project. */
function oneFile(title: string, file: string): Client {
  return { title, user: () => [home(file)], project: [file], path: new RegExp(`/${RegExp.escape(file)}$`) };
}

export const CLIENTS = {
  "claude-desktop": {
    title: "Claude Desktop",
    user: claudeDesktop,
    project: [],
    path: /claude_desktop_config\.json$/,
  },
  "claude-code": {
    title: "Claude Code",
    user: () => [join(variable("CLAUDE_CONFIG_DIR") ?? homedir(), ".claude.json")],
    project: [".mcp.json"],
    path: /\/(\.claude|\.mcp|managed-mcp)\.json$/,
  },
  cursor: oneFile("Cursor", ".cursor/mcp.json"),
  vscode: {
    title: "VS Code",
    user: () => [
      join(variable("COPILOT_HOME") ?? home(".copilot"), "mcp-config.json"),
      appData("Code - Insiders/User/mcp.json"),
      appData("Code/User/mcp.json"),
    ],
    project: [".vscode/mcp.json"],
    path: /\/(\.vscode|Code[^/]*\/User)\/mcp\.json$/,
  },
  codex: {
    title: "Codex",
    user: () => [join(variable("CODEX_HOME") ?? home(".codex"), "config.toml")],
    project: [".codex/config.toml"],
    path: /\.toml$/i,
  },
  kiro: oneFile("Kiro", ".kiro/settings/mcp.json"),
  gemini: {
    title: "Gemini CLI",
    user: () => [join(geminiFolder(), "settings.json")],
    project: [".gemini/settings.json"],
    path: /\/(\.gemini\/settings|gemini-extension)\.json$/,
  },
  windsurf: {
    title: "Windsurf",
    user: () => {
      const folders = [home(".codeium"), home(".codeium/windsurf"), home(".config/devin"), appData("devin")];
      return folders.map((folder) => join(folder, "mcp_config.json"));
    },
    project: [],
    path: /\/mcp_config\.json$/,
  },
  opencode: {
    title: "opencode",
    user: opencode,
    project: ["opencode", ".opencode/opencode"].flatMap(eitherJson),
    path: /\/opencode\.jsonc?$/,
  },
  mcporter: { title: "mcporter", user: mcporter, project: ["config/mcporter.json"], path: /\/mcporter\.jsonc?$/ },
  openclaw: { title: "OpenClaw", user: () => [`${findPaths().hostConfig}`], project: [], path: /\/openclaw\.json5?$/ },
} satisfies Record<string, Client>;

export type ClientId = keyof typeof CLIENTS;

export const CLIENT_IDS = Object.keys(CLIENTS) as ClientId[];

const OTHER_NAMES: Record<string, ClientId> = {
  geminicli: "gemini",
  devin: "windsurf",
  pluginmcpclient: "openclaw",
  openclawmcpbridge: "openclaw",
};

const simplified = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");

/** The client that a word stands for, however it is cased or hyphenated. */
export function findClient(word: string): ClientId | undefined {
  const name = simplified(word);
  return Object.hasOwn(OTHER_NAMES, name) ? OTHER_NAMES[name] : CLIENT_IDS.find((id) => simplified(id) === name);
}

export function requireClient<T extends ClientId>(word: string, among: T[]): T {
  const id = among.find((each) => each === findClient(word));
  if (id) return id;
  throw new Fault("usage", `"${word}" is not one of ${among.join(", ")}.${didYouMean(word, among)}`);
}
