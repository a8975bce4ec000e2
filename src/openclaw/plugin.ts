import type { AnyAgentTool, OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { FACADE_PATH } from "../config/paths.ts";
import type { JsonObject } from "../json-values.ts";
import { registerPresses } from "./chat/presses.ts";
import { registerSenderFacades } from "./facades/sender-facades.ts";
import { registerPdfTool } from "./pdf-tool.ts";
import { onBridge, sharedState } from "./shared-state.ts";
import { registerSite } from "./site-routes.ts";
import { registerTurnHooks } from "./turn-hooks.ts";
import { AGENT_TOOLS, CALLS_TOOL } from "./turns/agent-tools.ts";

// This module loads in every `openclaw` process. The hub is imported only by the gateway's service.

type Answer = Awaited<ReturnType<AnyAgentTool["execute"]>>;
type OnUpdate = Parameters<AnyAgentTool["execute"]>[3];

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
        (await sharedState().bridge?.chat(name, context)) ?? {
          text: "Clawspan is not running. See the gateway's log.",
        },
    });
  }
}

function registerAgentTools(api: OpenClawPluginApi): void {
  for (const tool of AGENT_TOOLS) {
    api.registerTool(
      (context) => {
        const agents = sharedState().bridge?.agents;
        if (!agents) return null;
        agents.runs.meet(context);
        const execute = async (_id: string, args: JsonObject, signal?: AbortSignal, onUpdate?: OnUpdate) => {
          if (tool.name === CALLS_TOOL) {
            const showProgress = (text: string): void =>
              onUpdate?.({ content: [], details: {}, progress: { text, visibility: "channel", privacy: "public" } });
            const content = await agents.callsTool.run(args, agents.runs.of(context), { signal, showProgress });
            return { content: content as unknown as Answer["content"], details: {} };
          }
          const text = await agents.runTool(tool.name, args, context.sessionId);
          return { content: [{ type: "text", text }], details: {} };
        };
        // The answers hold servers' words, which the host then marks as untrusted.
        return { ...tool, resultContentSource: "network", execute } as AnyAgentTool;
      },
      { name: tool.name },
    );
  }
}

function registerGateway(api: OpenClawPluginApi): void {
  // The hub follows its block by itself. The host's reload fails during a turn, and drops the rest of the same edit.
  api.registerReload({ noopPrefixes: ["plugins.entries.clawspan.config"] });
  api.registerService({
    id: "clawspan",
    start: async (service) => (await import("./attach.ts")).attach(api, service),
    stop: () => sharedState().bridge?.detach(),
  });
  registerSite(api);
  registerPresses(api, (press) => sharedState().bridge?.inbox.press(press));
  api.registerHttpRoute({
    path: FACADE_PATH.slice(0, -1),
    auth: "plugin",
    match: "prefix",
    handler: onBridge(({ facades }, request, response) => facades.handle(request, response)),
  });
}

function registerHooks(api: OpenClawPluginApi): void {
  api.on("gateway_stop", async ({ reason }) => {
    if (reason !== "plugin replacement") await sharedState().bridge?.close();
  });
  api.on("before_tool_call", ({ toolName }) => sharedState().bridge?.site.beforeToolCall(toolName));
  registerTurnHooks(api);
  // With any such hook, the host acknowledges a Control UI message without first saving it for restart recovery.
  api.on("before_dispatch", async (message) => {
    const questions = sharedState().bridge?.agents.questions;
    if (await questions?.takeReply(message)) return { handled: true };
    const text = questions?.turnAway(message);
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
    registerPdfTool(api);
    registerChat(api);
    const perSenderKeys = registerSenderFacades(api);
    if (api.registrationMode !== "full") return;
    sharedState().perSenderKeys = perSenderKeys;
    registerGateway(api);
  },
};
