import type { ResourceTemplateType } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import { type JsonObject, membersOf } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { appUriOf } from "../../protocol/apps.ts";
import type { CallRequest } from "../../protocol/call-request.ts";
import { hasUri, isInSkill, isSkill, withUriPrefix } from "../../protocol/skills.ts";
import { cleanDefinition } from "../../repair/untrusted.ts";
import { mapInSlices } from "../../slices.ts";
import { matches } from "../../wildcard.ts";
import type { Session } from "../session.ts";
import type { Server } from "./server.ts";

// Where one endpoint has many servers, a URI stays as it is, so that links in results keep working. Only a URI that
// several servers list is qualified with its server's name.

/** An App's has to keep its scheme, by which clients know it. */
const QUALIFIED = /^(?:clawspan:\/\/|ui:\/\/clawspan\/)([^/]+)\/(.*)$/s;

export function qualified(server: Server, uri: string): string {
  return `${uri.startsWith("ui://") ? "ui://clawspan" : "clawspan:/"}/${encodeURIComponent(server.name)}/${uri}`;
}

function uriIn(block: unknown): unknown {
  const { uri, resource } = membersOf(block);
  return uri ?? (resource && membersOf(resource).uri);
}

/** Notes which server's result mentioned a resource, since such a resource is often in no list. */
export function rememberLinks({ resourceLinks }: Session, server: string, result: JsonObject): void {
  if (!Array.isArray(result.content) || !result.content.some(uriIn)) return;
  const uris = result.content.map(uriIn).filter((uri) => typeof uri === "string");
  for (const uri of uris.slice(-LIMITS.resourceLinks)) resourceLinks.set(uri, server);
}

/** Each server's list. */
export async function mergedResources(
  servers: Server[],
  session: Session,
  list: "resources" | "resourceTemplates",
): Promise<JsonObject[][]> {
  const key = list === "resources" ? "uri" : "uriTemplate";
  const offers = servers
    .filter((server) => server.catalog.showsResourcesTo(session))
    .map((server) => ({ server, items: (server.catalog.offerFor(session)?.catalog[list] ?? []) as JsonObject[] }));
  const claims = Map.groupBy(
    offers.flatMap(({ items }) => items),
    (item) => item[key],
  );
  const shown = (server: Server, item: JsonObject): JsonObject =>
    cleanDefinition(claims.get(item[key])?.length === 1 ? item : { ...item, [key]: qualified(server, `${item[key]}`) });
  return Promise.all(offers.map(({ server, items }) => mapInSlices(items, (item) => shown(server, item))));
}

/** Each server's skills. They are not cleaned, since a client compares each with its `SKILL.md`. */
export function mergedSkills(servers: Server[], session: Session): JsonObject[][] {
  const offers = servers
    .filter((server) => server.catalog.showsResourcesTo(session))
    .map((server) => ({ server, skills: server.catalog.offerFor(session)?.catalog.skills ?? [] }));
  const claims = Map.groupBy(
    offers.flatMap(({ skills }) => skills),
    ({ uri }) => uri,
  );
  return offers.map(({ server, skills }) =>
    skills.map((skill) => (claims.get(skill.uri)?.length === 1 ? skill : withUriPrefix(skill, qualified(server, "")))),
  );
}

/** What was asked for by a qualified URI names itself and its files in the same way. */
export function qualifiedAsAsked({ params }: CallRequest, result: JsonObject): JsonObject {
  const [uri, , inner] = (typeof params.uri === "string" && QUALIFIED.exec(params.uri)) || [];
  if (!uri || !inner) return result;
  const prefix = uri.slice(0, -inner.length);
  if (isSkill(result.skill)) return { ...result, skill: withUriPrefix(result.skill, prefix) };
  const key = "contents" in result ? "contents" : "resources";
  const files = result[key];
  if (!Array.isArray(files)) return result;
  return { ...result, [key]: files.map((file) => (hasUri(file) ? { ...file, uri: prefix + file.uri } : file)) };
}

/** The server that a URI names outright, or that gave it to this session. It needs no catalog. */
export function knownOwner(
  servers: Server[],
  session: Session,
  uri: string,
): { server: Server; uri: string } | undefined {
  const [, name, inner = uri] = QUALIFIED.exec(uri) ?? [];
  const linked = session.resourceLinks.get(uri);
  const server = servers.find((each) => (name ? encodeURIComponent(each.name) === name : each.name === linked));
  return server && { server, uri: inner };
}

/** The server whose catalog lists a URI, or has a skill, a template or a tool's App for it. */
export function listedOwner(servers: Server[], session: Session, uri: string): Server | undefined {
  const catalogs = servers.flatMap((server) => {
    const catalog = server.catalog.offerFor(session)?.catalog;
    return catalog?.capabilities.resources && server.catalog.showsResourcesTo(session) ? [{ server, ...catalog }] : [];
  });
  const fits = ({ uriTemplate }: ResourceTemplateType): boolean =>
    uriTemplate === uri || matches(uriTemplate.replace(/\{[^{}]*\}/g, "*"), uri);
  const candidates = [
    catalogs.filter(({ resources }) => resources.some((resource) => resource.uri === uri)),
    catalogs.filter(({ tools }) => tools.some((tool) => appUriOf(tool) === uri)),
    catalogs.filter(({ skills }) => skills.some((skill) => isInSkill(skill, uri))),
    catalogs.filter(({ resourceTemplates }) => resourceTemplates.some(fits)),
    servers.length === 1 ? catalogs : [],
  ].find((group) => group.length > 0);
  if (!candidates || candidates.length === 1) return candidates?.[0]?.server;
  const shown = [...session.apps.called].flatMap((name) => candidates.filter(({ server }) => server.name === name));
  if (uri.startsWith("ui://") && shown.length > 0) return shown.at(-1)?.server;
  const choices = candidates.map(({ server }) => qualified(server, uri)).join(", ");
  throw new Fault("not-found", `Several servers have ${uri}. Read one of: ${choices}`);
}
