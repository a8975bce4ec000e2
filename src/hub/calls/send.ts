import type { Tool } from "@modelcontextprotocol/client";
import type { LiveConfig } from "../../config/live-config.ts";
import { Fault } from "../../errors.ts";
import { isObject, valueAt } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { parseInputRequest } from "../../protocol/input-request.ts";
import { CODE, isFailure, RpcError } from "../../protocol/messages.ts";
import { Quota } from "../../quota.ts";
import { textBlock } from "../../repair/blocks.ts";
import { repairResult } from "../../repair/result.ts";
import { pauseIfBusy } from "../../slices.ts";
import type { CallListener } from "../../sources/pending-calls.ts";
import type { CallRecord, Journal } from "../../store/journal.ts";
import type { Store } from "../../store/store.ts";
import { accountableFor } from "../caller.ts";
import { rememberLinks } from "../catalog/resources.ts";
import type { Servers } from "../catalog/servers.ts";
import { callCapabilities, lendsRoots, listRoots } from "../pool/capabilities.ts";
import type { Pool } from "../pool/pool.ts";
import { type Turn, turnTaking } from "../pool/write-queue.ts";
import type { Desk } from "./desk.ts";
import { Inquiry } from "./inquiry.ts";
import type { CallResult, RoutedCall } from "./routed-call.ts";
import { checkAllowed, targetOn } from "./target.ts";

interface CallParts {
  servers: Servers;
  pool: Pool;
  store: Store;
  journal: Journal;
  config: LiveConfig;
  desk: Desk;
}

function listenerFor(
  { server, caller }: RoutedCall,
  inquiry: Inquiry,
  tool: Tool | undefined,
  insists: boolean,
  turn?: Turn,
): CallListener {
  const { session, sender, signal, logLevel, onProgress, onLog, onTask } = caller;
  const person = `${session.id} ${sender}`;
  return {
    // An answer on the owner's page is kept for one exact call, so such calls never stand in for each other.
    party: caller.can?.elicitation || caller.can?.sampling ? person : inquiry,
    person,
    timeoutMs: server.config.requestTimeoutMs,
    signal,
    tool,
    logLevel,
    onProgress,
    onTask,
    onLog,
    capabilities: () => callCapabilities(server, caller, insists),
    sender: accountableFor(caller),
    onRequest(request, signal) {
      if (request.method === "roots/list") {
        return listRoots(server, lendsRoots(server, caller) ? caller.ask : undefined, signal, request.key);
      }
      turn?.onAsking();
      return inquiry.answer(request, signal);
    },
  };
}

function sendOnce(hub: CallParts, call: RoutedCall, inquiry: Inquiry, insists = false): Promise<CallResult> {
  const { server, caller } = call;
  const connection = hub.pool.acquire(server, caller);
  return connection.hold(async () => {
    let sent = false;
    let turn: Turn | undefined;
    try {
      const source = connection.source ?? (await connection.started);
      const { request, tool } = await targetOn(connection, call);
      if (!hub.desk.empty) await inquiry.checkAnswered();
      if (tool && inquiry.needsApproval(tool)) {
        await inquiry.approve(tool, request.params.arguments);
        // The config may have changed while the person thought it over.
        checkAllowed(hub.servers.get(server.name).catalog.offerFor(caller.session), call);
      }
      const taking = turnTaking(server.config, tool);
      if (taking) turn = await hub.pool.writeQueueOf(server).enter(taking, caller.signal);
      if (connection.closing) throw new Fault("session-lost", "its connection ended before the call was sent.");
      hub.pool.usage.add(connection, caller);
      if (call.subscription)
        return hub.pool.usage.subscribe(connection, caller.session, call.subscription).then(() => ({ result: {} }));
      sent = true;
      const result = await source.send(request.method, request.params, listenerFor(call, inquiry, tool, insists, turn));
      server.health.worked(caller);
      return { result, tool };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      if (error.kind === "session-lost" || error.kind === "session-doubted") connection.retire();
      if (error.kind === "unreachable" || error.kind === "unauthorized") server.health.failed(error);
      if (error.kind === "awaiting" && sent) {
        throw new Fault(
          "awaiting",
          `${error.message}\nThe server asked in mid-call, so what it did before that will be done again.`,
        );
      }
      throw error.kind === "outcome-unknown" && !sent ? new Fault("unreachable", error.message) : error;
    } finally {
      turn?.end();
    }
  }, caller);
}

