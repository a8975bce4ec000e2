import type { Tool } from "@modelcontextprotocol/client";
import { Fault, messageOf } from "../errors.ts";
import type { Abilities, Caller } from "../hub/caller.ts";
import type { Call } from "../hub/calls/call.ts";
import type { Task } from "../hub/calls/call-list.ts";
import { pageOf } from "../hub/catalog/paging.ts";
import { qualifiedAsAsked } from "../hub/catalog/resources.ts";
import { routeInSearchMode, SEARCH_TOOLS } from "../hub/search-mode.ts";
import type { Question, Session } from "../hub/session.ts";
import { isObject, type JsonObject, valueAt } from "../json.ts";
import { type CallRequest, parseCallRequest } from "../protocol/call-request.ts";
import { LIST_NAMES, LISTS } from "../protocol/catalog.ts";
import type { InputRequest } from "../protocol/input-request.ts";
import { CODE, EXTENSION, LOG_LEVELS, methodNotFound, RpcError } from "../protocol/messages.ts";
import type { Face } from "./face.ts";
import type { Exchange } from "./requests.ts";

// What the two eras have in common.

export function abilitiesOf({ elicitation, sampling, roots }: JsonObject): Abilities {
  const declared = (value: unknown): JsonObject | undefined => (isObject(value) ? value : undefined);
  const modes = declared(elicitation);
  return {
    // A client that names no mode has forms.
    elicitation: modes && (modes.form || modes.url ? modes : { form: {} }),
    sampling: declared(sampling),
    roots: declared(roots),
  };
}

export function isLogged(params: JsonObject | undefined, level: string | undefined): boolean {
  return level === undefined || LOG_LEVELS.indexOf(`${params?.level}`) >= LOG_LEVELS.indexOf(level);
}

/** Sends a call's progress, under the caller's own token, if it gave one. */
export function progressTo(exchange: Pick<Exchange, "send">, params: JsonObject): Caller["onProgress"] {
  const progressToken = valueAt(params._meta, "progressToken");
  if (progressToken === undefined) return undefined;
  return (progress) => exchange.send({ method: "notifications/progress", params: { ...progress, progressToken } });
}

/** Where the client sees one server in the place of many, a question says whose it is. */
export function requestFor({ view }: Face, question: Question): InputRequest {
  if (question.method !== "elicitation/create") return { method: question.method, params: question.params };
  const { server, method, params } = question;
  return {
    method,
    params: view.server === undefined ? { ...params, message: `[${server}] ${params.message}` } : params,
  };
}

/** Servers are told that we show Apps, so the tools that only an App may call are kept from a client that shows none. */
function isForModel({ _meta }: Tool): boolean {
  const visibility = valueAt(_meta, "ui", "visibility");
  return !Array.isArray(visibility) || visibility.includes("model");
}

export async function list(
  { view }: Face,
  session: Session,
  method: string,
  { cursor }: JsonObject,
  capabilities: JsonObject,
  forEra: (tool: Tool) => Tool,
): Promise<JsonObject> {
  const name = LIST_NAMES.find((each) => LISTS[each].method === method);
  if (!name) throw methodNotFound(method);
  if (name === "tools" && view.searches) return { tools: SEARCH_TOOLS };
  const { items, ...next } = await pageOf(await view.listsByServer(name, session), cursor);
  if (name !== "tools") return { [name]: items, ...next };
  const tools = items as Tool[];
  return {
    tools: (valueAt(capabilities, "extensions", EXTENSION.apps) ? tools : tools.filter(isForModel)).map(forEra),
    ...next,
  };
}

/** A failure goes back as a result wherever a model should read it. */
function reportFailure(
  error: unknown,
  { method, params }: CallRequest,
  { view, failsSoftly: softly }: Face,
): JsonObject {
  const text = messageOf(error);
  // The tool that the client called exists. The name inside is the model's slip, and the model should read about it.
  const standsIn = view.searches && SEARCH_TOOLS.some(({ name }) => name === params.name);
  const notFound = error instanceof Fault && error.kind === "not-found" && !standsIn;
  if (method === "tools/call" && (softly || (error instanceof Fault && !notFound))) {
    return { content: [{ type: "text", text }], isError: true };
  }
  if (!softly) {
    if (!(error instanceof Fault)) throw error;
    throw new RpcError(
      notFound ? CODE.invalidParams : CODE.internal,
      text,
      params.uri ? { uri: params.uri } : undefined,
    );
  }
  if (method === "prompts/get") return { description: `The prompt could not be fetched. ${text}`, messages: [] };
  if (method === "completion/complete") return { completion: { values: [] } };
  return { contents: [], isError: true, error: `The resource could not be read. ${text}` };
}

/** A client's request, and the hub's call for it. */
export interface ClientCall<Known extends Task = Call> {
  call: Known;
  /** What to send the client now: the outcome, or else that the call waits for the owner. */
  reply(): Promise<JsonObject>;
}

export function startCall(face: Face, method: string, params: JsonObject, client: Caller): ClientCall {
  const request = parseCallRequest(method, params);
  const { view } = face;
  let refusal: unknown;
  try {
    Object.assign(client, face.identify(params, client.session, view));
  } catch (error) {
    refusal = error;
  }
  client.audience = view.naming.audience;
  const call = view.start(request, client, () => {
    if (refusal) throw refusal;
    return method === "tools/call" && view.searches
      ? routeInSearchMode(view, request, client)
      : view.route(request, client);
  });
  const reply = (): Promise<JsonObject> => replyTo(face, call, request, client);
  return { call, reply };
}

/** A task of this token's that its session does not know: one from before a restart, or from an earlier session. */
export function findTask(face: Face, taskId: unknown, session: Session): ClientCall<Task> | undefined {
  const call = face.view.task(taskId, session);
  return (
    call && { call, reply: () => replyTo(face, call, { method: "tools/call", params: { name: "" } }, { session }) }
  );
}

async function replyTo(face: Face, call: Task, request: CallRequest, client: Caller): Promise<JsonObject> {
  try {
    const result = call.collect();
    const reply = face.finish ? await face.finish(result, client) : result.result;
    return face.view.server === undefined ? qualifiedAsAsked(request, reply) : reply;
  } catch (error) {
    return reportFailure(error, request, face);
  }
}
