import type { ServerCapabilities, Tool } from "@modelcontextprotocol/client";
import type { LiveConfig } from "../config/live-config.ts";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { type CallRequest, subjectOf, withSubject } from "../protocol/call-request.ts";
import type { ListName } from "../protocol/catalog.ts";
import { EXTENSION } from "../protocol/messages.ts";
import { skillsSupportOf } from "../protocol/skills.ts";
import { ToolIndex } from "../search/tool-index.ts";
import type { Caller } from "./caller.ts";
import type { Call } from "./calls/call.ts";
import type { Task } from "./calls/call-list.ts";
import type { Calls, Router } from "./calls/calls.ts";
import type { CallResult, RoutedCall } from "./calls/routed-call.ts";
import { isListedFor } from "./catalog/agents.ts";
import { appServerOf, withDistinctApps } from "./catalog/apps.ts";
import { instructionsOf } from "./catalog/instructions.ts";
import { BARE, type Naming } from "./catalog/naming.ts";
import type { NamedList } from "./catalog/offer.ts";
import { repaired } from "./catalog/offer.ts";
import { knownOwner, listedOwner, mergedResources, mergedSkills } from "./catalog/resources.ts";
import type { Server } from "./catalog/server.ts";
import type { Servers } from "./catalog/servers.ts";
import type { Discovery } from "./pool/discovery.ts";
import type { EarlyStart } from "./pool/early-start.ts";
import type { Pool } from "./pool/pool.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";
import { Subscriber } from "./subscriber.ts";

/** What a face needs of the hub. */
export interface ViewParts {
  config: LiveConfig;
  sessions: Sessions;
  servers: Servers;
  discovery: Discovery;
  pool: Pool;
  earlyStart: EarlyStart;
  calls: Calls;
}

/** The part of the hub that one endpoint shows: every server, or one. */
export class View {
  readonly naming: Naming;
  readonly server?: string;
  readonly #parts: ViewParts;
  #indexed?: { lists: NamedList<Tool>[]; index: Promise<ToolIndex> };

  constructor(parts: ViewParts, naming: Naming, server?: string) {
    this.#parts = parts;
    this.naming = naming;
    this.server = server;
  }

  /** Whether three tools stand in for all others. */
  get searches(): boolean {
    return !this.naming.clientRenames && this.#parts.config.current.toolMode === "search";
  }

  covers(server: string, session: Session): boolean {
    return (this.server === undefined || this.server === server) && this.#parts.servers.reaches(session.scope, server);
  }

  /** Whether a session is shown a server, and hears what that says. */
  shows(name: string, session: Session): boolean {
    return this.covers(name, session) && isListedFor(this.#parts.servers.find(name)?.config ?? {}, session.holder);
  }

  /** A handshake is final, so what a server may yet turn out to have is declared too. */
  async introduce(session: Session): Promise<{ capabilities: ServerCapabilities; instructions?: string }> {
    const servers = this.server === undefined ? this.#servers(session) : await this.#settled(session);
    const known = this.server === undefined ? undefined : servers[0]?.catalog.of(session.sender)?.capabilities;
    const changing = { listChanged: true };
    const skills = servers
      .filter(({ catalog }) => catalog.showsResourcesTo(session))
      .map(({ catalog }) => catalog.of(session.sender))
      .map((offered) => (offered ? skillsSupportOf(offered.capabilities) : { directoryRead: true }))
      .filter((support) => support !== undefined);
    const directoryRead = skills.every((support) => support.directoryRead === true);
    const capabilities = {
      tools: changing,
      ...((!known || known.prompts) && { prompts: changing }),
      ...((!known || known.resources) && {
        resources: { ...changing, subscribe: !known || known.resources?.subscribe },
      }),
      ...((!known || known.completions) && { completions: {} }),
      logging: {},
      ...(skills.length > 0 && { extensions: { [EXTENSION.skills]: { directoryRead } } }),
    };
    return { capabilities, instructions: instructionsOf(servers, session, this.server === undefined) || undefined };
  }

  async list(list: ListName, session: Session): Promise<JsonObject[]> {
    return (await this.listsByServer(list, session)).flat();
  }

  async listsByServer(list: ListName, session: Session): Promise<JsonObject[][]> {
    this.#parts.discovery.renewExpired(this.#servers(session), session, list);
    const servers = await this.#settled(session);
    if (list === "skills") return mergedSkills(servers, session);
    if (list === "resources" || list === "resourceTemplates") return mergedResources(servers, session, list);
    const lists = await Promise.all(
      servers.map((server) => server.catalog.offerFor(session)?.[list](this.naming).listed() ?? []),
    );
    return list === "tools" ? withDistinctApps(servers, session, lists) : lists;
  }

  /** The best matches among the tools that a session sees, best first. */
  async search(query: string, limit: number, session: Session): Promise<Tool[]> {
    this.#parts.discovery.renewExpired(this.#servers(session), session, "tools");
    const lists = (await this.#settled(session)).flatMap((server) => {
      const tools = server.catalog.offerFor(session)?.tools(this.naming);
      return tools ? [tools] : [];
    });
    const known = this.#indexed;
    if (known?.lists.length === lists.length && lists.every((tools, at) => tools === known.lists[at])) {
      return (await known.index).search(query, limit);
    }
    const index = Promise.all(lists.map((tools) => tools.listed())).then((all) => ToolIndex.of(all.flat()));
    this.#indexed = { lists, index };
    return (await index).search(query, limit);
  }