/** Sends a call once more after a refusal that proves it did not run, and that something can be done about. */
async function sendAgain(hub: CallParts, call: RoutedCall, inquiry: Inquiry, refusal: unknown): Promise<CallResult> {
  if (refusal instanceof Fault && refusal.kind === "session-lost") return sendOnce(hub, call, inquiry);
  if (!(refusal instanceof RpcError)) throw refusal;
  if (refusal.code === CODE.missingCapability && valueAt(refusal.data, "requiredCapabilities", "elicitation")) {
    return sendOnce(hub, call, inquiry, true);
  }
  const links = refusal.code === CODE.urlElicitationRequired && valueAt(refusal.data, "elicitations");
  if (!Array.isArray(links)) throw refusal;
  for (const params of links.filter(isObject)) {
    const signal = call.caller.signal ?? new AbortController().signal;
    const { action } = await inquiry.answer(parseInputRequest("elicitation/create", params), signal);
    if (action !== "accept") throw new Fault("denied", "it needs the user to open a link, and they declined.");
  }
  return sendOnce(hub, call, inquiry);
}

function fitResult({ result, tool }: CallResult, { server, caller }: RoutedCall): CallResult {
  rememberLinks(caller.session, server.name, result);
  if (!tool) return { result };
  const fitted = caller.audience ? repairResult(result, tool, caller.audience) : result;
  const content: unknown[] = Array.isArray(fitted.content) ? fitted.content : [fitted.content ?? []].flat();
  const afresh = `Note: server "${server.name}" started afresh before this call. What earlier calls left in it is gone.`;
  const noted = caller.session.takeLostState(server.name) ? [...content, textBlock(afresh)] : content;
  return { result: { ...fitted, content: noted }, tool };
}

function fitError(error: unknown, { server, request: { method } }: RoutedCall): Error {
  if (error instanceof RpcError) return error;
  const inDoubt =
    method === "tools/call" && error instanceof Fault && /^(outcome-unknown|session-doubted)$/.test(error.kind);
  return server.health.faultFor(
    error,
    inDoubt ? "\nThe outcome is unknown: the call may have run. Check before repeating it." : "",
  );
}

function record(
  hub: CallParts,
  { server, request: { method, params }, caller }: RoutedCall,
  startedAt: number,
  outcome: CallResult | Error,
): void {
  const failed = outcome instanceof Error || isFailure(outcome.result);
  const name = "tool" in outcome ? outcome.tool?.name : params.name;
  const entry: CallRecord = {
    at: Date.now(),
    server: server.name,
    // A URI is an argument, and is not kept by default.
    subject: typeof name === "string" ? name.slice(0, LIMITS.quotedChars) : method,
    caller: caller.sender ?? caller.agent,
    ms: Math.round((performance.now() - startedAt) * 10) / 10,
    outcome: outcome instanceof Fault ? outcome.kind : failed ? "error" : "ok",
  };
  if (hub.config.current.recordPayloads) {
    const quote = (value: unknown): string =>
      server.config.secrets.redact(JSON.stringify(value)).slice(0, LIMITS.quotedChars);
    entry.arguments = quote(params.arguments ?? params.uri ?? {});
    entry.result = quote(outcome instanceof Error ? outcome.message : outcome.result);
  }
  hub.journal.record(entry);
}

/** The one path of every call: which tool, is it allowed, get a connection, send, fit the result, record. */
async function send(hub: CallParts, inFlight: Quota, call: RoutedCall): Promise<CallResult> {
  const startedAt = performance.now();
  const inquiry = new Inquiry(hub, call);
  let outcome: CallResult | Error;
  const accountable = accountableFor(call.caller);
  let release: (() => void) | undefined;
  try {
    if (!inFlight.hasRoomFor(accountable)) {
      const count = inFlight.heldBy(accountable);
      throw new Fault(
        "limit",
        `the call was not sent: this caller has ${count} in flight already, which is its share.`,
      );
    }
    release = inFlight.take(accountable);
    if (call.caller.session.ended) throw new Fault("unreachable", "the session has ended.");
    // What is known to be hidden starts no process.
    checkAllowed(call.server.catalog.offerFor(call.caller.session), call);
    const answer = await sendOnce(hub, call, inquiry).catch((error) => sendAgain(hub, call, inquiry, error));
    await pauseIfBusy();
    outcome = fitResult(answer, call);
    await pauseIfBusy();
  } catch (error) {
    outcome = fitError(error, call);
  }
  release?.();
  inquiry.end(outcome);
  record(hub, call, startedAt, outcome);
  if (outcome instanceof Error) throw outcome;
  return outcome;
}

export class Calls {
  readonly #parts: CallParts;
  readonly #inFlight = new Quota(LIMITS.callsInFlight);

  constructor(parts: CallParts) {
    this.#parts = parts;
  }

  send(call: RoutedCall): Promise<CallResult> {
    return send(this.#parts, this.#inFlight, call);
  }
}
