import { setTimeout as sleep } from "node:timers/promises";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { sharedState } from "./shared-state.ts";
import type { Agents } from "./turns/agents.ts";
import { isRecovery, isWake } from "./turns/wake-marks.ts";

/** How long a turn that may be a woken one waits for the hub. The host gives a prompt hook 15 s. */
const HUB_WAIT_MS = 10_000;

const agents = (): Agents | undefined => sharedState().bridge?.agents;

/** After a restart, the host may go on with a turn before it has started our service. */
async function agentsSoon(): Promise<Agents | undefined> {
  const deadline = performance.now() + HUB_WAIT_MS;
  while (!agents() && performance.now() < deadline) await sleep(50);
  return agents();
}

/** The hooks that follow an agent's turn, in the order in which they fire. */
export function registerTurnHooks(api: OpenClawPluginApi): void {
  api.on("reply_dispatch", async ({ runId, ctx }) => {
    agents()?.runs.sentWith(runId, ctx.GatewayClientScopes);
    agents()?.runs.people.wrote(ctx);
    await agents()?.files.stored.attach(ctx);
  });
  api.on("subagent_spawned", ({ childSessionKey }, { requesterSessionKey }) =>
    agents()?.runs.spawned(childSessionKey, requesterSessionKey),
  );
  api.on("before_model_resolve", (_event, context) => agents()?.runs.cronJobs.started(context));
  api.on("before_prompt_build", async ({ messages }, context) => {
    const mayBeWoken = isWake(context.inputProvenance) || isRecovery(context.inputProvenance);
    const found = mayBeWoken ? await agentsSoon() : agents();
    // There is no telling whose turn this is.
    if (!found) return mayBeWoken ? { toolsAllow: [] } : undefined;
    return {
      ...found.wakes.begin(context, messages),
      appendSystemContext: found.serverPrompt.forSystemPrompt(context),
    };
  });
  // The host intersects this with a woken turn's list.
  api.on("before_prompt_build", (_event, context) => ({ toolsAllow: agents()?.toolsAllow(context) }));
  api.on(
    "before_prompt_build",
    async ({ prompt }, context) => ({ prependContext: await agents()?.beginTurn(prompt, context) }),
    {
      requiresToolAuthority: true,
    },
  );
  // Only the host's own runtime tells of its model calls.
  api.on("model_call_started", (event) => {
    const run = agents()?.runs.of(event);
    if (run) Object.assign(run, { isEmbedded: true, contextTokens: event.contextTokenBudget });
  });
  api.on("before_message_write", ({ message }, { sessionKey }) => agents()?.files.beforeWrite(message, sessionKey));
  api.on("before_tool_call", ({ toolName, params }, context) => agents()?.beforeToolCall(toolName, params, context));
  api.registerAgentToolResultMiddleware(
    async (answer, context) => {
      const content = await agents()?.afterToolCall(answer, context);
      return content && { result: { ...answer.result, content: content as typeof answer.result.content } };
    },
    { runtimes: ["openclaw"] },
  );
  api.on("agent_end", ({ success, messages }, context) => agents()?.endTurn(context, success, messages));
}
