import type { Tool } from "@modelcontextprotocol/client";
import type { Hub } from "../hub/hub.ts";
import { signature } from "../hub/search/signature.ts";
import type { Caller } from "../hub/session.ts";
import type { ServerStatus } from "../hub/status.ts";
import { View } from "../hub/view.ts";
import { isFailure } from "../protocol.ts";
import { parseArguments } from "./arguments.ts";
import type { Command } from "./commands.ts";
import { resultText } from "./content.ts";
import { firstLine, headed, plural, styled, table } from "./format.ts";

// The commands that look at servers and their tools, and call them.

const DESCRIPTION_WIDTH = 80;
const SEARCH_HITS = 8;
const STATE_COLOURS = {
  connected: "green",
  starting: "yellow",
  idle: "green",
  "needs sign-in": "yellow",
  failed: "red",
  invalid: "red",
  disabled: "dim",
} as const;

function chosen({ transport, protocolVersion }: ServerStatus): string {
  return transport ? `${transport} ${protocolVersion}` : "";
}

function emptyConfig({ loader }: Hub): string {
  return `No servers are configured in ${loader.paths.config}. Add one with "clawspan add", or "clawspan import".`;
}

export const servers: Command = async ({ hub, caller, face, terminal }) => {
  terminal?.progress("Reading the catalogs of new servers");
  await hub.discover(hub.servers);
  const data = hub.status(caller.sender);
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
  if (data.length === 0) return { data, text: emptyConfig(hub), notes };
  const paint = (line: string, index: number): string => {
    const status = data[index - 1];
    if (!status) return headed(line, index);
    const { name, state } = status;
    return line.slice(0, name.length) + line.slice(name.length).replace(state, styled(STATE_COLOURS[state], state));
  };
  return { data, text, notes, paint };
};

export const tools: Command = async ({ hub, caller, face, terminal }, [name]) => {
  terminal?.progress(`Reading the catalog of ${name ?? "each new server"}`);
  if (name !== undefined) await hub.discover([hub.server(name)], true);
  const data = await new View(hub, "prefixed", name).list("tools", caller.session);
  const missing = hub
    .status(caller.sender)
    .filter(
      (status) => (name ?? status.name) === status.name && status.state !== "disabled" && status.tools === undefined,
    );
  const notes = missing.map(
    ({ name, state, error }) =>
      `${name}: ${error ?? (state === "idle" && hub.server(name).perSender ? `sign in with "auth ${name}".` : `still starting. "tools ${name}" waits for it.`)}`,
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
    paint: data.length > 0 ? (line) => line.replace(/^\S+/, (tool) => styled("cyan", tool)) : undefined,
  };
};

export const search: Command = async ({ hub, caller, face, terminal }, words) => {
  terminal?.progress("Reading the catalogs of new servers");
  const data = await new View(hub, "prefixed").search(words.join(" "), SEARCH_HITS, caller.session);
  const unread = hub.servers.filter((server) => !server.catalogOf(caller.sender)).map((server) => server.name);
  const notes = unread.length > 0 ? [`Not searched, since their tools are not known yet: ${unread.join(", ")}.`] : [];
  const hit = (tool: Tool): string =>
    `${face === "chat" ? `• ${tool.name}` : signature(tool)}\n  ${firstLine(tool.description, DESCRIPTION_WIDTH)}`.trimEnd();
  const paint = (line: string): string => line.replace(/^[^\s(]+(?=\()/, (tool) => styled("cyan", tool));
  return { data, text: data.map(hit).join("\n") || "No tool matches.", notes, paint };
};

export const call: Command = async ({ hub, caller, terminal }, [name = "", ...words], options) => {
  const fit = (schema: unknown): ReturnType<typeof parseArguments> => parseArguments(words, schema);
  // Words that cannot be arguments are refused before any server starts.
  const params = { name, arguments: fit(undefined) };
  terminal?.progress(`Calling ${name}`);
  const onProgress: Caller["onProgress"] = ({ progress, total, message }) =>
    terminal?.progress(`${name}: ${message ?? ""} ${total ? `${progress}/${total}` : ""}`.replace("  ", " "));
  const onTask: Caller["onTask"] = (message) => terminal?.progress(`${name}: ${message ?? "working"}`);
  const { result } = await new View(hub, "prefixed").call("tools/call", params, {
    ...caller,
    argumentsFor: fit,
    onProgress,
    onTask,
  });
  return {
    data: result,
    text: options.json ? "" : await resultText(result, terminal),
    failed: isFailure(result),
  };
};

export const connect: Command = async ({ hub, fleeting, terminal }, [name = ""]) => {
  terminal?.progress(`Starting ${name}`);
  await hub.connect(name);
  const data = hub.statusOf({ name });
  const found = `${name} is connected: ${plural(data.tools ?? 0, "tool")}, ${chosen(data)}.`;
  return { data, text: found, notes: fleeting ? ["No hub is running, so it stops again now."] : [] };
};

export const disconnect: Command = async ({ hub }, [name = ""]) => {
  const ended = await hub.disconnect(name);
  const text = `${name}: ended ${plural(ended, "connection")}. Its next call starts it again; "enabled: false" keeps it off.`;
  return { data: hub.statusOf({ name }), text };
};
