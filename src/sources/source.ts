import { setTimeout as sleep } from "node:timers/promises";
import {
  type CallToolRequest,
  METHOD_NOT_FOUND,
  type Progress,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  type Tool,
} from "@modelcontextprotocol/client";
import type { ServerConfig } from "../config/entry.ts";
import { Fault, messageOf } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import { backoff } from "../time.ts";
import { type Catalog, LIST_NAMES, LISTS, type ListName, sortedUnique } from "./catalog.ts";
import { type Connected, connect, type Verdict } from "./connect.ts";

export interface SourceOptions {
  verdict?: Verdict;
  /** Gives up on connecting. */
  signal: AbortSignal;
  log: Log;
  onListChanged(): void;
}

export interface SendOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
  /** The definition of the tool being called. A 2026 server wants some arguments repeated in headers. */
  tool?: Tool;
}

/** One live conversation with one server, whatever its transport and era. */
export class Source {
  /** Resolves when the conversation is over, with the reason if the server ended it. */
  readonly ended: Promise<Fault | undefined>;
  readonly #client: Connected["client"];
  readonly #wire: Connected["wire"];
  readonly #options: SourceOptions;
  readonly #over = new AbortController();

  static async open(config: ServerConfig, options: SourceOptions): Promise<Source> {
    const prepare = (client: Connected["client"]): void => {
      client.onerror = (error) => options.log.debug(error.message);
      client.fallbackNotificationHandler = async ({ method }) => {
        if (method.endsWith("/list_changed")) options.onListChanged();
      };
    };
    return new Source(await connect(config, { ...options, prepare }), options);
  }

  private constructor({ client, wire }: Connected, options: SourceOptions) {
    this.#client = client;
    this.#wire = wire;
    this.#options = options;
    this.ended = new Promise((resolve) => {
      client.onclose = () => {
        this.#over.abort();
        resolve(wire.failure);
      };
      if (!client.transport) client.onclose();
    });
    if (client.getProtocolEra() === "modern") void this.#subscribe();
  }

  get stateful(): boolean {
    return this.#wire.stateful;
  }

  get verdict(): Verdict {
    return { transport: this.#wire.name, protocolVersion: `${this.#client.getNegotiatedProtocolVersion()}` };
  }

  /** Throws the server's own `ProtocolError`, or a `Fault`. */
  async send(
    method: string,
    params: JsonObject,
    { timeoutMs, signal, onProgress, tool }: SendOptions,
  ): Promise<JsonObject> {
    const options: RequestOptions = {
      signal,
      timeout: timeoutMs,
      // Many servers report progress only when asked to, and progress is what keeps a long call alive.
      onprogress: onProgress ?? (() => {}),
      resetTimeoutOnProgress: true,
      maxTotalTimeout: Math.max(timeoutMs, LIMITS.callMs),
    };
    try {
      if (!tool) return await this.#client.request({ method, params }, options);
      // Without its output schema, so that the result is passed on and not judged.
      const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema };
      return await this.#client.callTool(params as CallToolRequest["params"], { ...options, toolDefinition });
    } catch (error) {
      throw signal?.aborted ? new Fault("outcome-unknown", "the call was cancelled.") : this.#explain(error, timeoutMs);
    }
  }

  /** A list other than the tools that cannot be read is taken from `previous`, or left empty. */
  async readCatalog(timeoutMs: number, previous?: Catalog): Promise<Catalog> {
    const capabilities = this.#client.getServerCapabilities() ?? {};
    const read = async (list: ListName): Promise<[ListName, unknown[]]> => {
      if (!capabilities[LISTS[list].capability]) return [list, []];
      try {
        return [list, sortedUnique(list, await this.#list(list, { timeout: timeoutMs, cacheMode: "bypass" }))];
      } catch (error) {
        if (error instanceof ProtocolError && error.code === METHOD_NOT_FOUND) return [list, []];
        if (list === "tools") throw this.#explain(error, timeoutMs);
        this.#options.log.debug(`${LISTS[list].method} failed: ${messageOf(error)}`);
        return [list, previous?.[list] ?? []];
      }
    };
    const lists = Object.fromEntries(await Promise.all(LIST_NAMES.map(read)));
    return { capabilities, instructions: this.#client.getInstructions(), ...lists } as Catalog;
  }

  close(): Promise<void> {
    return this.#wire.close();
  }

  async #list(list: ListName, options: RequestOptions & { cacheMode: "bypass" }): Promise<object[]> {
    if (list === "tools") return (await this.#client.listTools(undefined, options)).tools;
    if (list === "prompts") return (await this.#client.listPrompts(undefined, options)).prompts;
    if (list === "resources") return (await this.#client.listResources(undefined, options)).resources;
    return (await this.#client.listResourceTemplates(undefined, options)).resourceTemplates;
  }

  /** A 2026 server announces changes only to a client that listens for them. */
  async #subscribe(): Promise<void> {
    const { tools, prompts, resources } = this.#client.getServerCapabilities() ?? {};
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    if (!Object.values(filter).includes(true)) return;
    const { signal } = this.#over;
    for (let drops = 0; !signal.aborted; ) {
      const opened = Date.now();
      try {
        const subscription = await this.#client.listen(filter);
        if (drops > 0) this.#options.onListChanged();
        await subscription.closed;
      } catch (error) {
        if (error instanceof ProtocolError) return;
      }
      drops = Date.now() - opened > LIMITS.reconnectMs.longest ? 1 : drops + 1;
      await sleep(backoff(LIMITS.reconnectMs, drops), undefined, { signal }).catch(() => {});
    }
  }

  #explain(error: unknown, timeoutMs: number): Error {
    if (error instanceof Fault || error instanceof ProtocolError) return error;
    if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
      const advice = 'Raise its "requestTimeoutMs" if it needs longer.';
      return new Fault("outcome-unknown", `it did not answer within ${timeoutMs} ms. ${advice}`);
    }
    if (!this.#over.signal.aborted) return new Fault("outcome-unknown", `${messageOf(error)}.`);
    return this.#wire.failure ?? new Fault("outcome-unknown", "its connection was closed.");
  }
}
