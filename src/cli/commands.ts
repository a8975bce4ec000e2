import { Fault } from "../errors.ts";
import type { Hub } from "../hub/hub.ts";
import type { Caller } from "../hub/session.ts";
import type { JsonObject } from "../json.ts";
import { ACCESS_COMMANDS } from "./access/commands.ts";
import { deliver } from "./delivery.ts";
import { DIAGNOSIS_COMMANDS } from "./diagnosis/commands.ts";
import { prompt } from "./prompt.ts";
import { approvals, logs } from "./records.ts";
import { call, connect, disconnect, search, servers, tools } from "./servers.ts";
import { auth, logout } from "./sign-in.ts";
import type { Terminal } from "./terminal.ts";

export interface Output {
  /** What `--json` prints. */
  data: unknown;
  text: string;
  /** Remarks beside the output proper, which a shell sends to stderr. */
  notes?: string[];
  failed?: boolean;
  /** Colours one line of `text`, after it has been made printable. */
  paint?(line: string, index: number): string;
}

export interface Context {
  hub: Hub;
  caller: Caller;
  /** A phone has no room for tables. */
  face: "shell" | "chat";
  /** The hub was opened for this command, and ends with it. */
  fleeting: boolean;
  /** Absent in chat. */
  terminal?: Terminal;
}

export type Command = (context: Context, args: string[], options: JsonObject) => Promise<Output>;

const COMMANDS = {
  servers,
  tools,
  search,
  call,
  prompt,
  connect,
  disconnect,
  auth,
  logout,
  logs,
  approvals,
  deliver,
  ...DIAGNOSIS_COMMANDS,
  ...ACCESS_COMMANDS,
};

export type CommandName = keyof typeof COMMANDS;

/** Runs a command that works on a hub, the same for the shell and for chat. */
export async function runCommand(
  context: Context,
  name: CommandName,
  args: string[],
  options: JsonObject = {},
): Promise<Output> {
  if (!Object.hasOwn(COMMANDS, name)) throw new Fault("usage", `The running hub has no command "${name}". Restart it.`);
  await context.hub.reload();
  const command: Command = COMMANDS[name];
  return command(context, args, options);
}
