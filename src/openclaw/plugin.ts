import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { FACADE_PATH } from "../config/paths.ts";
import { registerAgentTools } from "./agent-tools.ts";
import type { Agents } from "./agents.ts";
import { onBridge, resident } from "./resident.ts";
import { registerSenderFacades } from "./sender-facades.ts";
import { registerSite } from "./site-routes.ts";

// This module loads in every `openclaw` process. The hub is imported only by the gateway's service.

const CLI = { name: "clawspan", description: "Look at and call MCP servers", hasSubcommands: true };

function registerShell(api: OpenClawPluginApi): void {
  api.registerCli(
    ({ program }) => {
      const command = program.command(CLI.name).description(CLI.description);
      command.helpOption(false).allowUnknownOption().allowExcessArguments();
      command.action(async () => {
        const { main } = await import("../cli/main.ts");
        process.exitCode = await main(command.args, "openclaw clawspan");
      });
    },
    { descriptors: [CLI] },
  );
}

function registerChat(api: OpenClawPluginApi): void {
  // Ours would shadow the host's own /mcp.
  for (const name of api.config.commands?.mcp ? ["clawspan"] : ["clawspan", "mcp"]) {
    api.registerCommand({
      name,
      description: "Show and manage MCP servers",
      acceptsArgs: true,
      handler: async (context) =>
        (await resident().bridge?.chat(name, context)) ?? { text: "Clawspan is not running. See the gateway's log." },
    });
  }
}

function registerGateway(api: OpenClawPluginApi): void {
  // The hub follows its block by itself. The host's reload fails during a turn, and drops the rest of the same edit.
  api.registerReload({ noopPrefixes: ["plugins.entries.clawspan.config"] });
  api.registerService({
    id: "clawspan",
    start: async ({ stateDir }) => (await import("./bridge.ts")).attach(api, stateDir),
    stop: () => resident().bridge?.detach(),
  });
  registerSite(api);
  api.registerHttpRoute({
    path: FACADE_PATH.slice(0, -1),
    auth: "plugin",
    match: "prefix",
    handler: onBridge(({ facades }, request, response) => facades.handle(request, response)),
  });
}

function registerHooks(api: OpenClawPluginApi): void {
  api.on("gateway_stop", async ({ reason }) => {
    if (reason !== "plugin replacement") await resident().bridge?.close();
  });
  const agents = (): Agents | undefined => resident().bridge?.agents;
  api.on("before_prompt_build", (_event, context) => ({
    appendSystemContext: agents()?.directory.forSystemPrompt(context),
  }));
  api.on("before_prompt_build", (_event, context) => ({ prependContext: agents()?.beginTurn(context) }), {
    requiresToolAuthority: true,
  });
  api.on("model_call_started", (event) => {
    const run = agents()?.runs.of(event);
    if (run) run.contextTokens = event.contextTokenBudget;
  });
  api.on("before_tool_call", ({ toolName }) => resident().bridge?.site.beforeToolCall(toolName));
  api.on("before_tool_call", ({ toolName, params }, context) => agents()?.beforeToolCall(toolName, params, context));
  api.on("reply_dispatch", ({ runId, ctx }) => agents()?.runs.sentWith(runId, ctx.GatewayClientScopes));
  api.on("before_dispatch", (message) => {
    const text = agents()?.questions.turnAway(message);
    return text ? { handled: true, text } : undefined;
  });
}

export default {
  id: "clawspan",
  name: "Clawspan",
  description: "Every MCP server for your agents, with no waiting and no wasted processes.",
  register(api: OpenClawPluginApi): void {
    registerShell(api);
    if (api.registrationMode === "cli-metadata") return;
    registerHooks(api);
    registerAgentTools(api);
    registerChat(api);
    registerSenderFacades(api);
    if (api.registrationMode === "full") registerGateway(api);
  },
};
