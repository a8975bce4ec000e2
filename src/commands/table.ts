import { lazy } from "../lazy.ts";
import type { Command } from "./command.ts";
import {
  AS_SENDER,
  type CommandOption,
  FORCE,
  LISTENING,
  option,
  pairs,
  parseCount,
  parseList,
  parsePort,
  repeated,
  SHARE,
  yes,
} from "./options.ts";

// Every command, for the shell, chat and the console. This loads on every run, so each one's work loads when it is run.

export interface CommandEntry {
  /** What follows its name, as in `[server]`. */
  usage: string;
  summary: string;
  /** What follows its name in the example of `--help`. */
  example: string;
  options?: CommandOption[];
  /** Options that it does not know are arguments, because they belong to a command line that it is given. */
  passesOptions?: boolean;
  /** It judges its arguments itself, since one too many may be a secret, which the parser's error would quote. */
  checksArguments?: boolean;
  /** Its work, if that is done on a hub. Any other command runs in the shell's own process. */
  load?(): Promise<Command>;
  /** In a shell it runs in the shell's own process all the same. */
  local?: true;
  /** Absent if it is not for chat. */
  chat?: {
    /** Where that differs from the shell's. */
    usage?: string;
    /** Who may run it. `account`: the owner, and on a server where each sender has their own, anyone. */
    who: "anyone" | "account" | "owner";
    /** Its reply lets in whoever reads it. */
    secret?: boolean;
    /** Its reply shows what others have asked for. */
    private?: boolean;
  };
  /** The console runs it too. */
  console?: boolean;
  /** With no hub on the usual config, one on another config will do. */
  anyHub?: boolean;
  /** It is for other commands, not for people. */
  hidden?: boolean;
}

/** Loads one command of a module. */
function from<Name extends string>(name: Name, load: () => Promise<Record<Name, Command>>): () => Promise<Command> {
  return lazy(async () => (await load())[name]);
}

