import { resolveCommandAuthorization } from "openclaw/plugin-sdk/command-auth-native";
import type { OpenClawPluginApi, PluginCommandContext } from "openclaw/plugin-sdk/plugin-entry";
import { buildAgentMainSessionKey } from "openclaw/plugin-sdk/routing";
import type { Context, Output } from "../../commands/command.ts";
import { takeOptions } from "../../commands/option-parser.ts";
import { runCommand } from "../../commands/run.ts";
import { COMMAND_ENTRIES, type CommandEntry } from "../../commands/table.ts";
import { Fault, messageOf } from "../../errors.ts";
import { agentOf, isForAgent } from "../../hub/catalog/agents.ts";
import { type JsonObject, valueAt } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { didYouMean } from "../../suggest.ts";
import { wordsIn } from "../../words.ts";
import type { Host } from "../host.ts";
import { type People, senderOf, WEB_CHAT } from "../turns/people.ts";
import type { InboxChat } from "./inbox-chat.ts";
import { holdsKey, pastedKeyReply } from "./pasted-keys.ts";
import { reachOf } from "./reach.ts";

export interface ChatReply {
  text: string;
  continueAgent?: boolean;
}

const CHAT_COMMANDS = new Map(
  COMMAND_ENTRIES.entries().flatMap(([name, { usage, chat }]) =>
    chat ? [[name, { ...chat, usage: (chat.usage ?? usage).replaceAll("...", "…") }] as const] : [],
  ),
);

/** The host tells a command who the owner is only if all of it is owner-only, so we ask its own check. */
export function isOwner(context: PluginCommandContext): boolean {
  if (context.gatewayClientScopes) return context.gatewayClientScopes.includes("operator.admin");
  const { channel, senderId, from, to, accountId, config, isAuthorizedSender } = context;
  const ctx = { Provider: channel, Surface: channel, SenderId: senderId, From: from, To: to, AccountId: accountId };
  return resolveCommandAuthorization({ ctx, cfg: config, commandAuthorized: isAuthorizedSender }).senderIsOwner;
}

/** The host does not tell a command what kind of chat it is in, so a chat counts as a group unless it is shown not to be. */
function isDirect(context: PluginCommandContext): boolean {
  const { sessionKey = "", from = "", to = "", senderId, agentId = "", config } = context;
  if ([sessionKey, from].some((address) => /(^|:)(group|channel):/.test(address))) return false;
  if (context.gatewayClientScopes || sessionKey.includes(":direct:") || to.endsWith(`:${senderId}`)) return true;
  const groupsJoinMain = [config, ...(config.bindings ?? [])].some(
    (each) => valueAt(each, "session", "groupScope") === "main",
  );
  return !groupsJoinMain && sessionKey === buildAgentMainSessionKey({ agentId, mainKey: config.session?.mainKey });
}

