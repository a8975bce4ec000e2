import { randomUUID } from "node:crypto";
import type { Abilities, Caller } from "../hub/caller.ts";
import type { OpenQuestion } from "../hub/calls/call.ts";
import type { Task } from "../hub/calls/call-list.ts";
import { hasFailed } from "../hub/calls/record.ts";
import type { Question, Session } from "../hub/session.ts";
import { isObject, type JsonObject, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { isCall } from "../protocol/call-request.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, LATEST_LEGACY_VERSION, LEGACY_VERSIONS, LOG_LEVELS, META, RpcError } from "../protocol/messages.ts";
import { IMPLEMENTATION } from "../version.ts";
import { overhear } from "./changes.ts";
import type { Face } from "./face.ts";
import { legacyResult, legacyTool } from "./legacy-forms.ts";
import { abilitiesOf, type ClientCall, isLogged, list, progressTo, requestFor, startCall } from "./methods.ts";
import type { Exchange, Handler } from "./requests.ts";
import { cancelTask, describeTask, type KeptCall, KeptCalls } from "./tasks.ts";

type Outlet = Pick<Exchange, "send">;

const TASKS = { list: {}, cancel: {}, requests: { tools: { call: {} } } };

function related(members: JsonObject, taskId: unknown): JsonObject {
  return { ...members, _meta: { ...(members._meta as object), [META.task]: { taskId } } };
}

function describe(taskId: unknown, { call }: KeptCall<Task>): JsonObject {
  const { state, outcome } = call.record;
  const failed = outcome && state !== "cancelled" && hasFailed(outcome) && { status: "failed" };
  return {
    ...describeTask(taskId, call),
    ...(failed || undefined),
    ttl: LIMITS.taskMs,
    pollInterval: LIMITS.taskPollMs,
  };
}

/** The hub as one client of 2025 or earlier sees it, from `initialize` on. */
export class LegacyServer implements Handler {
  readonly #face: Face;
  readonly #session: Session;
  /** For what belongs to no request. */
  readonly #outlet: Outlet;
  readonly #asked = new Map<unknown, PromiseWithResolvers<JsonObject>>();
  readonly #subscriptions = new Map<unknown, Promise<() => void>>();
  readonly #tasks = new KeptCalls();
  #version = LATEST_LEGACY_VERSION;
  #capabilities: JsonObject = {};
  #can: Abilities = {};
  #logLevel?: string;
  #nextId = 0;

  constructor(face: Face, session: Session, outlet: Outlet) {
    this.#face = face;
    this.#session = session;
    this.#outlet = outlet;
  }

  async handle(method: string, params: JsonObject, exchange: Exchange): Promise<JsonObject> {
    if (method === "tools/call" && isObject(params.task)) return this.#startTask(params);
    if (isCall(method)) {
      const { call, reply } = this.#start(method, params, exchange, (question) => this.#ask(question, exchange));
      exchange.whenCancelled((reason) => call.callerLeft(reason));
      await call.wait();
      return legacyResult(await reply(), this.#version);
    }
    switch (method) {
      case "initialize":
        return this.#initialize(params);
      case "ping":
        return {};
      case "logging/setLevel":
        if (!LOG_LEVELS.includes(`${params.level}`)) throw new RpcError(CODE.invalidParams, "That is not a log level.");
        this.#logLevel = `${params.level}`;
        return {};
      case "resources/subscribe":
        return this.#subscribe(params);
      case "resources/unsubscribe":
        this.#subscriptions.get(params.uri)?.then(
          (end) => end(),
          () => {},
        );
        this.#subscriptions.delete(params.uri);
        return {};
      case "tasks/list":
        return { tasks: this.#tasks.entries.map(([taskId, task]) => describe(taskId, task)) };
      case "tasks/get":
        return describe(params.taskId, this.#tasks.task(params.taskId, this.#face, this.#session));
      case "tasks/cancel":
        return this.#cancelTask(params.taskId);
      case "tasks/result":
        return this.#taskResult(params.taskId, exchange);
      default:
        return list(this.#face, this.#session, method, params, this.#capabilities, legacyTool);
    }
  }

  /** Takes a notification or a response. */
  hear({ id, method, result, error }: Message): void {
    if (method === "notifications/roots/list_changed") this.#face.view.rootsChanged(this.#session);
    if (result) this.#asked.get(id)?.resolve(result);
    if (error)
      this.#asked.get(id)?.reject(new RpcError(Number(error.code) || CODE.internal, `${error.message}`, error.data));
  }

  close(): void {
    this.#tasks.close();
    for (const { reject } of this.#asked.values()) reject(new RpcError(CODE.internal, "The client has gone."));
  }

  async #initialize({ protocolVersion, capabilities }: JsonObject): Promise<JsonObject> {
    const { view } = this.#face;
    if (LEGACY_VERSIONS.includes(`${protocolVersion}`)) this.#version = `${protocolVersion}`;
    this.#capabilities = membersOf(capabilities);
    this.#can = abilitiesOf(this.#capabilities);
    if (!this.#session.ask) overhear(view, this.#session, (notification) => this.#relay(notification, this.#outlet));
    this.#session.askThrough((question) => this.#ask(question, this.#outlet));
    const introduction = await view.introduce(this.#session);
    const all = { ...introduction.capabilities, tasks: TASKS };
    return { ...introduction, capabilities: all, protocolVersion: this.#version, serverInfo: IMPLEMENTATION };
  }

  #relay(notification: Message, outlet: Outlet): void {
    const { method, params } = notification;
    // A server's tasks are the hub's affair.
    if (method === "notifications/tasks/status") return;
    if (method === "notifications/elicitation/complete" && !this.#can.elicitation?.url) return;
    if (method === "notifications/message" && (this.#face.failsSoftly || !isLogged(params, this.#logLevel))) return;
    outlet.send(notification);
  }

  /** Without `ask`, the client polls for its questions. */
  #start(method: string, given: JsonObject, outlet: Outlet, ask?: Caller["ask"]): ClientCall {
    const params = "task" in given ? { ...given, task: undefined } : given;
    return startCall(this.#face, method, params, {
      session: this.#session,
      can: this.#can,
      logLevel: this.#logLevel,
      onProgress: progressTo(outlet, params),
      onLog: (params) => this.#relay({ method: "notifications/message", params }, outlet),
      ask,
      polls: !ask,
    });
  }

  #ask(question: Question, outlet: Outlet): Promise<JsonObject> {
    return this.#request(requestFor(this.#face, question), question.signal, outlet);
  }

  async #request(
    { method, params }: { method: string; params: JsonObject },
    signal: AbortSignal,
    outlet: Outlet,
  ): Promise<JsonObject> {
    signal.throwIfAborted();
    const id = ++this.#nextId;
    const answer = Promise.withResolvers<JsonObject>();
    const withdraw = (): void => {
      this.#outlet.send({ method: "notifications/cancelled", params: { requestId: id } });
      answer.reject(signal.reason);
    };
    this.#asked.set(id, answer);
    signal.addEventListener("abort", withdraw);
    outlet.send({ id, method, params: params.mode === "url" ? { elicitationId: randomUUID(), ...params } : params });
    try {
      return await answer.promise;
    } finally {
      this.#asked.delete(id);
      signal.removeEventListener("abort", withdraw);
    }
  }

  async #subscribe(params: JsonObject): Promise<JsonObject> {
    const { uri } = params;
    if (typeof uri !== "string") throw new RpcError(CODE.invalidParams, 'resources/subscribe needs a "uri".');
    const caller = {
      session: this.#session,
      can: this.#can,
      ...this.#face.identify(params, this.#session, this.#face.view),
    };
    const onUpdate = (uri: string): void =>
      this.#outlet.send({ method: "notifications/resources/updated", params: { uri } });
    const subscription = this.#subscriptions.getOrInsertComputed(uri, () =>
      this.#face.view.subscribe(uri, caller, onUpdate),
    );
    subscription.catch(() => this.#subscriptions.delete(uri));
    await subscription;
    return {};
  }

  async #startTask(params: JsonObject): Promise<JsonObject> {
    this.#tasks.makeRoom();
    const outlet = { send: (message: Message) => (task.outlet ?? this.#outlet).send(message) };
    const task: KeptCall = this.#start("tools/call", params, outlet);
    return { task: describe(await this.#tasks.keepTask(task), task) };
  }

  async #cancelTask(taskId: unknown): Promise<JsonObject> {
    const task = this.#tasks.task(taskId, this.#face, this.#session);
    if (task.call.record.outcome) throw new RpcError(CODE.invalidParams, "The task has ended already.");
    await cancelTask(task);
    return describe(taskId, task);
  }

  /** A task's questions reach the client while it waits here. Each wait gets them afresh: a stream may have dropped. */
  async #taskResult(taskId: unknown, exchange: Exchange): Promise<JsonObject> {
    const task = this.#tasks.task(taskId, this.#face, this.#session);
    const { call } = task;
    const sent = new Set<OpenQuestion>();
    task.outlet = exchange;
    while (!call.record.outcome && !exchange.signal.aborted) {
      for (const open of call.questions.values().filter((each) => !sent.has(each))) {
        const { method, params } = requestFor(this.#face, open.question);
        sent.add(open);
        this.#request({ method, params: related(params, taskId) }, open.question.signal, exchange).then(
          open.resolve,
          open.reject,
        );
      }
      await call.changed();
    }
    if (task.outlet === exchange) task.outlet = undefined;
    if (call.record.state === "cancelled") throw new RpcError(CODE.internal, "The call was cancelled.");
    return call.record.outcome ? related(legacyResult(await task.reply(), this.#version), taskId) : {};
  }
}
