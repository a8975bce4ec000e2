import type { Tool } from "@modelcontextprotocol/client";
import { setCommand } from "../advice.ts";
import type { Caller } from "../hub/caller.ts";
import { PREFIXED } from "../hub/catalog/naming.ts";
import { statusOf, statusOfAll } from "../hub/pool/status.ts";
import { View } from "../hub/view.ts";
import { plural } from "../plural.ts";
import { isFailure } from "../protocol/messages.ts";
import type { ServerStatus } from "../protocol/server-status.ts";
import { signature } from "../search/signature.ts";
import { parseArguments } from "./arguments.ts";
import type { Command, Context } from "./command.ts";
import { resultText } from "./content.ts";
import { pathResolver } from "./file-paths.ts";
import { firstLine, headed, styled, table } from "./format.ts";
import { mayKnowOf, serverFor, withinReach } from "./reach.ts";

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

function leftOut(count: number): string[] {
  const why = "`clawspan why server__tool` says why";
  return count > 0 ? [`Left out: ${plural(count, "tool")} that you could not call in this chat. ${why}.`] : [];
}

function emptyConfig({ hub: { config }, caller }: Context): string {
  if (caller.guest) return "You have no servers.";
  return `No servers are configured in ${config.paths.config}. To get one, use \`clawspan find\` and \`clawspan add\`.`;
}

export const listServers: Command = async (context) => {
  const { hub, caller, face, terminal } = context;
  terminal?.progress("Reading the catalogs of new servers");
  await Promise.all([hub.discovery.settle(hub.servers.all), hub.discovery.check()]);
  const data = statusOfAll(hub, caller.sender).filter(({ name }) => mayKnowOf(context, name));
  const agentsOf = (name: string): string | undefined => hub.servers.find(name)?.config.agents?.join(" and ");
  const lines = data.map((status) => {
    const facts = [
      status.state,
      status.version && `version ${status.version}`,
      status.tools === undefined ? "" : plural(status.tools, "tool"),
      chosen(status),
      !caller.guest && agentsOf(status.name) && `only for ${agentsOf(status.name)}`,
    ];
    return `• ${status.name}: ${facts.filter(Boolean).join(", ")}`;
  });
  const hasVersions = data.some(({ version }) => version);
  const rows = data.map((status) => {
    const { name, state, tools, connections } = status;
    return [name, state, `${tools ?? ""}`, `${connections}`, chosen(status), status.version ?? ""];
  });
  const text =
    face === "chat"
      ? lines.join("\n")
      : table([["SERVER", "STATE", "TOOLS", "CONNECTIONS", "SPEAKS", hasVersions ? "VERSION" : ""], ...rows]);
  const errors = data.flatMap(({ name, error }) => (error ? `${name}: ${error}` : []));
  const notes = [...hub.config.current.errors, ...errors, ...hub.config.current.warnings];
  if (data.length === 0) return { data, text: emptyConfig(context), notes };
  const paint = (line: string, index: number): string => {
    const status = data[index - 1];
    if (!status) return headed(line, index);
    const { name, state } = status;
    return line.slice(0, name.length) + line.slice(name.length).replace(state, styled(STATE_COLOURS[state], state));
  };
  return { data, text, notes, paint };
};

