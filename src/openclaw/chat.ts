import { resolveCommandAuthorization } from "openclaw/plugin-sdk/command-auth-native";
import type { PluginCommandContext } from "openclaw/plugin-sdk/plugin-entry";
import { type CommandName, runCommand } from "../cli/commands.ts";
import { Fault, messageOf } from "../errors.ts";
import type { Hub } from "../hub/hub.ts";

interface ChatCommand {
  name: CommandName;
  usage: string;
  ownerOnly?: boolean;
}

/** There is no `call`: it would get round the policy of the chat's agent. */
const COMMANDS: ChatCommand[] = [
  { name: "servers", usage: "servers" },
  { name: "tools", usage: "tools [server]" },
  { name: "connect", usage: "connect <server>", ownerOnly: true },
  { name: "disconnect", usage: "disconnect <server>", ownerOnly: true },
];

/** The host tells a command who the owner is only if all of it is owner-only, so we ask its own check. */
function isOwner(context: PluginCommandContext): boolean {
  if (context.gatewayClientScopes) return context.gatewayClientScopes.includes("operator.admin");
  const { channel, senderId, from, to, accountId, config, isAuthorizedSender } = context;
  const ctx = { Provider: channel, Surface: channel, SenderId: senderId, From: from, To: to, AccountId: accountId };
  return resolveCommandAuthorization({ ctx, cfg: config, commandAuthorized: isAuthorizedSender }).senderIsOwner;
}

/** The reply to `/clawspan …` or `/mcp …`. */
export async function runChatCommand(
  hub: Hub,
  slash: string,
  context: PluginCommandContext,
  complaints: string[],
): Promise<string> {
  // A phone capitalises the first word.
  const [, word = "servers", server] = /^(\S+)(?:\s+(.+))?$/s.exec(context.args?.trim() ?? "") ?? [];
  const command = COMMANDS.find(({ name }) => name === word.toLowerCase());
  if (!command || (command.usage.includes("<") && !server)) {
    return (command ? [command] : COMMANDS).map(({ usage }) => `/${slash} ${usage}`).join("\n");
  }
  const owner = isOwner(context);
  if (command.ownerOnly && !owner) {
    return `Only the owner can ${command.name} a server. OpenClaw's commands.ownerAllowFrom says who that is.`;
  }
  try {
    const caller = { session: hub.standingSession("chat") };
    const output = await runCommand(
      { hub, caller, face: "chat", fleeting: false },
      command.name,
      server ? [server] : [],
    );
    // Errors quote paths and servers' stderr, which are the owner's business.
    const notes = owner ? [...(output.notes ?? []), ...complaints] : [];
    return [output.text, ...notes].join("\n\n");
  } catch (error) {
    const harmless = error instanceof Fault && error.kind === "not-found";
    return owner || harmless ? messageOf(error) : `That did not work. The owner can see why with /${slash} servers.`;
  }
}