/** The host reads a reply as Markdown, which would swallow `<server>` and make a link of a server's `[text](url)`. */
function literal(text: string): string {
  return /[<[{`*]|MEDIA:/i.test(text) ? `\`\`\`\n${text.replace(/`(?=``)/g, "'")}\n\`\`\`` : text;
}

/** With one argument, the whole text is it, so that a name with a space needs no quotes. */
function argumentsIn(text: string, usage: string, entry?: CommandEntry): { args: string[]; options: JsonObject } {
  const { args, options } = takeOptions(entry ?? {}, wordsIn(text));
  if (args.length < 2 || /[ …]/.test(usage)) return { args, options };
  return { args: [Object.keys(options).length > 0 ? args.join(" ") : text], options };
}

/**
 * A command cannot change its message, so the prompt goes in beside it. Telegram's own command menu never continues to
 * the agent; there the text is shown, and the prompt waits for the next message.
 */
async function handToAgent(
  api: OpenClawPluginApi,
  context: PluginCommandContext,
  { text }: Output,
): Promise<ChatReply> {
  const { sessionKey = "", agentId } = context;
  const { enqueued } = await api.session.workflow.enqueueNextTurnInjection({
    sessionKey,
    agentId,
    text: `The user ran "${context.commandBody}". That stands for the following prompt, which is their request:\n\n${text}`,
    ttlMs: LIMITS.chatPromptMs,
  });
  if (!enqueued)
    return { text: `OpenClaw did not take the prompt for the agent. Send it yourself:\n\n${literal(text)}` };
  return { text: "The prompt is ready. Send any message to run it.", continueAgent: true };
}

/** The reply to `/clawspan …` or `/mcp …`. */
export async function answerChatCommand(
  { hub, publish, inbox, people }: Pick<Context, "hub" | "publish"> & { inbox: InboxChat; people: People },
  host: Host,
  slash: string,
  context: PluginCommandContext,
  complaints: string[],
): Promise<ChatReply> {
  const [, word = "servers", rest = ""] = /^(\S+)(?:\s+(.+))?$/s.exec(context.args?.trim() ?? "") ?? [];
  // A phone capitalises the first word.
  const name = word.toLowerCase();
  const command = CHAT_COMMANDS.get(name);
  const owner = isOwner(context);
  const most = LIMITS.chatCommandChars[owner ? "owner" : "guest"];
  if (word.length + rest.length > most) return { text: `That is too long: a command has at most ${most} characters.` };
  const answered = name === "answer" && hub.inbox.get(`${wordsIn(rest)[0]}`.toLowerCase());
  const setsOptions = name === "add" || name === "set" || (!!answered && answered.kind === "proposal");
  if (holdsKey(name, command ? rest : `${word} ${rest}`, setsOptions)) return { text: pastedKeyReply(slash, owner) };
  const line = ([name, { usage }]: readonly [string, { usage: string }]): string => `/${slash} ${name} ${usage}`.trim();
  if (!command)
    return {
      text: `${didYouMean(name, CHAT_COMMANDS.keys())}\n${literal([...CHAT_COMMANDS].map(line).join("\n"))}`.trim(),
    };
  if (command.usage.startsWith("<") && !rest) return { text: literal(line([name, command])) };

  // An option may name another sender or agent, so only the owner's words have any.
  const entry = owner ? COMMAND_ENTRIES.get(name) : undefined;
  const read = await Promise.try(argumentsIn, rest, command.usage, entry).catch(messageOf);
  if (typeof read === "string") return { text: literal(read) };
  const { args, options: given } = read;
  await hub.config.reload();
  const named = hub.servers.find(`${args[0]}`);
  const ownAccount = command.who === "account" && named?.perSender && isForAgent(named.config, context.agentId);
  if (command.who !== "anyone" && !owner && !ownAccount) {
    return { text: `Only the owner can use "${name}" here. OpenClaw's commands.ownerAllowFrom says who that is.` };
  }
  if ((command.secret || command.private) && !isDirect(context)) {
    const why = command.secret ? "is a link that anyone here could use" : "can show what is for you alone";
    return { text: `Send that to me in a direct chat. Its reply ${why}.` };
  }

  const { channel, senderId, accountId, agentId, sessionKey } = context;
  const chat = { channel, accountId, id: `${channel === WEB_CHAT ? sessionKey : senderId}` };
  const sender = senderOf(channel, senderId, owner ? undefined : `${sessionKey}`);
  const session = hub.sessions.open({ token: "chat", sender, role: "agents" });
  try {
    const caller = { session, sender, agent: agentOf(agentId), guest: !owner, isCommand: true };
    const here = { agent: agentId, session: sessionKey };
    const group = isDirect(context) ? undefined : `${sessionKey}`;
    const reach = reachOf(host, people, context, !owner);
    const run = (options = {}): Promise<Output> =>
      runCommand({ hub, publish, caller, group, reach, face: "chat", fleeting: false }, name, args, {
        ...here,
        ...given,
        ...options,
      });
    const [first = ""] = args;
    let output: Output;
    if (name === "auth") output = await inbox.signingIn(first, sender, chat, run);
    else if (name === "answer" && args.length > 1) output = await inbox.answering(first.toLowerCase(), chat, run);
    else output = await run();
    if (name === "prompt" && args.length > 1) return await handToAgent(host.api, context, output);
    // Errors quote paths and servers' stderr, which are the owner's business.
    const notes = owner ? [...(output.notes ?? []), ...(name === "servers" || name === "tools" ? complaints : [])] : [];
    const item = output.item && hub.inbox.get(output.item);
    const text = item ? await inbox.show(item, chat) : command.secret ? output.text : literal(output.text);
    return { text: [text, ...notes.map(literal)].join("\n\n") };
  } catch (error) {
    const harmless = error instanceof Fault && ["not-found", "unauthorized", "awaiting"].includes(error.kind);
    if (owner || harmless) return { text: literal(messageOf(error)) };
    hub.log.warn(`/${slash} ${name} failed: ${messageOf(error)}`);
    return { text: "That did not work. The owner can see why in the gateway's log." };
  } finally {
    void hub.sessions.end(session);
  }
}