export const listTools: Command = async (context, [name]) => {
  const { hub, caller, face, terminal } = context;
  terminal?.progress(`Reading the catalog of ${name ?? "each new server"}`);
  if (name !== undefined) {
    const server = serverFor(context, name);
    using _ = server.installation?.onProgress((message) => terminal?.progress(message));
    await hub.discovery.settle([server], true);
  }
  const all = await new View(hub, PREFIXED, name).list("tools", caller.session);
  const data = withinReach(context, all);
  const missing = statusOfAll(hub, caller.sender).filter(
    (status) => (name ?? status.name) === status.name && status.state !== "disabled" && status.tools === undefined,
  );
  const notes = missing.map(({ name, state, error }) => {
    const lacksAccount = (state === "idle" || state === "needs sign-in") && hub.servers.get(name).perSender;
    const advice = lacksAccount ? `sign in with "auth ${name}".` : `still starting. "tools ${name}" waits for it.`;
    return `${name}: ${error ?? advice}`;
  });
  const text =
    face === "chat"
      ? data.map((tool) => `• ${tool.name}`).join("\n")
      : table(data.map((tool) => [`${tool.name}`, firstLine(tool.description, DESCRIPTION_WIDTH)]));
  return {
    data,
    text: text || (hub.config.current.entries.length > 0 ? "No tools." : emptyConfig(context)),
    notes: [
      ...hub.config.current.errors,
      ...notes,
      ...leftOut(all.length - data.length),
      ...hub.config.current.warnings,
    ],
    failed: name !== undefined && missing.length > 0,
    paint: data.length > 0 ? (line) => line.replace(/^\S+/, (tool) => styled("cyan", tool)) : undefined,
  };
};

export const searchTools: Command = async (context, words) => {
  const { hub, caller, face, terminal } = context;
  terminal?.progress("Reading the catalogs of new servers");
  const hits = await new View(hub, PREFIXED).search(words.join(" "), Infinity, caller.session);
  const data = withinReach(context, hits).slice(0, SEARCH_HITS);
  const unread = hub.servers.all.filter((server) => !server.catalog.of(caller.sender)).map((server) => server.name);
  const notes = unread.length > 0 ? [`Not searched, since their tools are not known yet: ${unread.join(", ")}.`] : [];
  const hit = (tool: Tool): string =>
    `${face === "chat" ? `• ${tool.name}` : signature(tool)}\n  ${firstLine(tool.description, DESCRIPTION_WIDTH)}`.trimEnd();
  const paint = (line: string): string => line.replace(/^[^\s(]+(?=\()/, (tool) => styled("cyan", tool));
  return { data, text: data.map(hit).join("\n") || "No tool matches.", notes, paint };
};

export const callTool: Command = async ({ hub, caller, terminal }, [name = "", ...words], options) => {
  // Words that cannot be arguments are refused before any server starts.
  const params = { name, arguments: parseArguments(words) };
  const withFullPaths = await pathResolver(params.arguments, terminal);
  const fit: Caller["argumentsFor"] = (schema) => withFullPaths(parseArguments(words, schema));
  terminal?.progress(`Calling ${name}`);
  const onProgress: Caller["onProgress"] = ({ progress, total, message }) =>
    terminal?.progress(`${name}: ${message ?? ""} ${total ? `${progress}/${total}` : ""}`.replace("  ", " "));
  const onTask: Caller["onTask"] = (message) => terminal?.progress(`${name}: ${message ?? "working"}`);
  const { result } = await new View(hub, PREFIXED).call(
    { method: "tools/call", params },
    {
      ...caller,
      argumentsFor: fit,
      onProgress,
      onTask,
    },
  );
  return {
    data: result,
    text: options.json ? "" : await resultText(result, terminal),
    failed: isFailure(result),
  };
};

export const connectServer: Command = async ({ hub, fleeting, terminal }, [name = ""]) => {
  terminal?.progress(`Starting ${name}`);
  const server = hub.servers.get(name);
  using _ = server.installation?.onProgress((message) => terminal?.progress(message));
  await hub.discovery.connect(server);
  const data = statusOf(hub, { name });
  const found = `${name} is connected: ${plural(data.tools ?? 0, "tool")}, ${chosen(data)}.`;
  return { data, text: found, notes: fleeting ? ["No hub is running, so it stops again now."] : [] };
};

export const disconnectServer: Command = async ({ hub }, [name = ""]) => {
  const ended = await hub.pool.close(hub.servers.get(name).name);
  const text = `${name}: ended ${plural(ended, "connection")}. Its next call starts it again. To keep it off, use ${setCommand({ enabled: false }, name)}.`;
  return { data: statusOf(hub, { name }), text };
};
