import type { Caller, Model } from "../../hub/caller.ts";
import type { CallResult } from "../../hub/calls/routed-call.ts";
import type { Hub } from "../../hub/hub.ts";
import type { Session } from "../../hub/session.ts";
import type { JsonObject } from "../../json.ts";
import { ELICITATION } from "../../protocol/messages.ts";
import { Questions } from "../chat/questions.ts";
import type { Host } from "../host.ts";
import { refuseRounded } from "../results/numbers.ts";
import { Results } from "../results/results.ts";
import { STATUS_TOOL } from "./agent-tools.ts";
import { LostState } from "./lost-state.ts";
import { hostModel } from "./model.ts";
import { type PromptContext, type Run, Runs } from "./runs.ts";
import { ServerPrompt } from "./server-prompt.ts";
import { Tickets, type ToolContext } from "./tickets.ts";

type Identity = Omit<Caller, "session"> & { run?: Run; server?: string };

/** OpenClaw's agents as callers of the hub: what the host's hooks learn, brought to the facades. */
export class Agents {
  readonly runs: Runs;
  readonly serverPrompt: ServerPrompt;
  readonly questions: Questions;
  readonly #tickets: Tickets;
  readonly #results: Results;
  readonly #lostState: LostState;
  readonly #model: Model;
  /** A session never changes its agent, so an App's calls, which carry no ticket, can follow the model's. */
  readonly #agents = new WeakMap<Session, string | undefined>();

  constructor(hub: Hub, host: Host) {
    this.runs = new Runs(host);
    this.serverPrompt = new ServerPrompt(hub, host);
    this.questions = new Questions(host);
    this.#tickets = new Tickets(hub.servers, host, this.runs);
    this.#results = new Results(hub.config.paths.home, host);
    this.#lostState = new LostState(hub.store, hub.pool.usage);
    this.#model = hostModel(host);
  }

  /** Returns what the turn has to be told beside its message. */
  beginTurn(context: PromptContext): string | undefined {
    const { servers, text } = this.serverPrompt.settle(context);
    this.runs.begin(context, servers);
    return text;
  }

  beforeToolCall(toolName: string, params: JsonObject, context: ToolContext): ReturnType<Results["intercept"]> {
    const ticketed = this.#tickets.issue(toolName, params, context);
    return ticketed ? { params: ticketed } : this.#results.intercept(toolName, params, context.sessionId);
  }

  identify(params: JsonObject, session: Session): Identity {
    const ticket = this.#tickets.redeem(params);
    const { sender, agent = this.#agents.get(session), guest = true, run, server } = ticket ?? {};
    this.#agents.set(session, agent);
    refuseRounded(params.arguments);
    if (params.arguments) params.arguments = this.#results.expand(params.arguments, run?.sessionId);
    if (run && server) this.#lostState.beforeCall(run.sessionId, server, session);
    const identity = { sender, agent, guest, run, server, model: this.#model, can: {}, ask: undefined };
    if (!ticket || !run?.attended) return identity;
    return {
      ...identity,
      can: { elicitation: ELICITATION },
      ask: (question) => this.questions.ask(run, ticket.inTurn, question),
    };
  }

  finish(answer: CallResult, { run, server, session }: Identity & Caller): JsonObject | Promise<JsonObject> {
    if (run && server) this.#lostState.afterCall(run.sessionId, server, session);
    return this.#results.finish(answer, run);
  }

  runTool(name: string, args: JsonObject, sessionId: string | undefined): string {
    const run = this.runs.of({ sessionId });
    return name === STATUS_TOOL ? this.serverPrompt.status(run) : this.#results.read(args, run);
  }

  close(): void {
    this.#results.close();
    this.#lostState.close();
  }
}
