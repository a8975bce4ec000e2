import { messageOf } from "../../errors.ts";
import type { Host } from "../host.ts";

/** A turn's prompt waits for the list, once for each agent. */
const LIST_MS = 8000;

/** The names of the tools of the host and its plugins. The host says whether a turn has a tool, but gives no list. */
export class HostTools {
  readonly #host: Host;
  readonly #names = new Map<string | undefined, Promise<string[] | undefined>>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** Resolves to nothing if the gateway takes no request from its plugin. Then it would take no wake either. */
  of(agentId: string | undefined): Promise<string[] | undefined> {
    return this.#names.getOrInsertComputed(agentId, () => this.#list(agentId));
  }

  /** Another plugin may have come or gone. */
  forget(): void {
    this.#names.clear();
  }

  async #list(agentId: string | undefined): Promise<string[] | undefined> {
    type Catalog = { groups: { tools: { id: string }[] }[] };
    try {
      const params = { agentId, includePlugins: true };
      const { groups } = await this.#host.request<Catalog>("tools.catalog", params, { timeoutMs: LIST_MS });
      return groups.flatMap(({ tools }) => tools.map(({ id }) => id));
    } catch (error) {
      this.#names.delete(agentId);
      return void this.#host.warn(`This turn cannot be woken, since its tools are not known: ${messageOf(error)}`);
    }
  }
}
