import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import type { ListName } from "../sources/catalog.ts";
import { type Answer, type CallMethod, send } from "./call.ts";
import type { Hub } from "./hub.ts";
import type { Naming } from "./offer.ts";
import { knownOwner, listedOwner, mergedResources } from "./resources.ts";
import type { Server } from "./server.ts";
import type { Caller, Session } from "./session.ts";

/** The part of the hub that one endpoint shows: every server, or one. */
export class View {
  readonly hub: Hub;
  readonly naming: Naming;
  readonly server?: string;

  constructor(hub: Hub, naming: Naming, server?: string) {
    this.hub = hub;
    this.naming = naming;
    this.server = server;
  }

  covers(server: string): boolean {
    return this.server === undefined || this.server === server;
  }

  /** A handshake is final, so what a server may yet turn out to have is declared too. */
  async capabilities(): Promise<ServerCapabilities> {
    const [only] = this.server === undefined ? [] : await this.#settled();
    const known = only?.catalog?.capabilities;
    const changing = { listChanged: true };
    return {
      tools: changing,
      ...((!known || known.prompts) && { prompts: changing }),
      ...((!known || known.resources) && { resources: changing }),
    };
  }

  async list(list: ListName, session: Session): Promise<JsonObject[]> {
    const servers = await this.#settled();
    if (list === "resources" || list === "resourceTemplates") return mergedResources(servers, session, list);
    return servers.flatMap((server): JsonObject[] => server.offerFor(session)?.[list](this.naming).listed ?? []);
  }

  async call(method: CallMethod, params: JsonObject, caller: Caller): Promise<Answer> {
    const { hub, naming } = this;
    if (this.server !== undefined)
      return send(hub.pool, { server: hub.server(this.server), method, params, naming, caller });
    if (method !== "resources/read") {
      return send(hub.pool, { server: hub.serverOf(`${params.name}`), method, params, naming, caller });
    }
    const { server, uri } = await this.#findResource(`${params.uri}`, caller.session);
    return send(hub.pool, { server, method, params: { ...params, uri }, naming, caller });
  }

  async #findResource(uri: string, session: Session): Promise<{ server: Server; uri: string }> {
    const known = knownOwner(this.#servers(), session, uri);
    if (known) return known;
    const server = listedOwner(this.#servers(), session, uri) ?? listedOwner(await this.#settled(), session, uri);
    if (!server) throw new Fault("not-found", `No server has the resource ${uri}.`);
    return { server, uri };
  }

  #servers(): Server[] {
    return this.hub.servers.filter((server) => this.covers(server.name));
  }

  async #settled(): Promise<Server[]> {
    await this.hub.discover(this.#servers());
    return this.#servers();
  }
}
