import { Fault } from "../../errors.ts";
import { isObject, listOf, valueAt } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { type Elicitation, type ElicitResult, parseInputRequest } from "../../protocol/input-request.ts";
import { CODE, RpcError } from "../../protocol/messages.ts";
import { settlesWithin } from "../../time.ts";
import type { Connection } from "../pool/connection.ts";
import { Asking, type Enquiry } from "./asking.ts";
import type { Call } from "./call.ts";

// A 2025 server can refuse a call until its user has been to some links, for instance to connect an account.

type Ask = (enquiry: Enquiry, signal: AbortSignal) => Promise<ElicitResult>;

const FINISHED = "Accept when you have finished on that page, and the call will go on.";

export function needsLinks(error: unknown): error is RpcError {
  return error instanceof RpcError && error.code === CODE.urlElicitationRequired;
}

export function linksIn(refusal: RpcError): Elicitation[] {
  const links = refusal.code === CODE.urlElicitationRequired ? listOf(valueAt(refusal.data, "elicitations")) : [];
  return links.filter(isObject).map((link) => parseInputRequest("elicitation/create", link).params as Elicitation);
}

/** To accept a link in an MCP client or a terminal only opens it. Chat and the inbox ask whether it is done. */
function onlyOpens(link: Elicitation, call: Call): boolean {
  return Asking.isInPlace(call, { params: link }) && !call.caller.origin;
}

/** The server's word that the work is done, or if that is slow to come, the user's. */
async function finished(link: Elicitation, done: Promise<void>, call: Call, ask: Ask): Promise<boolean> {
  if (await settlesWithin(done, LIMITS.linkDoneMs, call.signal)) return true;
  call.signal.throwIfAborted();
  const message = `${link.message}\n\n${FINISHED}`;
  const form: Elicitation = { mode: "form", message, requestedSchema: { type: "object", properties: {} } };
  const params = Asking.isInPlace(call, { params: form }) ? form : { ...link, message };
  const reported = new AbortController();
  void done.then(() => reported.abort());
  const { action } = await ask({ kind: "question", params }, AbortSignal.any([call.signal, reported.signal]));
  return action === "accept" || reported.signal.aborted;
}

/** Resolves once the user has finished at each link, so that the call is worth sending again. */
export async function visitLinks(
  links: Elicitation[],
  call: Call,
  connection: Connection | undefined,
  ask: Ask,
): Promise<void> {
  const visits = links.map((link) => ({ link, ...Promise.withResolvers<void>() }));
  using _listening = connection?.onLinkDone((id) => visits.find(({ link }) => link.elicitationId === id)?.resolve());
  for (const { link, promise } of visits) {
    const { action } = await ask({ kind: "question", params: link }, call.signal);
    if (action === "accept" && (!onlyOpens(link, call) || (await finished(link, promise, call, ask)))) continue;
    throw new Fault("denied", "it needs the user to open a link, and they declined.");
  }
}
