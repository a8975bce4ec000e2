import type { Progress, Tool } from "@modelcontextprotocol/client";
import type { ServerConfig } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import { type JsonObject, nestsTooDeep, numberOf, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Catalog } from "../protocol/catalog.ts";
import { parseInputRequest } from "../protocol/input-request.ts";
import { CODE, LOG_LEVELS, META, RpcError } from "../protocol/messages.ts";
import type { Connected, ConnectOptions, WayToConnect } from "./connect.ts";
import { connectInBestEra } from "./eras.ts";
import { envelopeOf } from "./handshake.ts";
import { HangDetector } from "./hang-detector.ts";
import { type CatalogOptions, readCatalog, readList } from "./lists.ts";
import {
  type CallListener,
  type Checkpoint,
  type PendingCall,
  PendingCalls,
  type RemoteSession,
  type ServerQuestion,
} from "./pending-calls.ts";
import type { Sandbox } from "./process/sandbox/sandbox.ts";
import { callAsTask, callInRounds, resumeTask, type Send } from "./rounds.ts";
import type { Handlers, RpcClient } from "./rpc-client.ts";
import { keepListening } from "./subscriptions.ts";
import { judged } from "./transports/lost-session.ts";

export interface SourceOptions extends ConnectOptions {
  /** The folders that the server may work in. They belong to the connection, not to a call. */
  listRoots(signal: AbortSignal): Promise<JsonObject>;
  /** `relayed` is set when a call's listener has had it too. */
  onNotification(method: string, params: JsonObject, relayed?: boolean): void;
  /** Its notifications were cut off for a while, so a resource may have changed unseen. */
  onGap(): void;
}

const STILL_WORKING =
  'It may still be working on an earlier call, so it is left running. "clawspan disconnect" ends it.';
const UNCLEAR = "Clawspan cannot tell whose call this request belongs to, so it has asked nobody.";

/**
 * Puts a request through one of the calls that it may belong to, which are all one person's: the latest that is not
 * asking already. If that call ends unanswered, it was not the one, and the next is tried.
 */
async function askThrough(
  candidates: PendingCall[],
  request: ServerQuestion,
  withdrawn: AbortSignal,
): Promise<JsonObject> {
  const [first, ...others] = candidates.toSorted((a, b) => Number(a.asking) - Number(b.asking) || b.id - a.id);
  if (!first) throw new RpcError(CODE.invalidRequest, UNCLEAR);
  const answer = others.reduce((waiting, other) => other.paused(waiting), first.ask(request, withdrawn));
  await answer.catch(() => {});
  const left = others.filter((pending) => !pending.ended);
  return first.failure && left.length > 0 && !withdrawn.aborted ? askThrough(left, request, withdrawn) : answer;
}

/** What a server sends of its own accord goes to the call that it belongs to, or to the connection. */
function handlersFor(pendingCalls: PendingCalls, options: SourceOptions): Handlers {
  const behind = (params: JsonObject, call: number | undefined): { candidates: PendingCall[]; doubtful: boolean } => {
    const taskId = valueAt(params, "_meta", META.task, "taskId");
    const candidates = pendingCalls.behind(call, taskId);
    return { candidates, doubtful: candidates.some((pending) => pendingCalls.mayBeAnothers(pending, call, taskId)) };
  };
  return {
    async onRequest(method, params, withdrawn, call) {
      const request = parseInputRequest(method, params);
      if (method === "roots/list") return options.listRoots(withdrawn);
      const { candidates, doubtful } = behind(params, call);
      // The owner can stand in for a person, but no caller's model may read what another caller began.
      const askable = doubtful && method !== "elicitation/create" ? [] : candidates;
      return askThrough(askable, { ...request, doubtful }, withdrawn);
    },
    onNotification(method, params, call) {
      if (method === "notifications/progress") {
        const { progressToken, ...progress } = params;
        const pending = pendingCalls.byId(Number(progressToken));
        pending?.alive();
        if (numberOf(progress.progress) !== undefined) pending?.listener.onProgress?.(progress as Progress);
        return;
      }
      const source = method === "notifications/message" ? behind(params, call) : undefined;
      const listener = source?.doubtful ? undefined : source?.candidates[0]?.listener;
      listener?.onLog?.(params);
      options.onNotification(method, params, listener !== undefined);
    },
  };
}

