import type { IncomingMessage, ServerResponse } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import type { Hub } from "../hub/hub.ts";
import type { Naming } from "../hub/offer.ts";
import { View } from "../hub/view.ts";
import { didYouMean } from "../suggest.ts";
import { Endpoint } from "./endpoint.ts";
import type { Face } from "./mcp-server.ts";
import { Refusal } from "./replies.ts";

/** The endpoints of one face and token: one per server, and one for all of them. Each is made on first use. */
export class Endpoints {
  readonly #hub: Hub;
  readonly #token: string;
  readonly #naming: Naming;
  readonly #identify: Face["identify"];
  readonly #endpoints = new Map<string, Endpoint>();

  /** `naming` is that of the endpoints with one server. */
  constructor(hub: Hub, token: string, naming: Naming, identify: Face["identify"]) {
    this.#hub = hub;
    this.#token = token;
    this.#naming = naming;
    this.#identify = identify;
  }

  /** `segment` is a server's name as it stands in a URL, or empty for all servers. */
  handle(segment: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const name = percentDecode(segment);
    const { prefixes } = this.#hub;
    let endpoint = this.#endpoints.get(name);
    // Sessions outlast their server's entry, so that their calls finish.
    if (name && !prefixes.has(name) && endpoint?.unused !== false) {
      throw new Refusal(404, `There is no server "${name}".${didYouMean(name, prefixes.keys())}`);
    }
    if (!endpoint) {
      const view = name ? new View(this.#hub, this.#naming, name) : new View(this.#hub, "prefixed");
      endpoint = new Endpoint({ view, identify: this.#identify }, this.#token);
      this.#endpoints.set(name, endpoint);
    }
    return endpoint.handle(request, response);
  }

  async close(): Promise<void> {
    await Promise.all(this.#endpoints.values().map((endpoint) => endpoint.close()));
  }
}
