import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import type { JsonObject } from "../../json.ts";
import { appUriOf, withAppUri } from "../../protocol/apps.ts";
import { type CallRequest, subjectOf } from "../../protocol/call-request.ts";
import { SEPARATOR } from "../../protocol/tool-names.ts";
import type { Session } from "../session.ts";
import { BARE } from "./naming.ts";
import { qualified } from "./resources.ts";
import type { Server } from "./server.ts";

// An App is written for an endpoint that has its server alone. These make it work on one that has many.

/** Notes that a session's client is about to show one of a server's Apps. */
export function rememberApp({ apps }: Session, { name }: Server, request: CallRequest, tool: Tool | undefined): void {
  const isApp = tool ? appUriOf(tool) : subjectOf(request).name.startsWith("ui://");
  if (!isApp) return;
  const servers = tool ? apps.called : apps.read;
  servers.delete(name);
  servers.add(name);
}

function appUrisOf(server: Server, session: Session): Set<string> {
  const { tools = [], resources = [] } = server.catalog.offerFor(session)?.catalog ?? {};
  return new Set([...tools.flatMap((tool) => appUriOf(tool) ?? []), ...resources.map(({ uri }) => uri)]);
}

/** Each server's tools. Where several servers have an App's URI, a tool names its own server's. */
export function withDistinctApps(servers: Server[], session: Session, lists: JsonObject[][]): JsonObject[][] {
  if (servers.length < 2 || !lists.some((tools) => tools.some(appUriOf))) return lists;
  const uris = servers.map((server) => appUrisOf(server, session));
  const shown = (tool: JsonObject, server: Server): JsonObject => {
    const uri = appUriOf(tool);
    return uri && uris.filter((each) => each.has(uri)).length > 1 ? withAppUri(tool, qualified(server, uri)) : tool;
  };
  return servers.map((server, at) => lists[at]?.map((tool) => shown(tool, server)) ?? []);
}

/**
 * The server whose App calls a tool by its bare name. A call does not say which App made it, so where several could
 * have, only a tool that reads goes to the one that was shown last.
 */
export function appServerOf(name: string, servers: Server[], session: Session): Server | undefined {
  const toolOf = (server: Server): Tool | undefined => server.catalog.offerFor(session)?.tools(BARE).callable.get(name);
  const able = servers.filter(
    (server) => toolOf(server) && server.catalog.offerFor(session)?.catalog.tools.some(appUriOf),
  );
  // A client may read every App ahead of time, but shows one only for a call.
  const shown = [session.apps.called, session.apps.read]
    .map((names) => [...names].flatMap((each) => able.filter((server) => server.name === each)))
    .find((group) => group.length > 0);
  const candidates = shown ?? able;
  const last = candidates.at(-1);
  if (!last || candidates.length === 1 || (shown && toolOf(last)?.annotations?.readOnlyHint)) return last;
  const names = candidates.map(({ rules }) => rules.prefix + SEPARATOR + name).join(", ");
  const advice = `Call one of ${names}, or connect to /mcp/<server>.`;
  throw new Fault("not-found", `The Apps of several servers have a tool "${name}". ${advice}`);
}
