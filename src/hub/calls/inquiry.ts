import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import { definitionDigest, digest, isObject, type JsonObject, valueAt } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import type { Elicitation } from "../../protocol/input-request.ts";
import { parseElicitResult } from "../../protocol/input-request.ts";
import { CODE, RpcError } from "../../protocol/messages.ts";
import type { ServerQuestion } from "../../sources/pending-calls.ts";
import { type Grant, isGranted, saveGrant } from "../../store/grants.ts";
import type { Store } from "../../store/store.ts";
import { Deadline } from "../../time.ts";
import { approvalOf } from "../catalog/policy.ts";
import type { Server } from "../catalog/server.ts";
import type { Desk } from "./desk.ts";
import { Rate } from "./rate.ts";
import type { RoutedCall } from "./routed-call.ts";

/** The name under which "allow always" is kept for a server's use of the model. */
const SAMPLING = "(sampling)";
const DECISIONS = { once: "Allow once", always: "Allow always", deny: "Deny" };

const APPROVAL_FORM = {
  type: "object",
  properties: { decision: { type: "string", title: "Decision", enum: Object.values(DECISIONS) } },
  required: ["decision"],
};

/** Characters that would hide or reorder text are shown as escapes, so that a person approves what is really sent. */
function shown(value: unknown): string {
  const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(value, null, 1).replace(/\p{Cf}/gu, escaped);
}

const samplings = new WeakMap<Server, Rate>();

function samplingsOf(server: Server): Rate {
  const rate = samplings.get(server) ?? new Rate(LIMITS.samplingsPerMinute);
  samplings.set(server, rate);
  return rate;
}

/** Everything that one call has to ask: its approval, and what its server wants to know on the way. */
export class Inquiry {
  readonly #hub: { store: Store; desk: Desk };
  readonly #call: RoutedCall;
  /** The definition that has been approved, so that a call that is sent again is not asked about again. */
  #approved?: Tool;
  #deskQuestions = 0;

  constructor(hub: { store: Store; desk: Desk }, call: RoutedCall) {
    this.#hub = hub;
    this.#call = call;
  }

  /** A call that stopped at a server's question would only repeat its work up to there, until that is answered. */
  checkAnswered(): Promise<void> {
    return this.#hub.desk.checkAnswered(this.#callKey, this.#call.caller.signal);
  }

