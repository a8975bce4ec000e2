import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { FACADE_PATH } from "../config/paths.ts";
import { resident } from "./resident.ts";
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
      handler: async (context) => ({
        text: (await resident().bridge?.chat(name, context)) ?? "Clawspan is not running. See the gateway's log.",
      }),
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
    // It returns at once: the host would put off a reload for as long as a handler runs.
    handler: (request, response) => {
      const { bridge } = resident();
      if (bridge) bridge.facades.handle(request, response);
      else response.writeHead(503, { "retry-after": "1" }).end();
      return true;
    },
  });
}

function registerHooks(api: OpenClawPluginApi): void {
  api.on("gateway_stop", async ({ reason }) => {
    if (reason !== "plugin replacement") await resident().bridge?.close();
  });
  api.on("before_tool_call", (event, context) => resident().bridge?.tickets.issue(event, context));
  // Only a tool's factory is told who the sender of a direct message is.
  api.registerTool(
    (context) => {
      resident().bridge?.tickets.meet(context);
      return null;
    },
    { name: "clawspan_status" },
  );
}

export default {
  id: "clawspan",
  name: "Clawspan",
  description: "Every MCP server for your agents, with no waiting and no wasted processes.",
  register(api: OpenClawPluginApi): void {
    registerShell(api);
    if (api.registrationMode === "cli-metadata") return;
    registerHooks(api);
    registerChat(api);
    if (api.registrationMode === "full") registerGateway(api);
  },
};
