import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Tool } from "@modelcontextprotocol/client";
import type { Call } from "../hub/calls/call.ts";
import type { Task } from "../hub/calls/call-list.ts";
import type { Session } from "../hub/session.ts";
import { digest, isObject, type JsonObject, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { isCall } from "../protocol/call-request.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, EXTENSION, LEGACY_VERSIONS, META, MODERN_VERSION, RpcError } from "../protocol/messages.ts";
import { without } from "../repair/values.ts";
import { IMPLEMENTATION } from "../version.ts";
import { overhear } from "./changes.ts";
import type { Face } from "./face.ts";
import { abilitiesOf, isLogged, list, progressTo, requestFor, startCall } from "./methods.ts";
import type { Exchange, Handler } from "./requests.ts";
import { errorOf } from "./requests.ts";
import { cancelTask, describeTask, type KeptCall, KeptCalls } from "./tasks.ts";

/** A list can change at any moment, and depends on the token. */
const UNCACHED = { ttlMs: 0, cacheScope: "private" };
const CACHEABLE = new Set(["resources/read", "resources/directory/read", "skills/get"]);
const OWN_META = { [META.serverInfo]: IMPLEMENTATION };
const TOPICS = ["tools", "prompts", "resources"];

/** Whether a message says that it is of the 2026 era. */
export function isModern({ params }: Message): boolean {
  return valueAt(params, "_meta", META.version) !== undefined;
}

/** What a 2026 request says that its client can do. Nothing if it lacks that, or the version. */
export function capabilitiesIn(params: JsonObject | undefined): JsonObject | undefined {
  const capabilities = valueAt(params, "_meta", META.capabilities);
  return valueAt(params, "_meta", META.version) === MODERN_VERSION && isObject(capabilities) ? capabilities : undefined;
}

function withoutExecution(tool: Tool): Tool {
  return tool.execution ? { ...tool, execution: undefined } : tool;
}

function answersIn({ inputResponses = {} }: JsonObject): JsonObject {
  if (isObject(inputResponses) && Object.values(inputResponses).every(isObject)) return inputResponses;
  throw new RpcError(CODE.invalidParams, '"inputResponses" must hold one result for each key.');
}

function inputRequestsOf(face: Face, { questions }: Task): JsonObject {
  const requests = questions.entries().map(([key, { question }]) => {
    const { method, params } = requestFor(face, question);
    return [key, { method, params: { ...params, elicitationId: undefined } }];
  });
  return Object.fromEntries(requests);
}

function describe(taskId: unknown, call: Task): JsonObject {
  return { ...describeTask(taskId, call), ttlMs: LIMITS.taskMs, pollIntervalMs: LIMITS.taskPollMs };
}

/** Only a server's own questions have a key, so an approval can never be given ahead. */
function answerEarly(call: Call, early: JsonObject): void {
  for (const [key, { question }] of call.questions) {
    if (question.key !== key || !Object.hasOwn(early, key)) continue;
    call.answer({ [key]: early[key] });
    delete early[key];
  }
}

/** Ties a `requestState` to the request that it was given for. */
function sealOf(method: string, { name, uri, arguments: args = {} }: JsonObject): string {
  return digest([method, name, uri, args]).slice(0, 16);
}

/** The hub as the 2026 clients of one token see it. Each request says who can do what. */
export class ModernServer implements Handler {
  readonly #face: Face;
  readonly #session: Session;
  readonly #tasks = new KeptCalls();
  /** Calls that wait for a retry with answers, by their `requestState`, which works once. */
  readonly #parked = new KeptCalls();

  constructor(face: Face, session: Session) {
    this.#face = face;
    this.#session = session;
  }

  async handle(method: string, params: JsonObject, exchange: Exchange): Promise<JsonObject> {
    const requested = valueAt(params, "_meta", META.version);
    const capabilities = capabilitiesIn(params);
    if (typeof requested === "string" && requested !== MODERN_VERSION) {
      const data = { supported: [MODERN_VERSION], requested };
      const advice = `Use ${MODERN_VERSION}, or begin with initialize for ${LEGACY_VERSIONS.join(", ")}.`;
      throw new RpcError(CODE.unsupportedVersion, `Unsupported protocol version. ${advice}`, data);
    }
    if (!capabilities) {
      throw new RpcError(CODE.invalidParams, `"_meta" must hold "${META.version}" and "${META.capabilities}".`);
    }
    const result = await this.#dispatch(method, params, capabilities, exchange);
    return { resultType: "complete", ...result, _meta: result._meta ? { ...result._meta, ...OWN_META } : OWN_META };
  }

  close(): void {
    this.#tasks.close();
    this.#parked.close();
  }

  async #dispatch(
    method: string,
    params: JsonObject,
    capabilities: JsonObject,
    exchange: Exchange,
  ): Promise<JsonObject> {
    if (isCall(method)) return this.#call(method, params, capabilities, exchange);
    if (/^tasks\/(get|update|cancel)$/.test(method)) return this.#task(method, params, capabilities);
    if (method === "subscriptions/listen") return this.#listen(params, exchange);
    if (method !== "server/discover") {
      return {
        ...UNCACHED,
        ...(await list(this.#face, this.#session, method, params, capabilities, withoutExecution)),
      };
    }
    const introduction = await this.#face.view.introduce(this.#session);
    const extensions = { ...introduction.capabilities.extensions, [EXTENSION.tasks]: {} };
    const all = { ...introduction.capabilities, extensions };
    return { ...UNCACHED, ...introduction, capabilities: all, supportedVersions: [MODERN_VERSION] };
  }

  async #call(method: string, params: JsonObject, capabilities: JsonObject, exchange: Exchange): Promise<JsonObject> {
    const answers = answersIn(params);
    const isFirst = params.requestState === undefined;
    const kept = isFirst ? this.#start(method, params, capabilities) : this.#resume(method, params, answers);
    const { call } = kept;
    const mayBeTask = method === "tools/call" && valueAt(capabilities, "extensions", EXTENSION.tasks) !== undefined;
    const progressToken = valueAt(params._meta, "progressToken");
    // Each retry has a progress token of its own.
    kept.outlet = {
      send: (message) => {
        if (message.method !== "notifications/progress") exchange.send(message);
        else if (progressToken !== undefined)
          exchange.send({ ...message, params: { ...message.params, progressToken } });
      },
    };
    const hasMore = (): boolean => {
      if (isFirst) answerEarly(call, answers);
      return call.questions.size > 0 || (mayBeTask && call.isTask);
    };
    exchange.whenCancelled((reason) => call.callerLeft(reason));
    const goesOn = (await call.wait(hasMore)) && !call.record.outcome;
    kept.outlet = undefined;
    if (!goesOn) {
      const result = await replyTo(kept);
      return CACHEABLE.has(method) ? { ...UNCACHED, ...result, cacheScope: "private" } : result;
    }
    if (mayBeTask && call.isTask) return { resultType: "task", ...describe(await this.#tasks.keepTask(kept), call) };
    const requestState = this.#parked.keep(kept, LIMITS.questionMs, `${randomUUID()}.${sealOf(method, params)}`);
    return { resultType: "input_required", inputRequests: inputRequestsOf(this.#face, call), requestState };
  }

  #start(method: string, given: JsonObject, capabilities: JsonObject): KeptCall {
    this.#parked.makeRoom();
    this.#tasks.makeRoom();
    const level = valueAt(given, "_meta", META.logLevel);
    const params = without(given, "inputResponses", "task");
    params._meta = without(given._meta as JsonObject, META.version, META.capabilities, META.clientInfo, META.logLevel);
    const logLevel = typeof level === "string" ? level : undefined;
    const send = (message: Message): void => kept.outlet?.send(message);
    const kept: KeptCall = startCall(this.#face, method, params, {
      session: this.#session,
      // These have no way to carry a question.
      can: method === "completion/complete" ? {} : abilitiesOf(capabilities),
      modern: true,
      polls: true,
      logLevel,
      onLog: (params) => logLevel && isLogged(params, logLevel) && send({ method: "notifications/message", params }),
      onProgress: progressTo({ send }, params),
    });
    return kept;
  }

  #resume(method: string, params: JsonObject, answers: JsonObject): KeptCall {
    const state = `${params.requestState}`;
    const kept = state.endsWith(`.${sealOf(method, params)}`) && this.#parked.take(state);
    if (!kept) {
      throw new RpcError(
        CODE.invalidParams,
        'This "requestState" has been used, has expired, or is not for this request.',
      );
    }
    kept.call.answer(answers);
    return kept;
  }

  async #task(method: string, params: JsonObject, capabilities: JsonObject): Promise<JsonObject> {
    if (!valueAt(capabilities, "extensions", EXTENSION.tasks)) {
      const data = { requiredCapabilities: { extensions: { [EXTENSION.tasks]: {} } } };
      throw new RpcError(CODE.missingCapability, `${method} needs the tasks extension.`, data);
    }
    const task = this.#tasks.task(params.taskId, this.#face, this.#session);
    const { call } = task;
    if (method === "tasks/cancel") await cancelTask(task);
    if (method === "tasks/update") call.answer(answersIn(params));
    if (method !== "tasks/get") return {};
    const common = describe(params.taskId, call);
    if (common.status === "input_required") return { ...common, inputRequests: inputRequestsOf(this.#face, call) };
    if (!call.record.outcome || common.status === "cancelled") return common;
    return replyTo(task).then(
      (result) => ({ ...common, result }),
      (error) => ({ ...common, status: "failed", error: errorOf(error) }),
    );
  }

  async #listen(params: JsonObject, exchange: Exchange): Promise<JsonObject> {
    const wanted = params.notifications;
    if (!isObject(wanted)) throw new RpcError(CODE.invalidParams, 'subscriptions/listen needs "notifications".');
    const { view, identify } = this.#face;
    const _meta = { [META.subscription]: exchange.id };
    let acknowledged = false;
    const send = (method: unknown, params?: JsonObject): void =>
      void (acknowledged && exchange.send({ method: `${method}`, params: { ...params, _meta } }));
    const caller = { session: this.#session, ...identify(params, this.#session, view) };
    const uris = Array.isArray(wanted.resourceSubscriptions)
      ? [...new Set(wanted.resourceSubscriptions.map(String))]
      : undefined;
    const subscribe = (uri: string): Promise<(() => void) | undefined> =>
      view.subscribe(uri, caller, (uri) => send("notifications/resources/updated", { uri })).catch(() => undefined);
    const ends = await Promise.all(uris?.map(subscribe) ?? []);
    const topics = TOPICS.filter((topic) => wanted[`${topic}ListChanged`] === true);
    ends.push(
      overhear(view, this.#session, ({ method }) => {
        if (topics.some((topic) => method === `notifications/${topic}/list_changed`)) send(method);
      }),
    );
    const notifications = {
      ...Object.fromEntries(topics.map((topic) => [`${topic}ListChanged`, true])),
      resourceSubscriptions: uris?.filter((_, index) => ends[index]),
    };
    acknowledged = true;
    send("notifications/subscriptions/acknowledged", { notifications });
    if (!exchange.signal.aborted) await once(exchange.signal, "abort");
    for (const end of ends) end?.();
    return { _meta };
  }
}

function replyTo({ reply }: KeptCall<Task>): Promise<JsonObject> {
  return reply().catch((error) => {
    const outdated = error instanceof RpcError && error.code === CODE.resourceNotFound;
    throw outdated ? new RpcError(CODE.invalidParams, error.message, error.data) : error;
  });
}
