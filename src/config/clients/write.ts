import { type JsonObject, membersOf } from "../../json.ts";

export interface Launch {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** How one client spells an entry. */
export interface Spelling {
  holder: string;
  /** The option that holds a server's variables, if it is not `env`. */
  envOption?: string;
  /** Options that a new entry gets, and that the user may then change. */
  defaults?: JsonObject;
  local(launch: Launch): JsonObject;
  /** For a client that keeps its own variables from a server: an entry that asks for these by name. */
  forward?(entry: JsonObject, names: string[]): JsonObject;
  /** `variable` holds the bearer token. */
  remote(url: string, variable: string): JsonObject;
}

const bare = (launch: Launch): JsonObject => ({ ...launch });
const typed = (launch: Launch): JsonObject => ({ type: "stdio", ...launch });
const bearer = (reference: string): JsonObject => ({ headers: { Authorization: `Bearer ${reference}` } });
const http = (url: string, variable: string): JsonObject => ({ type: "http", url, ...bearer(`\${${variable}}`) });

export const SPELLINGS = {
  "claude-code": { holder: "mcpServers", local: typed, remote: http },
  codex: {
    holder: "mcp_servers",
    // Codex begins a turn without an optional server that takes over a second.
    defaults: { required: true },
    local: bare,
    forward: (entry, names) => ({ ...entry, env_vars: [...new Set([entry.env_vars ?? [], names].flat())] }),
    remote: (url, variable) => ({ url, bearer_token_env_var: variable }),
  },
  gemini: {
    holder: "mcpServers",
    local: bare,
    forward: (entry, names) => {
      const references = Object.fromEntries(names.map((name) => [name, `\${${name}}`]));
      return { ...entry, env: { ...references, ...membersOf(entry.env) } };
    },
    remote: http,
  },
  opencode: {
    holder: "mcp",
    envOption: "environment",
    local: ({ command, args, env }) => ({
      type: "local",
      command: [command, ...args],
      ...(env && { environment: env }),
    }),
    remote: (url, variable) => ({ type: "remote", url, ...bearer(`{env:${variable}}`), oauth: false }),
  },
  kiro: { holder: "mcpServers", local: bare, remote: (url, variable) => ({ url, ...bearer(`\${${variable}}`) }) },
  cursor: { holder: "mcpServers", local: bare, remote: (url, variable) => ({ url, ...bearer(`\${env:${variable}}`) }) },
  vscode: { holder: "servers", local: typed, remote: (url, variable) => http(url, `env:${variable}`) },
} satisfies Record<string, Spelling>;
