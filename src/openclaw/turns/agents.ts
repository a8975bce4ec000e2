import { messageOf } from "../../errors.ts";
import type { Caller, Model } from "../../hub/caller.ts";
import type { Conversations } from "../../hub/calls/calls.ts";
import { isWoken } from "../../hub/calls/record.ts";
import type { CallResult } from "../../hub/calls/routed-call.ts";
import type { Servers } from "../../hub/catalog/servers.ts";
import type { Hub } from "../../hub/hub.ts";
import type { Session } from "../../hub/session.ts";
import type { JsonObject } from "../../json.ts";
import { ELICITATION } from "../../protocol/messages.ts";
import { ProgressCards } from "../chat/progress-cards.ts";
import { Questions } from "../chat/questions.ts";
import { FileResults } from "../files/file-results.ts";
import { type ToolAnswer, TurnFiles, withMediaAsFiles } from "../files/turn-files.ts";
import type { Host } from "../host.ts";
import { refuseRounded } from "../results/numbers.ts";
import { Results } from "../results/results.ts";
import { SERVERS_TOOL, STATUS_TOOL, WATCH_TOOL } from "./agent-tools.ts";
import { CallsTool, withWayToWait } from "./calls-tool.ts";
import { harnessOf, harnessTools } from "./harness-tools.ts";
import { toolsAllowFor } from "./hidden-servers.ts";
import { LostState } from "./lost-state.ts";
import { hostModel } from "./model.ts";
import type { Origin, Person } from "./origin.ts";
import { outcomeMessage, outcomeNotice } from "./outcome-message.ts";
import { originOf, type PromptContext, type Run, Runs } from "./runs.ts";
import { ServerPrompt } from "./server-prompt.ts";
import { ServersTool } from "./servers-tool.ts";
import { Signs } from "./signs.ts";
import { Tickets, type ToolContext } from "./tickets.ts";
import { WakeQueue } from "./wake-queue.ts";
import { Wakes } from "./wakes.ts";
import { isCallStillAllowed, withPolicy } from "./watch-policy.ts";
import { WatchTool } from "./watch-tool.ts";

type Identity = Omit<Caller, "session"> & { run?: Run; server?: string };

type Verdict = { params: JsonObject } | { block: true; blockReason: string };

/** The tools of Tool Search and Code Mode. Each call that is made through them comes to the hook again. */
const REACHES_TOOLS = new Set(["tool_search", "tool_describe", "tool_call", "tool_search_code", "wait"]);

function mayUse({ tools }: Origin, tool: string, kind: string | undefined): boolean {
  const name = tool.toLowerCase();
  return REACHES_TOOLS.has(name) || kind === "code_mode_exec" || tools.some((each) => each.toLowerCase() === name);
}

/** An App's call, or one whose ticket another plugin's hook has dropped. */
function unticketed(agent: string | undefined): Partial<Person> {
  return {
    guest: true,
    holder: agent && `${agent} unnamed`,
    label: `an App or an unnamed run of ${agent ?? "OpenClaw"}`,
  };
}

/** OpenClaw's agents as callers of the hub: what the host's hooks learn, brought to the facades. */
export class Agents {
  readonly runs: Runs;
  readonly serverPrompt: ServerPrompt;
  readonly questions: Questions;
  readonly wakes: Wakes;
  readonly watches: WatchTool;
  readonly callsTool: CallsTool;
  readonly files: TurnFiles;
  readonly #wakeQueue: WakeQueue;
  readonly #progressCards: ProgressCards;
  readonly #host: Host;
  readonly #servers: Servers;
  readonly #serversTool: ServersTool;
  readonly #tickets: Tickets;
  readonly #results: Results;
  readonly #fileResults: FileResults;
  readonly #lostState: LostState;
  readonly #signs: Signs;
  readonly #model: Model;
  /** A session never changes its agent, so an App's calls, which carry no ticket, can follow the model's. */
  readonly #agents = new WeakMap<Session, string | undefined>();

