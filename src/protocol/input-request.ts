import { isObject, type JsonObject, membersOf } from "../json.ts";
import { CODE, META, methodNotFound, RpcError } from "./messages.ts";

// What a server asks of its client. Members that MCP does not name stay.

export type Elicitation = JsonObject & { message: string } & (
    | { mode: "url"; url: string }
    | { mode?: "form"; requestedSchema?: JsonObject }
  );

export type InputRequest =
  | { method: "elicitation/create"; params: Elicitation }
  | { method: "sampling/createMessage" | "roots/list"; params: JsonObject };

export interface ElicitResult extends JsonObject {
  action: "accept" | "decline" | "cancel";
  content?: JsonObject;
}

/** The task and the progress token that a request names are between its server and the hub, and are left out. */
export function parseInputRequest(method: unknown, given: unknown): InputRequest {
  const { task: _task, _meta, ...rest } = membersOf(given);
  const { [META.task]: _related, progressToken: _token, ...meta } = membersOf(_meta);
  const params: JsonObject = Object.keys(meta).length > 0 ? { ...rest, _meta: meta } : rest;
  if (method === "sampling/createMessage" || method === "roots/list") return { method, params };
  if (method !== "elicitation/create") throw methodNotFound(`${method}`);
  if (params.mode === "url" && !/^https?:$/.test(`${URL.parse(`${params.url}`)?.protocol}`)) {
    throw new RpcError(CODE.invalidParams, "Only http and https links are shown to the user.");
  }
  return { method, params: { ...params, message: `${params.message ?? ""}` } as Elicitation };
}

export function parseElicitResult({ action, content, ...rest }: JsonObject): ElicitResult {
  const known = action === "accept" || action === "decline" ? action : "cancel";
  return { ...rest, action: known, ...(isObject(content) && { content }) };
}
