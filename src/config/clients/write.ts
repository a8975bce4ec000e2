import type { JsonObject } from "../../json.ts";

export interface Launch {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** How one client spells an entry. */
interface Spelling {
  holder: string;
  local(launch: Launch): JsonObject;
  /** `variable` holds the bearer token. */
  remote(url: string, variable: string): JsonObject;
}

const bare = (launch: Launch): JsonObject => ({ ...launch });
const typed = (launch: Launch): JsonObject => ({ type: "stdio", ...launch });
const bearer = (reference: string): JsonObject => ({ headers: { Authorization: `Bearer \${${reference}}` } });

export const SPELLINGS = {
  "claude-code": {
    holder: "mcpServers",
    local: typed,
    remote: (url, variable) => ({ type: "http", url, ...bearer(variable) }),
  },
  codex: { holder: "mcp_servers", local: bare, remote: (url, variable) => ({ url, bearer_token_env_var: variable }) },
  kiro: { holder: "mcpServers", local: bare, remote: (url, variable) => ({ url, ...bearer(variable) }) },
  cursor: { holder: "mcpServers", local: bare, remote: (url, variable) => ({ url, ...bearer(`env:${variable}`) }) },
  vscode: {
    holder: "servers",
    local: typed,
    remote: (url, variable) => ({ type: "http", url, ...bearer(`env:${variable}`) }),
  },
} satisfies Record<string, Spelling>;
