import { isObject, type JsonObject } from "../json.ts";
import { CODE, RpcError } from "./messages.ts";

// The requests that run something on a server. Members that MCP does not name stay.

interface Params extends JsonObject {
  arguments?: JsonObject;
  _meta?: JsonObject;
}

type Reference = JsonObject & ({ type: "ref/resource"; uri: string } | { type: "ref/prompt"; name: string });

export type CallRequest =
  | { method: "tools/call" | "prompts/get"; params: Params & { name: string } }
  | {
      method: "resources/read" | "resources/subscribe" | "resources/directory/read" | "skills/get";
      params: Params & { uri: string };
    }
  | { method: "completion/complete"; params: Params & { ref: Reference } };

/** What a request is about. A resource's `name` is its URI. */
export interface Subject {
  kind: "tool" | "prompt" | "resource";
  name: string;
}

/** The member by which each kind of request names its subject. */
const MEMBERS = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ["resources/subscribe", "uri"],
  ["resources/directory/read", "uri"],
  ["skills/get", "uri"],
  ["completion/complete", "ref"],
]);

/** Whether a request is answered with what its server says. */
export function isCall(method: string): boolean {
  return method !== "resources/subscribe" && MEMBERS.has(method);
}

export function parseCallRequest(method: string, params: JsonObject): CallRequest {
  const key = `${MEMBERS.get(method)}`;
  const { ref } = params;
  const name = key !== "ref" ? params[key] : isObject(ref) && (ref.type === "ref/resource" ? ref.uri : ref.name);
  if (typeof name === "string" && isObject(params.arguments ?? {}) && isObject(params._meta ?? {})) {
    return { method, params } as CallRequest;
  }
  throw new RpcError(CODE.invalidParams, `${method} needs a "${key}", and any arguments as an object.`);
}

export function subjectOf({ method, params }: CallRequest): Subject {
  switch (method) {
    case "tools/call":
    case "prompts/get":
      return { kind: method === "tools/call" ? "tool" : "prompt", name: params.name };
    case "completion/complete":
      return params.ref.type === "ref/resource"
        ? { kind: "resource", name: params.ref.uri }
        : { kind: "prompt", name: params.ref.name };
    default:
      return { kind: "resource", name: params.uri };
  }
}

/** The same request about another name or URI. */
export function withSubject(request: CallRequest, name: string): CallRequest {
  const member = { [subjectOf(request).kind === "resource" ? "uri" : "name"]: name };
  const changed = request.method === "completion/complete" ? { ref: { ...request.params.ref, ...member } } : member;
  return { method: request.method, params: { ...request.params, ...changed } } as CallRequest;
}