  constructor(hub: Hub, host: Host) {
    this.#host = host;
    this.#servers = hub.servers;
    this.runs = new Runs(host);
    this.serverPrompt = new ServerPrompt(hub, host);
    this.questions = new Questions(host);
    this.wakes = new Wakes(hub, host);
    this.watches = new WatchTool(hub, host, this.wakes);
    this.#tickets = new Tickets(hub.servers, host, this.runs);
    this.files = new TurnFiles(hub.store, host);
    this.#results = new Results(hub.config.paths.home, host);
    this.#fileResults = new FileResults(host, this.#results, this.files.stored, this.files.pictures);
    this.callsTool = new CallsTool(hub, this.#results, this.#fileResults);
    this.#serversTool = new ServersTool(hub);
    this.#wakeQueue = new WakeQueue(host);
    this.#progressCards = new ProgressCards(hub.store, host);
    this.#lostState = new LostState(hub.store, hub.pool.usage);
    this.#signs = new Signs(hub);
    this.#model = hostModel(host);
  }

  /** What the hub needs for the calls that outlast their turn. */
  get conversations(): Conversations {
    return {
      model: this.#model,
      allows: ({ origin }) => isCallStillAllowed(this.#host, origin as Origin),
      whenIdle: (record, wake) => this.#wakeQueue.whenIdle(record, wake),
      showProgress: (record) => this.#progressCards.show(record),
      wake: (record) =>
        isWoken(record)
          ? this.wakes.wake(record.origin as Origin, record.id, (origin) =>
              outcomeMessage(record, origin, this.#results, this.#fileResults),
            )
          : this.wakes.notify(record.origin as Origin, outcomeNotice(record)),
    };
  }

  /** Absent if the turn keeps all its tools. */
  toolsAllow(context: PromptContext): string[] | undefined {
    return toolsAllowFor(this.#servers, this.#host, context);
  }

  /** Resolves to what the turn has to be told beside its message. */
  async beginTurn(prompt: string, context: PromptContext): Promise<string | undefined> {
    const harness = harnessOf(this.#host, context);
    const { text, ...offered } = this.serverPrompt.settle(context, (server) =>
      harnessTools(this.#host, this.runs.people, context, harness, server),
    );
    const woken = this.wakes.originOf(context.runId);
    if (woken && context.sessionId) this.#results.carry(prompt, woken.sessionId, context.sessionId);
    await this.runs.begin(context, prompt, offered, woken, !!harness);
    const run = this.runs.of(context);
    if (run) this.#signs.turnBegan(run, context.trigger);
    return [text, await this.files.begin(run)].filter(Boolean).join("\n") || undefined;
  }

  async beforeToolCall(toolName: string, params: JsonObject, context: ToolContext): Promise<Verdict | undefined> {
    const woken = this.wakes.originOf(context.runId);
    if (woken && !mayUse(woken, toolName, context.toolKind)) {
      return { block: true, blockReason: "A turn that Clawspan has woken does not have this tool." };
    }
    const watching = toolName === WATCH_TOOL && context.runId ? this.runs.of(context) : undefined;
    if (watching?.isEmbedded) return { params: this.watches.ticketed(params, watching) };
    if (this.#tickets.announce(toolName, params, context)) return undefined;
    const ticketed = this.#tickets.issue(toolName, params, context);
    if (ticketed) return { params: ticketed };
    try {
      const expanded = this.#results.expandForHost(toolName, params, context.sessionId);
      const fitted = await this.files.forHost(toolName, expanded, this.runs.of(context), context.toolCallId);
      return fitted === params ? undefined : { params: fitted };
    } catch (error) {
      return { block: true, blockReason: messageOf(error) };
    }
  }

  /** Resolves to the blocks that the model is to get of any tool's answer, if they differ. */
  async afterToolCall(answer: ToolAnswer & { toolName: string }, context: ToolContext): Promise<unknown[] | undefined> {
    const run = this.runs.of(context);
    if (run) this.#signs.toolAnswered(run, answer.toolName, answer.result.content);
    // The host would put an error in the place of the answer.
    return run && this.files.afterTool(answer, run).catch((error) => void this.#host.warn(messageOf(error)));
  }

  endTurn({ runId, sessionId }: ToolContext, success: boolean, history: unknown[]): void {
    this.#tickets.ended(runId);
    this.runs.ended(sessionId);
    this.wakes.ended(runId, success, history);
  }

  identify(params: JsonObject, session: Session, facade?: string): Identity {
    const ticket = this.#tickets.redeem(params, facade);
    const { agent = this.#agents.get(session), conversation, run, server } = ticket ?? {};
    const { sender, guest, holder, label } = ticket?.person ?? unticketed(agent);
    this.#agents.set(session, agent);
    refuseRounded(params.arguments);
    if (params.arguments) params.arguments = this.#results.expand(withMediaAsFiles(params.arguments), run?.sessionId);
    if (run && server) this.#lostState.beforeCall(run.sessionId, server, session);
    if (run && server) this.watches.called(run, server, session);
    if (run && server) this.#signs.called(run, server, session);
    const began = run && originOf(run);
    const tool = ticket && { ...ticket.tool, name: `${params.name ?? "resources_read"}` };
    const origin = began && tool && (() => withPolicy(this.#host, began, tool, run.config));
    const identity = {
      ...{ sender, agent, guest, holder, label, conversation, run, server, goesToBackground: !!ticket },
      ...{ origin, findFile: run && this.files.finderFor(run), model: this.#model, can: {}, ask: undefined },
    };
    if (!ticket || !run?.attended) return identity;
    return {
      ...identity,
      can: { elicitation: ELICITATION },
      ask: (question) => this.questions.ask(run, ticket.inTurn, question),
    };
  }

  finish(answer: CallResult, { run, server, session }: Identity & Caller): Promise<JsonObject> {
    if (run && server) this.#lostState.afterCall(run.sessionId, server, session);
    return this.#fileResults.finish(withWayToWait(answer, run), run);
  }

  runTool(name: string, args: JsonObject, sessionId: string | undefined): string | Promise<string> {
    if (name === WATCH_TOOL) return this.watches.run(args);
    const run = this.runs.of({ sessionId });
    if (name === SERVERS_TOOL) return this.#serversTool.run(args, run);
    return name === STATUS_TOOL ? this.serverPrompt.status(run) : this.#results.read(args, run);
  }

  close(): void {
    this.watches.stop();
    this.wakes.close();
    this.#progressCards.close();
    this.#results.close();
    this.#fileResults.close();
    this.#lostState.close();
  }
}
