import {
  type CallToolRequest,
  type JSONRPCRequest,
  type Notification,
  type Progress,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
} from "@modelcontextprotocol/client";
import type { ServerConfig } from "../config/entry.ts";
import { Fault, messageOf } from "../errors.ts";
import { isObject, type JsonObject, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { CODE, type InputRequest, LOG_LEVELS, META, RpcError } from "../protocol.ts";
import { FOREVER_MS } from "../time.ts";
import { type Catalog, LIST_NAMES, LISTS, type ListName, sortedUnique } from "./catalog.ts";
import type { RelayClient } from "./client.ts";
import { type Connected, type ConnectOptions, connect, type Verdict } from "./connect.ts";
import { type Flight, Flights, type Listener, tooSlow } from "./flight.ts";
import { callAsTask, callInRounds, type Send } from "./rounds.ts";
import { keepListening } from "./subscriptions.ts";
import { streamOf } from "./wire.ts";

export interface SourceOptions extends Omit<ConnectOptions, "prepare"> {
  /** The folders that the server may work in. They belong to the connection, not to a call. */
  listRoots(signal: AbortSignal): Promise<JsonObject>;
  /** `relayed` is set when a call's listener has had it too. */
  onNotification(method: string, params: JsonObject, relayed?: boolean): void;
}

const UNCLEAR = "Clawspan cannot tell whose call this request belongs to, so it has asked nobody.";

/** What a 2025 server sends of its own accord goes to the call that it belongs to, or to the connection. */
function route(client: RelayClient, flights: Flights, options: SourceOptions): void {
  const behind = (message: JSONRPCRequest | Notification): Flight[] =>
    flights.behind(streamOf(message), valueAt(message.params, "_meta", META.task, "taskId"));

  client.onerror = (error) => options.log.debug(error.message);
  client.fallbackRequestHandler = async (message, { mcpReq: { signal } }) => {
    const request: InputRequest = { method: message.method, params: message.params ?? {} };
    if (request.method === "roots/list") return options.listRoots(signal);
    const [first, ...others] = behind(message).sort((a, b) => Number(a.asking) - Number(b.asking));
    if (!first) throw new RpcError(CODE.invalidRequest, UNCLEAR);
    return others.reduce((answer, other) => other.paused(answer), first.ask(request, signal));
  };
  // The SDK's own handler would lose progress that arrives together with its result.
  client.removeNotificationHandler("notifications/progress");
  client.fallbackNotificationHandler = async (message) => {
    const { method, params = {} } = message;
    if (method === "notifications/progress") {
      const { progressToken, ...progress } = params;
      const flight = flights.byId(Number(progressToken));
      flight?.alive();
      if (typeof progress.progress === "number") flight?.listener.onProgress?.(progress as Progress);
      return;
    }
    const listener = method === "notifications/message" ? behind(message)[0]?.listener : undefined;
    listener?.onLog?.(params);
    options.onNotification(method, params, listener !== undefined);
  };
}

/** One live conversation with one server, whatever its transport and era. */
export class Source {
  /** Resolves when the conversation is over, with the reason if the server ended it. */
  readonly ended: Promise<Fault | undefined>;
  readonly modern: boolean;
  readonly #client: RelayClient;
  readonly #wire: Connected["wire"];
  readonly #flights: Flights;
  readonly #options: SourceOptions;
  readonly #over = new AbortController();
  /** The lowest log level that a 2025 server has been asked for. */
  #verbosity = LOG_LEVELS.length;

  static async open(config: ServerConfig, options: SourceOptions): Promise<Source> {
    const flights = new Flights();
    const prepare = (client: RelayClient): void => route(client, flights, options);
    return new Source(await connect(config, { ...options, prepare }), flights, options);
  }

  private constructor({ client, wire }: Connected, flights: Flights, options: SourceOptions) {
    this.#client = client;
    this.#wire = wire;
    this.#flights = flights;
    this.#options = options;
    this.modern = client.getProtocolEra() === "modern";
    this.ended = new Promise((resolve) => {
      client.onclose = () => {
        this.#over.abort();
        flights.failAll(this.#closedFault());
        resolve(wire.failure);
      };
      if (!client.transport) client.onclose();
    });
    if (this.modern) this.#followLists();
  }

  get stateful(): boolean {
    return this.#wire.stateful;
  }

  get pid(): number | undefined {
    return this.#wire.pid;
  }

  get verdict(): Verdict {
    return { transport: this.#wire.name, protocolVersion: `${this.#client.getNegotiatedProtocolVersion()}` };
  }

  /** Sees a call through to its result. Throws the server's own `RpcError`, or a `Fault`. */
  async send(method: string, params: JsonObject, listener: Listener): Promise<JsonObject> {
    const flight = this.#flights.start(listener);
    const send: Send = (method, params, detached) => this.#request(flight, method, params, detached);
    try {
      if (this.modern) return await callInRounds(flight, method, params, send);
      if (listener.logLevel) await this.#logFrom(listener.logLevel);
      const asTask = listener.tool?.execution?.taskSupport === "required";
      return await (asTask ? callAsTask(flight, params, send) : send(method, params));
    } catch (error) {
      throw flight.signal.aborted ? flight.signal.reason : this.#explain(error, listener.timeoutMs);
    } finally {
      this.#flights.end(flight);
    }
  }

  /** Has the server report changes to a resource until `stop` fires. */
  async watch(uri: string, stop: AbortSignal, timeoutMs: number): Promise<void> {
    if (!this.#client.getServerCapabilities()?.resources?.subscribe) {
      throw new RpcError(CODE.invalidParams, "This resource's server offers no subscriptions.");
    }
    if (this.modern) {
      const missed = (): void => this.#options.onNotification("notifications/resources/updated", { uri });
      return keepListening(
        this.#client,
        { resourceSubscriptions: [uri] },
        AbortSignal.any([stop, this.#over.signal]),
        missed,
      );
    }
    const request = (method: string): Promise<unknown> =>
      this.#client.request({ method, params: { uri } }, { timeout: timeoutMs });
    stop.addEventListener("abort", () => void request("resources/unsubscribe").catch(() => {}));
    await request("resources/subscribe").catch((error) => Promise.reject(this.#explain(error, timeoutMs)));
  }

  rootsChanged(): void {
    if (!this.modern) this.#client.sendRootsListChanged().catch(() => {});
  }

  /** A list other than the tools that cannot be read is taken from `previous`, or left empty. */
  async readCatalog(timeoutMs: number, previous?: Catalog): Promise<Catalog> {
    const capabilities = this.#client.getServerCapabilities() ?? {};
    const read = async (list: ListName): Promise<[ListName, unknown[]]> => {
      if (!capabilities[LISTS[list].capability]) return [list, []];
      try {
        return [list, sortedUnique(list, await this.#list(list, { timeout: timeoutMs, cacheMode: "bypass" }))];
      } catch (error) {
        if (error instanceof ProtocolError && error.code === CODE.methodNotFound) return [list, []];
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

  #request(flight: Flight, method: string, params: JsonObject, detached = false): Promise<JsonObject> {
    const { tool, logLevel = "info" } = flight.listener;
    // Many servers report progress only when asked to, and progress is what keeps a long call alive.
    const _meta: JsonObject = { ...(isObject(params._meta) && params._meta), progressToken: flight.id };
    if (this.modern)
      Object.assign(_meta, { [META.capabilities]: flight.listener.capabilities(), [META.logLevel]: logLevel });
    const request = { method, params: { ...params, _meta } };
    const options: RequestOptions = detached
      ? { timeout: LIMITS.closeStepMs }
      : { signal: flight.signal, timeout: FOREVER_MS, relatedRequestId: flight.id };
    if (!this.modern || !tool || method !== "tools/call") return this.#client.request(request, options);
    // For the arguments that go in headers too. It has no output schema, so the result is passed on and not judged.
    const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema };
    return this.#client.callTool(request.params as CallToolRequest["params"], { ...options, toolDefinition });
  }

  async #logFrom(level: string): Promise<void> {
    const verbosity = LOG_LEVELS.indexOf(level);
    if (verbosity >= this.#verbosity || !this.#client.getServerCapabilities()?.logging) return;
    this.#verbosity = verbosity;
    await this.#client
      .request({ method: "logging/setLevel", params: { level } }, { timeout: LIMITS.probeMs })
      .catch(() => {});
  }

  async #list(list: ListName, options: RequestOptions & { cacheMode: "bypass" }): Promise<object[]> {
    if (list === "tools") return (await this.#client.listTools(undefined, options)).tools;
    if (list === "prompts") return (await this.#client.listPrompts(undefined, options)).prompts;
    if (list === "resources") return (await this.#client.listResources(undefined, options)).resources;
    return (await this.#client.listResourceTemplates(undefined, options)).resourceTemplates;
  }

  #followLists(): void {
    const { tools, prompts, resources } = this.#client.getServerCapabilities() ?? {};
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    const missed = (): void => this.#options.onNotification("notifications/tools/list_changed", {});
    if (Object.values(filter).includes(true)) void keepListening(this.#client, filter, this.#over.signal, missed);
  }

  #closedFault(): Fault {
    return this.#wire.failure ?? new Fault("outcome-unknown", "its connection was closed.");
  }

  #explain(error: unknown, timeoutMs: number): Error {
    if (error instanceof Fault || error instanceof RpcError) return error;
    if (error instanceof ProtocolError) return new RpcError(error.code, error.message, error.data);
    if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) return tooSlow(timeoutMs);
    return this.#over.signal.aborted ? this.#closedFault() : new Fault("outcome-unknown", `${messageOf(error)}.`);
  }
}
