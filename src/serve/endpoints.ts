import type { IncomingMessage, ServerResponse } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { isListedFor } from "../hub/catalog/agents.ts";
import { type Naming, PREFIXED } from "../hub/catalog/naming.ts";
import type { TokenHolder } from "../hub/session.ts";
import { View, type ViewParts } from "../hub/view.ts";
import { didYouMean } from "../suggest.ts";
import { Endpoint } from "./endpoint.ts";
import type { Face } from "./face.ts";
import { Refusal } from "./replies.ts";

export interface EndpointsOptions extends Omit<Face, "view">, TokenHolder {
  /** That of the endpoints with one server. */
  naming: Naming;
}

/** The endpoints of one face and token: one per server, and one for all of them. Each is made on first use. */
export class Endpoints {
  readonly #hub: ViewParts;
  readonly #options: EndpointsOptions;
  readonly #endpoints = new Map<string, Endpoint>();

  constructor(hub: ViewParts, options: EndpointsOptions) {
    this.#hub = hub;
    this.#options = options;
  }

  /** `segment` is a server's name as it stands in a URL, or empty for all servers. */
  handle(segment: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const name = segment.includes("%") ? percentDecode(segment) : segment;
    const hub = this.#hub;
    const { scope } = this.#options;
    let endpoint = this.#endpoints.get(name);
    // Sessions outlast their server's entry, so that their calls finish.
    if (name && !(hub.servers.prefixes.has(name) && hub.servers.reaches(scope, name)) && endpoint?.unused !== false) {
      const isKnown = (each: string): boolean => isListedFor(hub.servers.find(each)?.config ?? {}, this.#options);
      const hint = scope ? "" : didYouMean(name, hub.servers.prefixes.keys().filter(isKnown));
      throw new Refusal(404, `There is no server "${name}".${hint}`);
    }
    if (!endpoint) {
      const { token, tokenId, sender, role, naming, scope, ...face } = this.#options;
      const view = name ? new View(hub, naming, name) : new View(hub, PREFIXED);
      endpoint = new Endpoint({ ...face, view }, hub.sessions, { token, tokenId, sender, role, scope });
      this.#endpoints.set(name, endpoint);
    }
    return endpoint.handle(request, response);
  }

  /** Ends every session of the token, with its connections. */
  close(): Promise<void> {
    for (const endpoint of this.#endpoints.values()) endpoint.close();
    return this.#hub.sessions.endStanding(this.#options.token);
  }
}