  /** A search has shown a caller these tools, so their servers may be about to be called. */
  found(hits: Tool[], caller: Caller): void {
    const servers = this.#servers(caller.session);
    const ownerOf = ({ name }: Tool): Server | undefined =>
      servers.find(({ catalog }) => catalog.offerFor(caller.session)?.tools(this.naming).callable.has(name));
    this.#parts.earlyStart.found(
      hits.flatMap((hit) => ownerOf(hit) ?? []),
      () => caller,
    );
  }

  /** `router` stands in for `route`, where a request is not what it seems. */
  start(request: CallRequest, caller: Caller, router: Router = () => this.route(request, caller)): Call {
    return this.#parts.calls.start(caller, router);
  }

  call(request: CallRequest, caller: Caller): Promise<CallResult> {
    return this.start(request, caller).result();
  }

  task(taskId: unknown, session: Session): Task | undefined {
    return this.#parts.calls.list.task(taskId, session.holder);
  }

  /** Finds the server that a request is for. */
  route(request: CallRequest, caller: Caller): RoutedCall | Promise<RoutedCall> {
    const { kind, name } = subjectOf(request);
    if (kind === "resource") return this.#resourceCall(request, caller);
    try {
      return { server: this.#serverOf(name, caller.session), request, naming: this.naming, caller };
    } catch (error) {
      const server = kind === "tool" && appServerOf(name, this.#servers(caller.session), caller.session);
      if (!server) throw error;
      return { server, request, naming: BARE, caller };
    }
  }

  /** Tells the servers that work in a session's roots that these have changed. */
  rootsChanged(session: Session): void {
    for (const { terms, source } of this.#parts.pool.usage.latestOf(session).values())
      if (terms.rootsOf) source?.rootsChanged();
  }

  /** A tool as a session's list has it. */
  listed(name: string, session: Session): Tool | undefined {
    if (this.searches) return undefined;
    try {
      const tool = this.#serverOf(name, session).catalog.offerFor(session)?.tools(this.naming).callable.get(name);
      return tool && repaired(tool, this.naming).tool;
    } catch {
      // The call itself is told that there is no such server.
      return undefined;
    }
  }

  /** Resolves to the way to end the subscription. */
  async subscribe(uri: string, caller: Caller, onUpdate: (uri: string) => void): Promise<() => void> {
    const call = await this.#resourceCall({ method: "resources/subscribe", params: { uri } }, caller);
    const real = subjectOf(call.request).name;
    const qualifier = uri.slice(0, uri.length - real.length);
    const { calls, pool, servers } = this.#parts;
    const resource = { server: call.server.name, uri: real, caller };
    const subscriber = new Subscriber({ calls, pool, servers }, resource, (part) => onUpdate(qualifier + part));
    await subscriber.start(call);
    return () => subscriber.stop();
  }

  async #resourceCall(request: CallRequest, caller: Caller): Promise<RoutedCall> {
    const { session } = caller;
    const given = subjectOf(request).name;
    const common = { naming: this.naming, caller };
    if (this.server !== undefined)
      return { ...common, server: this.#parts.servers.get(this.server, session.scope), request };
    const known = knownOwner(this.#servers(session), session, given);
    const server = known?.server ?? (await this.#listerOf(given, session));
    return { ...common, server, request: withSubject(request, known?.uri ?? given) };
  }

  async #listerOf(uri: string, session: Session): Promise<Server> {
    const listed = (): Server | undefined => listedOwner(this.#servers(session), session, uri);
    const stored = listed() ?? listedOwner(await this.#settled(session), session, uri);
    if (stored) return stored;
    const unread = await this.#parts.discovery.searchResources(this.#servers(session), session, listed);
    const server = listed();
    if (server) return server;
    const names = unread.map(({ name }) => name).join(", ");
    const doubt = names && ` These could not be asked just now, so it may help to try again: ${names}.`;
    throw new Fault("not-found", `No server has the resource ${uri}.${doubt}`);
  }

  #serverOf(name: string, { scope }: Session): Server {
    return this.server === undefined
      ? this.#parts.servers.ownerOf(name, scope)
      : this.#parts.servers.get(this.server, scope);
  }

  #servers(session: Session): Server[] {
    const { servers } = this.#parts;
    const covered = this.server === undefined ? servers.all : [servers.find(this.server)].filter((each) => !!each);
    return covered.filter((server) => this.shows(server.name, session));
  }

  async #settled(session: Session): Promise<Server[]> {
    await this.#parts.discovery.settleFor(session.sender, this.#servers(session));
    return this.#servers(session);
  }
}