export const COMMANDS = {
  setup: {
    usage: "",
    summary: "install and enable the plugin in OpenClaw, and offer to adopt its servers",
    example: "",
    options: [
      yes("adopt"),
      SHARE,
      option("--node", "put the hub behind this machine's node host instead", { conflicts: "share" }),
    ],
  },
  find: {
    usage: "<words...>",
    summary: "search the MCP registry for a server to add",
    example: "postgres",
    load: from("find", () => import("./find.ts")),
    chat: { who: "owner" },
    console: true,
  },
  add: {
    usage: "<server...>",
    summary:
      "try a server and save it: [name], then a registry name, an npm package, a URL, a command line, a JSON snippet, or - for standard input",
    example: "files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs",
    passesOptions: true,
    options: [
      pairs("--env <NAME=value>", "a variable for a command; may be repeated", "="),
      pairs("--header <Name:value>", "a header for a URL; may be repeated", ":"),
      option("--set <key=value>", "any option of the server; may be repeated", { parse: repeated }),
      // There is no --no-sandbox, which would take a browser server's own flag.
      option("--sandbox", "confine a command; without this, a terminal asks"),
      option("--no-probe", "save it without trying it"),
      FORCE,
    ],
    load: from("add", () => import("./adding/propose.ts")),
    local: true,
    chat: { who: "owner", usage: "<registry name, npm package, URL or command...>", private: true },
    console: true,
  },
  set: {
    usage: "<server> [options...]",
    summary: "change options with key=value; a dotted key goes deeper, and an empty value removes one",
    example: "files requestTimeoutMs=120000 agents=work",
    load: from("set", () => import("./set.ts")),
    chat: { who: "owner", usage: "<server> <key=value...>" },
    console: true,
  },
  remove: {
    usage: "<server>",
    summary: "take a server out of the config",
    example: "files",
    load: from("remove", () => import("./remove.ts")),
    chat: { who: "owner" },
    console: true,
  },
  adopt: {
    usage: "[servers...]",
    summary: "take over the servers in OpenClaw's mcp.servers",
    example: "--share docs",
    options: [yes("adopt"), SHARE],
  },
  eject: {
    usage: "[servers...]",
    summary: "hand adopted servers back to OpenClaw",
    example: "",
    options: [yes("hand them back")],
  },
  uninstall: {
    usage: "",
    summary: "hand adopted servers back, and remove the plugin and its entries from OpenClaw",
    example: "",
    options: [option("--yes", "ask nothing, and keep the state folder")],
  },
  import: {
    usage: "<file-or-client>",
    summary: "copy the servers of another client, or of openclaw-mcp-bridge",
    example: "claude-desktop",
    options: [yes("import"), option("--from <client>", "the client whose file this is"), FORCE],
  },
  export: {
    usage: "<client>",
    summary: "give OpenClaw's tools to claude-code, codex, gemini, opencode, kiro, cursor or vscode",
    example: "claude-code",
    options: [
      option("--print", "show the entry, and write nothing"),
      option("--hub", "offer your configured servers instead", { conflicts: "url" }),
      option("--url <url>", "connect to a Clawspan that is running at this address"),
      option("--token-env <NAME>", "with --url, the variable that holds the token (default: CLAWSPAN_TOKEN)"),
      option("--name <name>", "the entry's name (default: openclaw, or clawspan with --hub or --url)"),
      option("--project", "write the client's file in the current folder", { conflicts: "file" }),
      option("--file <file>", "write this file"),
      option("--force", "replace another server of the same name, or drop settings of an earlier export"),
    ],
  },
  serve: {
    usage: "",
    summary: "serve every configured server as one MCP server",
    example: "--port 7411",
    options: [
      option("--port <number>", "the port; 0 picks a free one", { parse: parsePort, default: 7411 }),
      ...LISTENING,
      option("--stdio", "serve one client over standard input and output"),
    ],
  },
  servers: {
    usage: "",
    summary: "show each server's state, and how it is reached",
    example: "",
    load: from("listServers", () => import("./servers.ts")),
    chat: { who: "anyone" },
  },
  tools: {
    usage: "[server]",
    summary: "list tools, from the stored catalog",
    example: "files",
    load: from("listTools", () => import("./servers.ts")),
    chat: { who: "anyone" },
  },
  search: {
    usage: "<words...>",
    summary: "find the eight tools that best fit some words",
    example: "create an issue",
    load: from("searchTools", () => import("./servers.ts")),
    chat: { who: "anyone" },
  },
  // In chat it would get round the policy of the chat's agent.
  call: {
    usage: "<server__tool> [arguments...]",
    summary: "call a tool, with JSON or key=value arguments",
    example: "files__read_text_file path=/srv/a.md",
    load: from("callTool", () => import("./servers.ts")),
  },
  prompt: {
    usage: "<server> [name] [arguments...]",
    summary: "list a server's prompts, or print one, filled in",
    example: "issues triage label=bug",
    load: from("showPrompt", () => import("./prompt.ts")),
    chat: { who: "account", usage: "<server> [name] [key=value...]" },
  },
  connect: {
    usage: "<server>",
    summary: "start a server now, and read its catalog afresh",
    example: "files",
    load: from("connectServer", () => import("./servers.ts")),
    chat: { who: "owner" },
    console: true,
  },
  disconnect: {
    usage: "<server>",
    summary: "end a server's connections until its next call",
    example: "files",
    load: from("disconnectServer", () => import("./servers.ts")),
    chat: { who: "owner" },
    console: true,
  },
  update: {
    usage: "[server]",
    summary: "move npx and uvx servers to newer versions, and show which tools changed",
    example: "files",
    load: from("update", () => import("./update.ts")),
    chat: { who: "owner" },
    console: true,
  },
  auth: {
    usage: "<server>",
    summary: "sign in to a server",
    example: "issues --no-browser",
    options: [
      option("--no-browser", "only print the address to open"),
      option("--device", "sign in with a code on another device, where the provider offers that"),
      AS_SENDER,
    ],
    load: from("auth", () => import("./sign-in.ts")),
    chat: { who: "account", usage: "<server> [address...]", secret: true },
    console: true,
  },
  logout: {
    usage: "<server>",
    summary: "sign out of a server, and revoke its token",
    example: "issues",
    options: [AS_SENDER],
    load: from("logout", () => import("./sign-in.ts")),
    chat: { who: "account" },
  },
  secret: {
    usage: "<set|list|remove> [NAME]",
    summary: "keep a key encrypted, for a variable of the config; it comes from a masked prompt or standard input",
    example: "set SEARCH_KEY",
    passesOptions: true,
    checksArguments: true,
    load: from("secret", () => import("./secret.ts")),
    chat: { who: "owner", secret: true },
    console: true,
  },
  logs: {
    usage: "[server]",
    summary: "show what servers have logged, and their failures",
    example: "files --lines 20",
    options: [option("-n, --lines <number>", "how many of the latest entries (default: 100)", { parse: parseCount })],
    load: from("logs", () => import("./records.ts")),
    chat: { who: "owner" },
  },
  inbox: {
    usage: "",
    summary: "list what waits for you: calls to approve, servers' questions and sign-ins",
    example: "",
    load: from("listInbox", () => import("./inbox.ts")),
    chat: { who: "owner", private: true },
  },
  answer: {
    usage: "<id> [answer...]",
    summary: "answer an item of the inbox with once, always, deny or key=value…, or show it",
    example: "k7m2xq4 once",
    load: from("answer", () => import("./inbox.ts")),
    chat: { who: "owner", usage: "<id> [once, always, deny or key=value...]", private: true },
  },
  calls: {
    usage: "[action] [id]",
    summary: 'list the calls that are held, running or uncollected, or with "cancel", end one',
    example: "cancel k7m2xq4",
    load: from("calls", () => import("./long-work.ts")),
    chat: { who: "anyone", usage: "[cancel] [id]" },
    console: true,
  },
  watches: {
    usage: "[action] [id]",
    summary: 'list what agents are watching for changes, or with "stop", end a watch',
    example: "stop k7m2xq4",
    load: from("watches", () => import("./long-work.ts")),
    chat: { who: "anyone", usage: "[stop] [id]" },
    console: true,
  },
  approvals: {
    usage: "[action] [server] [tool] [holder...]",
    summary: 'list the tools that are always allowed, or with "revoke", ask again',
    example: "revoke issues delete_issue",
    load: from("approvals", () => import("./records.ts")),
    chat: { who: "owner", usage: "[revoke] [server] [tool] [holder...]" },
    console: true,
  },
  expose: {
    usage: "",
    summary: "serve OpenClaw's own tools as an MCP server, over standard input and output",
    example: "--port 7413",
    options: [
      option("--port <number>", "serve over HTTP on this port; 0 picks a free one", { parse: parsePort }),
      ...LISTENING,
      option("--trust", "accept the openclaw-mcp.json in this folder as it is now, and exit"),
    ],
  },
  doctor: {
    usage: "[server]",
    summary: "try each server step by step, and say how to fix the first step that fails",
    example: "files",
    options: [option("--accept", "take the present definitions as reviewed, so that only later changes are flagged")],
    load: from("doctor", () => import("./diagnosis/doctor.ts")),
    chat: { who: "owner" },
  },
  why: {
    usage: "<tool>",
    summary: "say whether an agent can see a tool, and what hides it",
    example: "files__write_file --agent main",
    options: [
      option("--agent <id>", "the agent (default: OpenClaw's default agent)"),
      option("--session <key>", "the session (default: the agent's main one, or else its latest)"),
    ],
    load: from("why", () => import("./diagnosis/why.ts")),
    chat: { who: "owner" },
  },
  console: {
    usage: "",
    summary: "print a single-use link that signs a browser in to the console",
    example: "",
    load: from("openConsole", () => import("./console.ts")),
    anyHub: true,
    chat: { who: "owner", secret: true },
  },
  token: {
    usage: "<create|list|revoke> [id]",
    summary: "manage scoped tokens for MCP clients, and signed-in browsers",
    example: "create --tools 'web_*' --expires 30d",
    options: [
      option("--tools <patterns>", "what it may use, as in 'files__read_*,web_*'", { parse: parseList }),
      option("--expires <time>", "as in 12h or 30d, or never (default: 90d)"),
      option("--session-key <key>", "the one OpenClaw session that its calls to the gateway run in"),
      option("--name <text>", "a label for the list"),
    ],
  },
  save: {
    usage: "",
    summary: "try and save the servers that a shell has planned to add",
    example: "",
    load: from("save", () => import("./adding/saving.ts")),
    hidden: true,
  },
  deliver: {
    usage: "[servers...]",
    summary: "wait until agents have the tools of some servers",
    example: "files",
    load: from("deliver", () => import("./delivery.ts")),
    hidden: true,
  },
} satisfies Record<string, CommandEntry>;

type Name = keyof typeof COMMANDS;
/** The commands that run in the shell's own process. */
export type LocalCommandName = {
  [Each in Name]: (typeof COMMANDS)[Each] extends { load: unknown; local?: undefined } ? never : Each;
}[Name];

export const COMMAND_ENTRIES: ReadonlyMap<string, CommandEntry> = new Map(Object.entries(COMMANDS));

/** Whether a shell gives a command to a hub. */
export const runsOnHub = (entry?: CommandEntry): boolean => entry?.load !== undefined && !entry.local;