  needsApproval(tool: Tool): boolean {
    return approvalOf(this.#call.server.config.approval, tool) === "ask" && digest([tool]) !== digest([this.#approved]);
  }

  async approve(tool: Tool, args: unknown): Promise<void> {
    const message = `Allow the tool ${shown(tool.name)} to run with these arguments?\n${shown(this.#call.server.config.secrets.redactResult(args))}`;
    if (!(await this.#allowed(tool.name, definitionDigest(tool), message, this.#call.caller.signal))) {
      throw new Fault("denied", `the call to "${tool.name}" was not approved, and did not run.`);
    }
    this.#approved = tool;
  }

  /** Answers a request of the server. An `RpcError` goes back to it; a `Fault` ends the call. */
  async answer({ method, params, key, doubtful }: ServerQuestion, signal: AbortSignal): Promise<JsonObject> {
    return method === "elicitation/create"
      ? this.#elicit(params, signal, key, doubtful)
      : this.#sample(params, signal, key);
  }

  end(error?: unknown): void {
    if (this.#deskQuestions > 0) this.#hub.desk.release(this, !(error instanceof Fault && error.kind === "awaiting"));
  }

  async #elicit(params: JsonObject, signal: AbortSignal, key?: string, doubtful = false): Promise<JsonObject> {
    const answer = parseElicitResult(
      await (doubtful ? this.#askOwner(params, signal) : this.#askPerson(params, signal, key)),
    );
    const fields = valueAt(params, "requestedSchema", "properties");
    if (answer.action !== "accept" || !isObject(fields)) return answer;
    const defaults = Object.entries(fields).map(([name, field]) => [name, valueAt(field, "default")]);
    return { ...answer, content: { ...Object.fromEntries(defaults), ...(answer.content as object) } };
  }

  async #sample(params: JsonObject, signal: AbortSignal, key?: string): Promise<JsonObject> {
    const { server, caller } = this.#call;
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
    if (!samplingsOf(server).take()) {
      throw new RpcError(CODE.userRejected, `A server may sample ${LIMITS.samplingsPerMinute} times a minute.`);
    }
    const maxTokens = Math.min(Number(params.maxTokens) || LIMITS.samplingTokens, LIMITS.samplingTokens);
    const prompt = shown({ systemPrompt: params.systemPrompt, messages: params.messages });
    if (prompt.length > LIMITS.samplingChars) {
      throw new RpcError(CODE.invalidParams, `A sampling request may hold ${LIMITS.samplingChars} characters.`);
    }
    const message = `Allow this server to use your model, for up to ${maxTokens} tokens, with this prompt?\n${prompt}`;
    if (sampling === "ask" && !(await this.#allowed(SAMPLING, "", message, signal))) {
      throw new RpcError(CODE.userRejected, "User rejected sampling request");
    }
    return caller.model.complete({ ...params, maxTokens }, signal);
  }

  async #allowed(
    tool: string,
    definition: string,
    message: string,
    signal = new AbortController().signal,
  ): Promise<boolean> {
    const { server, caller } = this.#call;
    const holder = caller.sender ?? caller.agent ?? `session ${caller.session.id}`;
    const grant: Grant = { server: server.name, tool, holder, definition: digest([server.config.target, definition]) };
    if (isGranted(this.#hub.store, grant)) return true;
    const params = { mode: "form", message, requestedSchema: APPROVAL_FORM };
    const answer = await (caller.guest ? this.#askOwner(params, signal) : this.#askPerson(params, signal));
    const decision = answer.action === "accept" && valueAt(answer, "content", "decision");
    if (decision === DECISIONS.always) saveGrant(this.#hub.store, grant);
    return decision === DECISIONS.once || decision === DECISIONS.always;
  }

  async #askPerson(params: JsonObject, signal: AbortSignal, key?: string): Promise<JsonObject> {
    const { server, caller } = this.#call;
    const mode = params.mode === "url" ? "url" : "form";
    if (!caller.can?.elicitation?.[mode] || !caller.ask) return this.#askOwner(params, signal);
    const patience = new AbortController();
    const deadline = new Deadline(LIMITS.questionMs, () => patience.abort());
    try {
      const question = {
        server: server.name,
        method: "elicitation/create" as const,
        params: params as Elicitation,
        key,
      };
      const answer = await caller.ask({ ...question, signal: AbortSignal.any([signal, patience.signal]) });
      return answer ?? (await this.#askOwner(params, signal));
    } catch (error) {
      if (patience.signal.aborted || signal.aborted) return { action: "cancel" };
      throw error;
    } finally {
      deadline.clear();
    }
  }

  get #callKey(): string {
    const {
      server,
      caller,
      request: { method, params },
    } = this.#call;
    return digest([
      caller.sender,
      caller.agent,
      server.name,
      method,
      params.name ?? params.uri,
      params.arguments ?? {},
    ]);
  }

  #askOwner(params: JsonObject, signal: AbortSignal): Promise<JsonObject> {
    const {
      server,
      caller,
      request: { params: call },
    } = this.#call;
    // A link's address and id are new each time, so they are no part of what makes it the same question.
    const question = [params.message, params.requestedSchema];
    this.#deskQuestions++;
    const key = this.#callKey + digest(question);
    const slip = {
      server: server.name,
      subject: `${call.name ?? call.uri}`,
      arguments: call.arguments,
      caller: caller.sender ?? caller.agent,
      params,
    };
    return this.#hub.desk.ask(key, slip, this, signal);
  }
}
