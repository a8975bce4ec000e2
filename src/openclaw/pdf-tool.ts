import type { AnyAgentTool, OpenClawPluginApi, OpenClawPluginToolContext } from "openclaw/plugin-sdk/plugin-entry";

// OpenClaw makes its `pdf` tool only where it is given an agent's folder, and `/tools/invoke` gives none. So the plugin
// stands in there, under the same name. That route then applies its own sign-in, tool policy and hooks to the call.

const NAME = "pdf";

const UNAVAILABLE =
  "This session's agent has no pdf tool. In openclaw.json, set agents.defaults.pdfModel, and see that the agent's tool " +
  "policy allows pdf.";

/** The tool that the session's agent has, within its sandbox and its limits on files. */
async function agentsPdfTool(
  api: OpenClawPluginApi,
  context: OpenClawPluginToolContext,
): Promise<AnyAgentTool | undefined> {
  const [{ createOpenClawCodingTools }, { resolveSandboxContext }] = await Promise.all([
    import("openclaw/plugin-sdk/agent-harness"),
    import("openclaw/plugin-sdk/agent-harness-runtime"),
  ]);
  const { config, agentId, sessionKey, sessionId, workspaceDir, senderIsOwner } = context;
  if (!config || !agentId) return undefined;
  const session = { config, agentId, sessionKey, workspaceDir };
  const agentDir = api.runtime.agent.resolveAgentDir(config, agentId);
  const tools = createOpenClawCodingTools({
    ...session,
    sessionId,
    senderIsOwner,
    messageProvider: context.messageChannel,
    agentAccountId: context.agentAccountId,
    agentDir,
    // Without a `pdfModel`, the tool exists only if the agent is signed in to a provider that can read PDFs.
    authProfileStore: api.runtime.modelAuth.ensureAuthProfileStore(agentDir),
    sandbox: await resolveSandboxContext(session),
    // The route has run the hooks.
    wrapBeforeToolCallHook: false,
    toolConstructionPlan: {
      includeOpenClawTools: true,
      includeBaseCodingTools: false,
      includeShellTools: false,
      includeChannelTools: false,
      includePluginTools: false,
    },
  });
  return tools.find(({ name }) => name === NAME);
}

export function registerPdfTool(api: OpenClawPluginApi): void {
  api.registerTool(
    (context) => {
      // An agent gets OpenClaw's own tool or none, whichever harness runs it.
      if (context.agentDir || context.conversationReadOrigin !== "direct-operator") return null;
      return {
        name: NAME,
        label: "PDF",
        description: "Have a model read PDF documents.",
        parameters: { type: "object", additionalProperties: true },
        async execute(id, args, signal) {
          const tool = await agentsPdfTool(api, context);
          if (tool) return tool.execute(id, args, signal);
          return { content: [{ type: "text", text: UNAVAILABLE }], details: { status: "unavailable" } };
        },
      };
    },
    { name: NAME },
  );
}