/** One live conversation with one server, whatever its transport and era. */
export class Source {
  /** Resolves when the conversation is over, with the reason if the server ended it. */
  readonly ended: Promise<Fault | undefined>;
  readonly modern: boolean;
  readonly #connected: Connected;
  readonly #rpc: RpcClient;
  readonly #pendingCalls: PendingCalls;
  readonly #options: SourceOptions;
  readonly #over = new AbortController();
  /** The lowest log level that a 2025 server has been asked for. */
  #verbosity = LOG_LEVELS.length;
  readonly #hangDetector: HangDetector;
  #hung?: Fault;

  static async open(config: ServerConfig, options: SourceOptions): Promise<Source> {
    const pendingCalls = new PendingCalls();
    const connected = await connectInBestEra(config, options, handlersFor(pendingCalls, options));
    return new Source(connected, pendingCalls, options);
  }

  private constructor(connected: Connected, pendingCalls: PendingCalls, options: SourceOptions) {
    const { rpc, serverInfo } = connected;
    this.#connected = connected;
    this.#rpc = rpc;
    this.#pendingCalls = pendingCalls;
    this.#options = options;
    this.modern = serverInfo.modern;
    this.#hangDetector = new HangDetector(rpc, () => void this.#ping(LIMITS.callMs).catch(() => {}));
    rpc.transport.ongap = options.onGap;
    if (this.modern) rpc.envelope = envelopeOf(options.capabilities);
    this.ended = new Promise((resolve) => {
      rpc.onclose = () => {
        this.#over.abort();
        pendingCalls.failAll(this.#hung ?? rpc.closedFault, rpc.transport.lastWords);
        resolve(this.#hung ?? rpc.transport.failure);
      };
      if (rpc.closed) rpc.onclose();
    });
    if (this.modern) this.#followLists();
  }

  get stateful(): boolean {
    return this.#rpc.transport.stateful;
  }

  /** Why the server went away, if it has. */
  get failure(): Fault | undefined {
    return this.#rpc.transport.failure;
  }

  get pid(): number | undefined {
    return this.#rpc.transport.pid;
  }

  get sandbox(): Sandbox | undefined {
    return this.#rpc.transport.sandbox;
  }

  get remoteSession(): RemoteSession | undefined {
    const [id, { version, capabilities }] = [this.#rpc.transport.sessionId, this.#connected.serverInfo];
    return id === undefined ? undefined : { id, version, capabilities };
  }

  get wayToConnect(): WayToConnect {
    const { serverInfo, eras } = this.#connected;
    return { transport: this.#rpc.transport.name, protocolVersion: serverInfo.version, ...(eras && { eras }) };
  }

  /** Sees a call through to its result, `from` a checkpoint if it has one. Throws the server's own `RpcError`, or a `Fault`. */
  async send(method: string, params: JsonObject, listener: CallListener, from?: Checkpoint): Promise<JsonObject> {
    if (nestsTooDeep(params)) {
      throw new Fault(
        "limit",
        `the call was not sent: it nests more than ${LIMITS.nesting} levels, which is the limit.`,
      );
    }
    const pending = this.#pendingCalls.start(listener, this.#abandon);
    const send: Send = (method, params, detached) => this.#request(pending, method, params, detached);
    try {
      if (from && "taskId" in from) return await resumeTask(pending, from.taskId, this.modern, send);
      if (from && !this.modern) throw new Fault("outcome-unknown", "it now speaks an older protocol.");
      if (this.modern) return await callInRounds(pending, method, params, send, from?.inputRequired);
      if (listener.logLevel) await this.#logFrom(listener.logLevel);
      const asTask = listener.tool?.execution?.taskSupport === "required";
      return await (asTask ? callAsTask(pending, params, send) : send(method, params));
    } catch (error) {
      const harmless = method !== "tools/call" || listener.tool?.annotations?.readOnlyHint === true;
      throw pending.failure ? this.#givenUp(pending, pending.failure, harmless) : await this.#explain(error, harmless);
    } finally {
      this.#pendingCalls.end(pending);
    }
  }

  /** Has the server report changes to a resource until `stop` fires. */
  async subscribe(uri: string, stop: AbortSignal, timeoutMs: number): Promise<void> {
    if (!this.#connected.serverInfo.capabilities.resources?.subscribe) {
      throw new RpcError(CODE.invalidParams, "This resource's server offers no subscriptions.");
    }
    if (this.modern) {
      const until = AbortSignal.any([stop, this.#over.signal]);
      return keepListening(this.#rpc, { resourceSubscriptions: [uri] }, until, this.#options.onGap);
    }
    const request = (method: string): Promise<unknown> => this.#rpc.request(method, { uri }, { timeoutMs });
    stop.addEventListener("abort", () => void request("resources/unsubscribe").catch(() => {}));
    await request("resources/subscribe").catch(this.#rethrow);
  }

  /** Throws if the server cannot be reached, or has forgotten this conversation. It need not know the request. */
  async check(timeoutMs: number): Promise<void> {
    await this.#ping(timeoutMs)
      .catch(this.#rethrow)
      .catch((error) => error instanceof RpcError || Promise.reject(error));
  }

  rootsChanged(): void {
    if (!this.modern) this.#rpc.notify("notifications/roots/list_changed").catch(() => {});
  }

  readCatalog(options: CatalogOptions): Promise<Catalog> {
    return readCatalog(this.#connected, this.#options.log, options).catch(this.#rethrow);
  }

  close(): Promise<void> {
    return this.#rpc.transport.close(this.#pendingCalls.anyHandedOn);
  }

  readonly #abandon = (pending: PendingCall, reason: Fault): void => this.#rpc.abandon(pending.id, reason);
  readonly #rethrow = async (error: unknown): Promise<never> => Promise.reject(await this.#explain(error, true));

  #request(pending: PendingCall, method: string, params: JsonObject, detached = false): Promise<JsonObject> {
    if (pending.failure && !detached) return Promise.reject(pending.failure);
    const { listener, id: call } = pending;
    // Many servers report progress only when asked to, and progress is what keeps a long call alive.
    const _meta: JsonObject = { ...(params._meta as JsonObject | undefined), progressToken: call };
    if (this.modern) {
      Object.assign(_meta, envelopeOf(listener.capabilities()))[META.logLevel] = listener.logLevel ?? "info";
    }
    const request = { ...params, _meta };
    if (detached) return this.#rpc.request(method, request, { timeoutMs: LIMITS.closeStepMs });
    const tool = method === "tools/call" ? listener.tool : undefined;
    const answer = this.#rpc.request(method, request, { call, tool });
    if (!tool || !this.modern || this.stateful) return answer;
    return answer.catch(async (error) => {
      if (!(error instanceof RpcError) || error.code !== CODE.headerMismatch) throw error;
      // The call was refused unread, because the tool now wants other arguments in headers.
      const tools = (await readList(this.#rpc, "tools", listener.timeoutMs, this.#options.log)) as Tool[];
      const fresh = tools.find(({ name }) => name === tool.name);
      this.#options.onNotification("notifications/tools/list_changed", {});
      if (!fresh || pending.failure) throw error;
      return this.#rpc.request(method, request, { call, tool: fresh });
    });
  }

  async #logFrom(level: string): Promise<void> {
    const verbosity = LOG_LEVELS.indexOf(level);
    if (verbosity >= this.#verbosity || !this.#connected.serverInfo.capabilities.logging) return;
    this.#verbosity = verbosity;
    await this.#rpc.request("logging/setLevel", { level }, { timeoutMs: LIMITS.probeMs }).catch(() => {});
  }

  #followLists(): void {
    const { tools, prompts, resources } = this.#connected.serverInfo.capabilities;
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    const missed = (): void => this.#options.onNotification("notifications/tools/list_changed", {});
    if (Object.values(filter).includes(true)) void keepListening(this.#rpc, filter, this.#over.signal, missed);
  }

  #ping(timeoutMs: number): Promise<JsonObject> {
    return this.#rpc.request(this.modern ? "server/discover" : "ping", {}, { timeoutMs });
  }

  /** A server that has hung is ended, so that the next call starts afresh. */
  #givenUp(pending: PendingCall, failure: Fault, harmless: boolean): Fault {
    const verdict = this.#rpc.closed ? undefined : this.#hangDetector.judge(pending, harmless, this.#pendingCalls);
    if (!verdict) return failure;
    if (verdict === "busy") return new Fault(failure.kind, `${failure.message} ${STILL_WORKING}`);
    this.#hung = new Fault(
      "outcome-unknown",
      "it stopped answering, so Clawspan ended it, and any work that it was doing.",
    );
    void this.close();
    return this.#hung;
  }

  /** `harmless` says that the request may be sent again even if it has run. */
  async #explain(error: unknown, harmless: boolean): Promise<Error> {
    if (!(error instanceof Fault || error instanceof RpcError)) {
      return this.#rpc.closed ? this.#rpc.closedFault : new Fault("outcome-unknown", `${messageOf(error)}.`);
    }
    const inRemoteSession = this.stateful && this.#rpc.transport.name !== "stdio";
    if (error instanceof RpcError && !inRemoteSession) return error;
    return judged(error, () => this.#ping(LIMITS.probeMs), harmless);
  }
}
