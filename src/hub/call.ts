import { ProtocolError, type Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { type JsonObject, mapStrings } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { didYouMean } from "../suggest.ts";
import { settlesWithin } from "../time.ts";
import type { Connection } from "./connection.ts";
import type { Naming, Offer } from "./offer.ts";
import type { Pool } from "./pool.ts";
import { rememberLinks } from "./resources.ts";
import type { Server } from "./server.ts";
import type { Caller } from "./session.ts";

export type CallMethod = "tools/call" | "prompts/get" | "resources/read";

export interface Call {
  server: Server;
  method: CallMethod;
  /** As the caller sent them, with the name that the caller knows. */
  params: JsonObject;
  naming: Naming;
  caller: Caller;
}

export interface Answer {
  result: JsonObject;
  /** The server's definition of the tool that was called. */
  tool?: Tool;
}

interface Target {
  params: JsonObject;
  tool?: Tool;
}

/** What a call is for, or undefined if this offer lacks it. Throws if policy hides it. */
function targetIn(offer: Offer | undefined, call: Call): Target | undefined {
  const { method, params, naming } = call;
  if (method === "resources/read") return { params };
  const name = `${params.name}`;
  if (method === "prompts/get") {
    const prompt = offer?.prompts(naming).callable.get(name);
    return prompt && { params: { ...params, name: prompt.name } };
  }
  const tool = offer?.tools(naming).callable.get(name);
  if (!tool && offer?.hides(name, naming)) throw notFound(offer, call);
  if (!tool) return undefined;
  const args = call.caller.argumentsFor?.(tool.inputSchema) ?? params.arguments ?? {};
  return { params: { ...params, name: tool.name, arguments: args }, tool };
}

/** The same words whether it is missing or hidden, so that a caller learns nothing of what policy hides. */
function notFound(offer: Offer | undefined, { method, params, naming }: Call): Fault {
  const [kind, directory] =
    method === "tools/call" ? ["tool", offer?.tools(naming)] : ["prompt", offer?.prompts(naming)];
  const name = `${params.name}`;
  return new Fault("not-found", `it has no ${kind} "${name}".${didYouMean(name, directory?.callable.keys() ?? [])}`);
}

/** Looks in the connection's own catalog, reading it again once before giving up: the tool may be a moment old. */
async function targetOn(connection: Connection, call: Call): Promise<Target> {
  const offer = (): Offer | undefined => {
    const catalog = connection.catalog ?? call.server.catalog;
    return catalog && call.server.offerOf(catalog);
  };
  const fresh = !connection.catalog;
  if (fresh) await settlesWithin(connection.listed, LIMITS.freshCatalogWaitMs);
  let target = targetIn(offer(), call);
  if (!target) {
    await (fresh ? connection.listed.catch(() => connection.readCatalog()) : connection.readCatalog());
    target = targetIn(offer(), call);
  }
  if (!target) throw notFound(offer(), call);
  return target;
}

async function sendOnce(pool: Pool, call: Call): Promise<Answer> {
  const { server, method, caller } = call;
  const connection = pool.acquire(server, caller);
  return connection.hold(async () => {
    let sent = false;
    try {
      const source = connection.source ?? (await connection.started);
      const { params, tool } = await targetOn(connection, call);
      connection.calledBy(caller.session);
      sent = true;
      const { signal, onProgress } = caller;
      const timeoutMs = server.config.requestTimeoutMs;
      const result = await source.send(method, params, { timeoutMs, signal, onProgress, tool });
      server.error = undefined;
      return { result, tool };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      if (error.kind === "session-lost") connection.retire();
      if (error.kind === "unreachable" || error.kind === "unauthorized") server.failed(error);
      throw error.kind === "outcome-unknown" && !sent ? new Fault("unreachable", error.message) : error;
    }
  });
}

function fitResult({ result, tool }: Answer, { server, caller }: Call): Answer {
  rememberLinks(caller.session, server.name, result);
  if (!tool) return { result };
  // A failing server often quotes the credential that it was given.
  const fitted = result.isError ? mapStrings(result, (text) => server.config.secrets.redact(text)) : result;
  const content: unknown[] = Array.isArray(fitted.content) ? fitted.content : [];
  if (caller.session.lost.delete(server.name)) {
    const text = `Note: server "${server.name}" started afresh before this call. What earlier calls left in it is gone.`;
    content.push({ type: "text", text });
  }
  return { result: { ...fitted, content }, tool };
}

function fitError(error: unknown, { server, method }: Call): Error {
  if (error instanceof ProtocolError) {
    const { message, data } = mapStrings({ message: error.message, data: error.data }, (text) =>
      server.config.secrets.redact(text),
    );
    return new ProtocolError(error.code, message, data);
  }
  const inDoubt = method === "tools/call" && error instanceof Fault && error.kind === "outcome-unknown";
  return server.blame(
    error,
    inDoubt ? "\nThe outcome is unknown: the call may have run. Check before repeating it." : "",
  );
}

/** The one path of every call: which tool, is it allowed, get a connection, send, fit the result. */
export async function send(pool: Pool, call: Call): Promise<Answer> {
  try {
    if (call.caller.session.ended) throw new Fault("unreachable", "the session has ended.");
    // A tool that is known to be hidden starts no process.
    targetIn(call.server.offerFor(call.caller.session), call);
    const answer = await sendOnce(pool, call).catch((error) => {
      // The only refusal that proves the call did not run.
      if (error instanceof Fault && error.kind === "session-lost") return sendOnce(pool, call);
      throw error;
    });
    return fitResult(answer, call);
  } catch (error) {
    throw fitError(error, call);
  }
}
