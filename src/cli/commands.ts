import { Fault } from "../errors.ts";
import type { Hub } from "../hub/hub.ts";
import type { Caller } from "../hub/session.ts";
import type { ServerStatus } from "../hub/status.ts";
import { View } from "../hub/view.ts";
import type { JsonObject } from "../json.ts";
import { ACCESS_COMMANDS } from "./access/commands.ts";
import { parseArguments } from "./arguments.ts";
import { DIAGNOSIS_COMMANDS } from "./diagnosis/commands.ts";
import { firstLine, plural, resultText, table } from "./format.ts";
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

const DESCRIPTION_WIDTH = 80;

function chosen({ transport, protocolVersion }: ServerStatus): string {
  return transport ? `${transport} ${protocolVersion}` : "";
}

function statusOf(hub: Hub, name: string): ServerStatus {
  return hub.status().find((status) => status.name === name) as ServerStatus;
}

function emptyConfig({ loader }: Hub): string {
  return `No servers are configured. Add one to ${loader.paths.config}, as in { servers: { docs: { url: "https://…" } } }.`;
}

const servers: Command = async ({ hub, face }) => {
  await hub.discover(hub.servers);
  const data = hub.status();
  const lines = data.map((status) => {
    const facts = [status.state, status.tools === undefined ? "" : plural(status.tools, "tool"), chosen(status)];
    return `• ${status.name}: ${facts.filter(Boolean).join(", ")}`;
  });
  const rows = data.map((status) => {
    const { name, state, tools, connections } = status;
    return [name, state, `${tools ?? ""}`, `${connections}`, chosen(status)];
  });
  const text =
    face === "chat" ? lines.join("\n") : table([["SERVER", "STATE", "TOOLS", "CONNECTIONS", "SPEAKS"], ...rows]);
  const errors = data.flatMap(({ name, error }) => (error ? `${name}: ${error}` : []));
  const notes = [...hub.config.errors, ...errors, ...hub.config.warnings];
  return { data, text: data.length > 0 ? text : emptyConfig(hub), notes };
};

const tools: Command = async ({ hub, caller, face }, [name]) => {
  if (name !== undefined) await hub.discover([hub.server(name)], true);
  const data = await new View(hub, "prefixed", name).list("tools", caller.session);
  const missing = hub
    .status()
    .filter(
      (status) => (name ?? status.name) === status.name && status.state !== "disabled" && status.tools === undefined,
    );
  const notes = missing.map(
    ({ name, error }) => `${name}: ${error ?? `still starting. "tools ${name}" waits for it.`}`,
  );
  const text =
    face === "chat"
      ? data.map((tool) => `• ${tool.name}`).join("\n")
      : table(data.map((tool) => [`${tool.name}`, firstLine(tool.description, DESCRIPTION_WIDTH)]));
  return {
    data,
    text: text || (hub.config.entries.length > 0 ? "No tools." : emptyConfig(hub)),
    notes: [...hub.config.errors, ...notes, ...hub.config.warnings],
    failed: name !== undefined && missing.length > 0,
  };
};

const call: Command = async ({ hub, caller }, [name = "", ...words]) => {
  const fit = (schema: unknown): ReturnType<typeof parseArguments> => parseArguments(words, schema);
  // Words that cannot be arguments are refused before any server starts.
  const params = { name, arguments: fit(undefined) };
  const { result } = await new View(hub, "prefixed").call("tools/call", params, { ...caller, argumentsFor: fit });
  return { data: result, text: resultText(result), failed: result.isError === true };
};

const connect: Command = async ({ hub, fleeting }, [name = ""]) => {
  await hub.connect(name);
  const data = statusOf(hub, name);
  const found = `${name} is connected: ${plural(data.tools ?? 0, "tool")}, ${chosen(data)}.`;
  return { data, text: found, notes: fleeting ? ["No hub is running, so it stops again now."] : [] };
};

const disconnect: Command = async ({ hub }, [name = ""]) => {
  const ended = await hub.disconnect(name);
  const text = `${name}: ended ${plural(ended, "connection")}. Its next call starts it again; "enabled: false" keeps it off.`;
  return { data: statusOf(hub, name), text };
};

const COMMANDS = { servers, tools, call, connect, disconnect, ...DIAGNOSIS_COMMANDS, ...ACCESS_COMMANDS };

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
