import type { JsonObject } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { DECISIONS } from "../../protocol/inbox-item.ts";
import type { ElicitResult } from "../../protocol/input-request.ts";
import { CODE, RpcError } from "../../protocol/messages.ts";
import type { ServerQuestion } from "../../sources/pending-calls.ts";
import type { Store } from "../../store/store.ts";
import type { Server } from "../catalog/server.ts";
import { agrees, asShown, decisionForm, grantFor, isGrantedTo } from "./approvals.ts";
import type { Enquiry } from "./asking.ts";
import type { Call } from "./call.ts";
import { Rate } from "./rate.ts";

const rates = new WeakMap<Server, Rate>();

/** Answers a server's request for a completion: by the caller's own model, or by one that its face lends. */
export async function sample(
  {
    server,
    call,
    store,
    approve,
  }: { server: Server; call: Call; store: Store; approve(enquiry: Enquiry): Promise<ElicitResult> },
  { params, key }: ServerQuestion,
  signal: AbortSignal,
): Promise<JsonObject> {
  const { caller, record } = call;
  const { sampling } = server.config;
  if (sampling === "deny")
    throw new RpcError(CODE.userRejected, 'Sampling is off for this server ("sampling": "deny").');
  const question = { server: server.name, method: "sampling/createMessage" as const, params, signal, key };
  const relayed = caller.can?.sampling && (await caller.ask?.(question));
  if (relayed) return relayed;
  if (!caller.model) {
    const data = { requiredCapabilities: { sampling: {} } };
    throw new RpcError(
      CODE.missingCapability,
      "The server asked for sampling, which this caller does not offer.",
      data,
    );
  }
  caller.model.check(params);
  const rate = rates.getOrInsertComputed(server, () => new Rate(LIMITS.samplingsPerMinute));
  if (!rate.take())
    throw new RpcError(CODE.userRejected, `A server may sample ${LIMITS.samplingsPerMinute} times a minute.`);
  const maxTokens = Math.min(Number(params.maxTokens) || LIMITS.samplingTokens, LIMITS.samplingTokens);
  const prompt = asShown({ systemPrompt: params.systemPrompt, messages: params.messages });
  if (prompt.length > LIMITS.samplingChars) {
    throw new RpcError(CODE.invalidParams, `A sampling request may hold ${LIMITS.samplingChars} characters.`);
  }
  const grant = grantFor(server, record.maker);
  if (sampling === "ask" && !isGrantedTo(store, grant, record.maker)) {
    const message = `Allow this server to use your model, for up to ${maxTokens} tokens, with this prompt?\n${prompt}`;
    const answer = await approve({
      kind: "approval",
      params: decisionForm(message, DECISIONS),
      grant,
      ownerOnly: caller.guest,
    });
    if (!agrees(answer)) throw new RpcError(CODE.userRejected, "User rejected sampling request");
  }
  return caller.model.complete({ ...params, maxTokens }, signal);
}
