import {
  type CallToolResult,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  type JSONRPCRequest,
  METHOD_NOT_FOUND,
  ProtocolError,
  type Result,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { Fault, messageOf } from "../errors.ts";
import type { CallMethod } from "../hub/call.ts";
import type { Caller, Session } from "../hub/session.ts";
import type { View } from "../hub/view.ts";
import { isObject, type JsonObject } from "../json.ts";
import { LIST_NAMES, LISTS } from "../sources/catalog.ts";
import { IMPLEMENTATION } from "../version.ts";

/** What a face adds to a view to make an MCP server of it. */
export interface Face {
  view: View;
  /** Who is behind a request. It may take members of its own out of `params`. */
  identify(params: JsonObject, session: Session): Pick<Caller, "sender" | "agent">;
}

const SUBJECTS: Record<string, string> = { "tools/call": "name", "prompts/get": "name", "resources/read": "uri" };

function isCall(method: string): method is CallMethod {
  return Object.hasOwn(SUBJECTS, method);
}

/**
 * A failure goes back as a result wherever a model should read it. On a facade that is nearly always, because OpenClaw
 * pauses a server for a minute after three JSON-RPC errors in a row.
 */
function reportFailure(error: unknown, method: CallMethod, params: JsonObject, facade: boolean): JsonObject {
  const text = messageOf(error);
  const notFound = error instanceof Fault && error.kind === "not-found";
  if (method === "tools/call" && (facade || (error instanceof Fault && !notFound))) {
    return { content: [{ type: "text", text }], isError: true };
  }
  if (!(error instanceof Fault)) throw error;
  if (!facade) {
    throw new ProtocolError(
      notFound ? INVALID_PARAMS : INTERNAL_ERROR,
      text,
      params.uri ? { uri: params.uri } : undefined,
    );
  }
  if (method === "prompts/get") return { description: `The prompt could not be fetched. ${text}`, messages: [] };
  return { contents: [], isError: true, error: `The resource could not be read. ${text}` };
}

/** The hub as an SDK server, for either era. Requests bypass the SDK's schemas, which would drop unknown members. */
export async function createServer({ view, identify }: Face, session: Session): Promise<Server> {
  const server = new Server(IMPLEMENTATION, await view.introduce(session));

  const call = async (method: CallMethod, request: JsonObject, { mcpReq }: ServerContext): Promise<JsonObject> => {
    const { task: _task, ...params } = request;
    if (typeof params[`${SUBJECTS[method]}`] !== "string" || !isObject(params.arguments ?? {})) {
      throw new ProtocolError(
        INVALID_PARAMS,
        `${method} needs a "${SUBJECTS[method]}", and any arguments as an object.`,
      );
    }
    const caller: Caller = { session, signal: mcpReq.signal, ...identify(params, session) };
    const progressToken = mcpReq._meta?.progressToken;
    if (progressToken !== undefined) {
      caller.onProgress = (progress) => {
        mcpReq.notify({ method: "notifications/progress", params: { ...progress, progressToken } }).catch(() => {});
      };
    }
    try {
      const { result, tool } = await view.call(method, params, caller);
      return tool ? server.projectCallToolResult(result as CallToolResult, tool.outputSchema) : result;
    } catch (error) {
      return reportFailure(error, method, params, view.naming === "facade");
    }
  };

  server.fallbackRequestHandler = async ({ method, params = {} }: JSONRPCRequest, context): Promise<Result> => {
    if (isCall(method)) return call(method, params, context);
    const list = LIST_NAMES.find((name) => LISTS[name].method === method);
    if (!list) throw new ProtocolError(METHOD_NOT_FOUND, `Method not found: ${method}`);
    return { [list]: await view.list(list, session) };
  };
  return server;
}
