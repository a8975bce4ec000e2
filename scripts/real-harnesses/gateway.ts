import assert from "node:assert/strict";
import { delimiter, join } from "node:path";
import { run, save } from "../../test/support/basics.ts";
import { Gateway } from "../../test/support/gateway.ts";
import { CLIENTS } from "../real-clients/clients.ts";
import { CACHE } from "../real-clients/install.ts";

/** The newest Codex plugin that takes our OpenClaw. It brings its own Codex. */
const CODEX_PLUGIN = "npm:@openclaw/codex@2026.9.5";

const INSTALL_MS = 600_000;

const CLAUDE = "anthropic/claude-sonnet-5";
const GPT = "openai/gpt-5.2";

/** An agent for each way in which a harness reaches a facade, with two people of its own on Telegram. */
export const HARNESSES = {
  "claude-cli": { owner: 101, guest: 102, group: -103, agent: { model: CLAUDE, tools: { deny: ["my-notes__fork"] } } },
  codex: { owner: 201, guest: 202, group: -203, agent: { model: GPT } },
  // Under such a policy, Codex gets MCP tools from OpenClaw's own client.
  "codex-restricted": {
    owner: 301,
    guest: 302,
    group: -303,
    agent: { model: GPT, tools: { deny: ["exec", "my-notes__fork"] } },
  },
};

/** OpenClaw takes this harness only from its own installation of the plugin, which needs the user's npm settings. */
async function installCodex({ env }) {
  const own = Object.entries(env).filter(([name]) => /^(OPENCLAW_|PATH$|DO_NOT_TRACK$)/.test(name));
  const words = ["plugins", "install", CODEX_PLUGIN, "--force", "--accept-capabilities"];
  const options = { env: { ...process.env, ...Object.fromEntries(own) }, timeout: INSTALL_MS };
  const { code, stdout, stderr } = await run("openclaw", words, options);
  assert.equal(code, 0, stdout + stderr);
}

/** A gateway, not yet started, on which both harnesses talk to `model`. The agent "main" has the built-in runtime. */
export async function harnessGateway(model, telegram, servers) {
  const all = Object.entries(HARNESSES);
  const bind = (agentId, id) => ({
    agentId,
    match: { channel: "telegram", peer: { kind: id < 0 ? "group" : "direct", id: `${id}` } },
  });
  const overrides = [
    `openai_base_url="${model.origin}/v1"`,
    "analytics.enabled=false",
    "features.plugins=false",
    "features.enable_request_compression=false",
  ];
  const args = [...overrides.flatMap((each) => ["-c", each]), "app-server", "--listen", "stdio://"];
  const gateway = await Gateway.create({
    channels: { telegram: telegram.channel(...all.flatMap(([, { owner, guest }]) => [owner, guest])) },
    // Under Codex, a reply would otherwise need the `message` tool.
    messages: { visibleReplies: "automatic", groupChat: { visibleReplies: "automatic" } },
    commands: { ownerAllowFrom: all.map(([, { owner }]) => `telegram:${owner}`) },
    plugins: { allow: ["clawspan", "telegram", "anthropic", "openai"], slots: { memory: "none" } },
  });
  await gateway.install();
  await installCodex(gateway);
  save(gateway.ownFile, { servers });
  gateway.edit((config) => {
    const { agents, models, plugins } = config;
    config.bindings = [
      ...all.flatMap(([id, { owner, guest, group }]) => [owner, guest, group].map((chat) => bind(id, chat))),
      { agentId: "main", match: { channel: "telegram" } },
    ];
    models.mode = "merge";
    plugins.entries.codex = { enabled: true, config: { codexDynamicToolsLoading: "direct", appServer: { args } } };
    // Titles and digests would otherwise go to the real provider.
    agents.defaults.utilityModel = "test/scripted";
    agents.defaults.models = {
      [CLAUDE]: { agentRuntime: { id: "claude-cli" } },
      [GPT]: { agentRuntime: { id: "codex" } },
    };
    const entries = all.map(([id, { agent }]) => [id, { ...agent, workspace: join(gateway.home, id) }]);
    agents.entries = { main: { default: true }, ...Object.fromEntries(entries) };
  });
  const claude = CLIENTS["claude-code"].prepare(gateway, model.origin);
  Object.assign(gateway.env, model.proxy, claude, {
    PATH: [join(CACHE, "node_modules/.bin"), gateway.env.PATH].join(delimiter),
    OPENAI_API_KEY: "mock",
    // OpenClaw would keep the model's address and key from Claude Code.
    OPENCLAW_LIVE_CLI_BACKEND_PRESERVE_ENV: JSON.stringify(Object.keys(claude)),
  });
  return gateway;
}
