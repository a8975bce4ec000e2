import type { ServerCapabilities, Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { type JsonObject, valueAt } from "../json.ts";
import type { ListName } from "../sources/catalog.ts";
import { type Answer, type Call, type CallMethod, send } from "./call.ts";
import type { Hub } from "./hub.ts";
import { instructionsOf } from "./instructions.ts";
import type { Directory, Naming } from "./offer.ts";
import { repaired } from "./offer.ts";
import { knownOwner, listedOwner, mergedResources } from "./resources.ts";
import { ToolIndex } from "./search/tool-index.ts";
import type { Server } from "./server.ts";
import type { Caller, Session, Subscription } from "./session.ts";
import { nameIn } from "./target.ts";

/** The part of the hub that one endpoint shows: every server, or one. */
export class View {
  readonly hub: Hub;
  readonly naming: Naming;
  readonly server?: string;
  #indexed?: { lists: Directory<Tool>[]; index: Promise<ToolIndex> };

  constructor(hub: Hub, naming: Naming, server?: string) {
    this.hub = hub;
    this.naming = naming;
    this.server = server;
  }

  /** Whether three tools stand in for all others. On a facade, a tool that calls tools would get round the host's policy. */
  get searches(): boolean {
    return this.naming !== "facade" && this.hub.config.toolMode === "search";
  }

  covers(server: string, session: Session): boolean {
    return (this.server === undefined || this.server === server) && this.hub.reaches(session.scope, server);
  }

  /** A handshake is final, so what a server may yet turn out to have is declared too. */
  async introduce(session: Session): Promise<{ capabilities: ServerCapabilities; instructions?: string }> {
    const servers = this.server === undefined ? this.#servers(session) : await this.#settled(session);
    const known = this.server === undefined ? undefined : servers[0]?.catalogOf(session.sender)?.capabilities;
    const changing = { listChanged: true };
    const capabilities = {
      tools: changing,
      ...((!known || known.prompts) && { prompts: changing }),
      ...((!known || known.resources) && {
        resources: { ...changing, subscribe: !known || known.resources?.subscribe },
      }),
      ...((!known || known.completions) && { completions: {} }),
      logging: {},
    };
    return { capabilities, instructions: instructionsOf(servers, session, this.server === undefined) || undefined };
  }

  async list(list: ListName, session: Session): Promise<JsonObject[]> {
    return (await this.listsByServer(list, session)).flat();
  }

  async listsByServer(list: ListName, session: Session): Promise<JsonObject[][]> {
    const servers = await this.#settled(session);
    if (list === "resources" || list === "resourceTemplates") return mergedResources(servers, session, list);
    return Promise.all(servers.map((server) => server.offerFor(session)?.[list](this.naming).listed() ?? []));
  }

  /** The best matches among the tools that a session sees, best first. */
  async search(query: string, limit: number, session: Session): Promise<Tool[]> {
    const lists = (await this.#settled(session)).flatMap((server) => {
      const tools = server.offerFor(session)?.tools(this.naming);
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

  async call(method: CallMethod, params: JsonObject, caller: Caller): Promise<Answer> {
    const name = nameIn(method, params);
    if (name === undefined) return send(this.hub, await this.#resourceCall(method, params, caller));
    const server = this.#serverOf(name, caller.session);
    return send(this.hub, { server, method, params, naming: this.naming, caller });
  }

  /** A tool as a session's list has it. */
  listed(name: string, session: Session): Tool | undefined {
    if (this.searches) return undefined;
    try {
      const tool = this.#serverOf(name, session).offerFor(session)?.tools(this.naming).callable.get(name);
      return tool && repaired(tool, this.naming).tool;
    } catch {
      // The call itself is told that there is no such server.
      return undefined;
    }
  }

  /** Resolves to the way to end the subscription. */
  async subscribe(uri: string, caller: Caller, onUpdate: (uri: string) => void): Promise<() => void> {
    const call = await this.#resourceCall("resources/subscribe", { uri }, caller);
    const real = `${call.params.uri}`;
    const qualifier = uri.slice(0, uri.length - real.length);
    const subscription: Subscription = {
      server: call.server.name,
      uri: real,
      onUpdate: (part) => onUpdate(qualifier + part),
    };
    await send(this.hub, { ...call, subscription });
    return () => this.hub.pool.unsubscribe(caller.session, subscription);
  }

  async #resourceCall(method: CallMethod, params: JsonObject, caller: Caller): Promise<Call> {
    const { session } = caller;
    const given = `${valueAt(params, "ref", "uri") ?? params.uri}`;
    const common = { method, naming: this.naming, caller };
    if (this.server !== undefined) return { ...common, server: this.hub.server(this.server, session.scope), params };
    const known = knownOwner(this.#servers(session), session, given);
    const server =
      known?.server ??
      listedOwner(this.#servers(session), session, given) ??
      listedOwner(await this.#settled(session), session, given);
    if (!server) throw new Fault("not-found", `No server has the resource ${given}.`);
    const uri = known?.uri ?? given;
    return { ...common, server, params: { ...params, ...(params.ref ? { ref: { ...params.ref, uri } } : { uri }) } };
  }

  #serverOf(name: string, { scope }: Session): Server {
    return this.server === undefined ? this.hub.serverOf(name, scope) : this.hub.server(this.server, scope);
  }

  #servers(session: Session): Server[] {
    return this.hub.servers.filter((server) => this.covers(server.name, session));
  }

  async #settled(session: Session): Promise<Server[]> {
    await Promise.all([
      this.hub.discover(this.#servers(session)),
      this.hub.discoverFor(session, this.#servers(session)),
    ]);
    return this.#servers(session);
  }
}
