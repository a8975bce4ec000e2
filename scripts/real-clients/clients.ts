import { save } from "../../test/support/basics.ts";

const PROMPT = "Call the tool.";

/**
 * `prepare` points a client at the model, turns off its telemetry and update checks, and returns its variables. `turn`
 * runs one turn in which the tools of the named entry are allowed. The other two are the arguments of its `mcp add`.
 */
export const CLIENTS = {
  "claude-code": {
    npm: "@anthropic-ai/claude-code@2.1.361",
    bin: "claude",
    prepare: (_home, model) => ({
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: "mock",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      // The model is shown every tool, and need not search for one.
      ENABLE_TOOL_SEARCH: "false",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
    }),
    turn: (entry) => ["--print", PROMPT, "--allowedTools", `mcp__${entry}`],
    addLocal: (variable, words) => ["local", "--env", variable, "--", ...words],
    addRemote: (url) => [
      "--scope",
      "project",
      "--transport",
      "http",
      "remote",
      url,
      "--header",
      "Authorization: Bearer ${KEY}",
    ],
  },
  codex: {
    npm: "@openai/codex@0.182.0",
    bin: "codex",
    prepare(home, model) {
      const config = `model = "mock"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false

[model_providers.mock]
name = "mock"
base_url = "${model}/v1"
`;
      save(home.file(".codex/config.toml"), config);
      return {};
    },
    turn: (entry) => [
      "exec",
      "--skip-git-repo-check",
      "--config",
      `mcp_servers.${entry}.default_tools_approval_mode="approve"`,
      PROMPT,
    ],
    addLocal: (variable, words) => ["local", "--env", variable, "--", ...words],
    addRemote: (url) => ["remote", "--url", url, "--bearer-token-env-var", "KEY"],
  },
  gemini: {
    npm: "@google/gemini-cli@0.72.0",
    bin: "gemini",
    prepare(home, model) {
      save(home.file(".gemini/settings.json"), {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
      });
      return { GOOGLE_GEMINI_BASE_URL: model, GEMINI_API_KEY: "mock", GEMINI_CLI_TRUST_WORKSPACE: "true" };
    },
    turn: (entry) => [
      "--model",
      "gemini-2.5-flash",
      "--allowed-mcp-server-names",
      entry,
      "--approval-mode",
      "yolo",
      "--prompt",
      PROMPT,
    ],
    addLocal: (variable, words) => ["--env", variable, "local", ...words],
    addRemote: (url) => [
      "--scope",
      "user",
      "--transport",
      "http",
      "remote",
      url,
      "--header",
      "Authorization: Bearer $KEY",
    ],
  },
};
