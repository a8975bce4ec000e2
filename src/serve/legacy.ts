import { randomUUID } from "node:crypto";
import type { Abilities, Caller } from "../hub/caller.ts";
import type { Question, Session } from "../hub/session.ts";
import { isObject, type JsonObject, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { isCall } from "../protocol/call-request.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, LEGACY_VERSIONS, LOG_LEVELS, META, RpcError } from "../protocol/messages.ts";
import { IMPLEMENTATION } from "../version.ts";
import { overhear } from "./changes.ts";
import type { Face } from "./face.ts";
import { Job, Jobs } from "./job.ts";
import { legacyResult, legacyTool } from "./legacy-forms.ts";
import { abilitiesOf, answerCall, isLogged, list, progressTo, requestFor } from "./methods.ts";
import type { Exchange, Handler } from "./requests.ts";

type Outlet = Pick<Exchange, "send">;

const TASKS = { list: {}, cancel: {}, requests: { tools: { call: {} } } };

function related(members: JsonObject, taskId: unknown): JsonObject {
  return { ...members, _meta: { ...(members._meta as object), [META.task]: { taskId } } };
}

function describe(taskId: unknown, job: Job): JsonObject {
  const failed = job.outcome?.result?.isError && { status: "failed" };
  return {
    ...job.describe(`${taskId}`),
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
  readonly #tasks = new Jobs();
  #version = LEGACY_VERSIONS[0] as string;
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
      const ask = (question: Question): Promise<JsonObject> => this.#ask(question, exchange);
      return this.#call(method, params, exchange, { signal: exchange.signal, ask });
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
        return { tasks: this.#tasks.entries.map(([taskId, job]) => describe(taskId, job)) };
      case "tasks/get":
        return describe(params.taskId, this.#tasks.task(params.taskId));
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

  async #call(method: string, given: JsonObject, outlet: Outlet, own: Partial<Caller>): Promise<JsonObject> {
    const { task: _task, ...params } = given;
    const result = await answerCall(this.#face, method, params, {
      session: this.#session,
      can: this.#can,
      logLevel: this.#logLevel,
      onProgress: progressTo(outlet, params),
      onLog: (params) => this.#relay({ method: "notifications/message", params }, outlet),
      ...own,
    });
    return legacyResult(result, this.#version);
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
    const caller = { session: this.#session, can: this.#can, ...this.#face.identify(params, this.#session) };
    const onUpdate = (uri: string): void =>
      this.#outlet.send({ method: "notifications/resources/updated", params: { uri } });
    const subscription = this.#subscriptions.get(uri) ?? this.#face.view.subscribe(uri, caller, onUpdate);
    this.#subscriptions.set(uri, subscription);
    subscription.catch(() => this.#subscriptions.delete(uri));
    await subscription;
    return {};
  }

  #startTask(params: JsonObject): JsonObject {
    this.#tasks.makeRoom();
    const job = new Job();
    const taskId = this.#tasks.keep(job, LIMITS.taskMs);
    const ask = (question: Question): Promise<JsonObject> => job.ask(requestFor(this.#face, question), question.signal);
    const outlet = { send: (message: Message) => (job.audience ?? this.#outlet).send(message) };
    job.follow(this.#call("tools/call", params, outlet, { signal: job.signal, ask, onTask: job.report }));
    return { task: describe(taskId, job) };
  }

  #cancelTask(taskId: unknown): JsonObject {
    const job = this.#tasks.task(taskId);
    if (job.outcome) throw new RpcError(CODE.invalidParams, "The task has ended already.");
    job.cancel();
    return describe(taskId, job);
  }

  /** A task's questions reach the client while it waits here. */
  async #taskResult(taskId: unknown, exchange: Exchange): Promise<JsonObject> {
    const job = this.#tasks.task(taskId);
    job.audience = exchange;
    while (!job.outcome && !exchange.signal.aborted) {
      for (const question of job.questions.values().filter(({ sent }) => !sent)) {
        question.sent = true;
        const { method, params, signal, settle } = question;
        this.#request({ method, params: related(params, taskId) }, signal, exchange).then(
          settle.resolve,
          settle.reject,
        );
      }
      await job.changed();
    }
    job.audience = undefined;
    return related(job.result() ?? {}, taskId);
  }
}
