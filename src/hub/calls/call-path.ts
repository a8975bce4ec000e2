import { setTimeout as sleep } from "node:timers/promises";
import type { Tool } from "@modelcontextprotocol/client";
import { type Face, faultInFormFor } from "../../advice.ts";
import type { Paths } from "../../config/paths.ts";
import { Fault, type FaultCode, messageOf } from "../../errors.ts";
import { type JsonObject, valueAt } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { DECISIONS, RERUN } from "../../protocol/inbox-item.ts";
import type { ElicitResult } from "../../protocol/input-request.ts";
import { CODE, RpcError } from "../../protocol/messages.ts";
import { wellFormed } from "../../repair/well-formed.ts";
import { pauseIfBusy } from "../../slices.ts";
import type { CallListener, ServerQuestion } from "../../sources/pending-calls.ts";
import type { Source } from "../../sources/source.ts";
import type { Grant } from "../../store/grants.ts";
import type { Store } from "../../store/store.ts";
import { backoff, FOREVER_MS, settlesWithin } from "../../time.ts";
import { accountableFor } from "../caller.ts";
import { rememberApp } from "../catalog/apps.ts";
import { BARE } from "../catalog/naming.ts";
import type { Server } from "../catalog/server.ts";
import type { Servers } from "../catalog/servers.ts";
import { callCapabilities, lendsRoots, listRoots } from "../pool/capabilities.ts";
import type { Connection } from "../pool/connection.ts";
import type { Pool } from "../pool/pool.ts";
import { type Turn, turnTaking } from "../pool/write-queue.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import { aimCall } from "./aim.ts";
import { agrees, approvalEnquiry, checkMayBePolled, decisionForm, grantFor, needsApproval } from "./approvals.ts";
import { Asking, type Enquiry, UNANSWERED } from "./asking.ts";
import type { Call } from "./call.ts";
import { withFiles, withPathAdvice } from "./file-arguments.ts";
import { fitResult } from "./fit-result.ts";
import { linksIn, needsLinks, visitLinks } from "./links.ts";
import { learnEra, otherProtocolFor } from "./other-era.ts";
import { type Aim, type CallRecord, hasFailed, type Outcome, outcomeOf, summaryOf, withRemark } from "./record.ts";
import type { CallResult, RoutedCall } from "./routed-call.ts";
import { sample } from "./sampling.ts";
import { withSandboxNotes } from "./sandbox-notes.ts";
import { verifySkillFile } from "./skill-files.ts";
import { checkAllowed, targetOn } from "./target.ts";
import { findWrittenFiles } from "./written-files.ts";

export interface PathParts {
  paths: Paths;
  store: Store;
  servers: Servers;
  sessions: Sessions;
  pool: Pool;
  asking: Asking;
  /** Whether the hub stays up, so that a server can wait for the owner. */
  stays(): boolean;
  isClosed(): boolean;
  /** Throws if a call that has waited may no longer run. */
  checkStillWanted(record: CallRecord): void;
  /** Resolves to the outcome of an identical call that stands for this one, if there is one. */
  join(call: Call): Promise<Outcome | undefined> | undefined;
}

const STATE_LOST = "Its server has started afresh since this call was made. What earlier calls left in it is gone.";
const DOUBTFUL = "Several callers share this server, and the question may stem from another call than this one.";

const UNKNOWN = "The outcome is unknown: the call may have run. Check before repeating it.";
const NOT_RERUN =
  "The server stopped waiting for the owner's answer, and the owner did not have the call run again. Do not repeat it.";

/** The faults with which a server turns a request away before running it. */
const UNREAD = new Set<FaultCode | undefined>(["unreachable", "unauthorized", "session-lost", "busy"]);

/** The one path of every call: which tool, is it allowed, get a connection, send, and see it through. */
export class CallPath {
  readonly #parts: PathParts;
  readonly #call: Call;
  #route: RoutedCall;
  /** The connection that it uses, and the way to let go of that. */
  #held?: { connection: Connection; release(): void };
  /** A session of its own, once its caller's has ended. */
  #ownSession?: Session;
  /** The server withdrew a question, or ended, while the owner had yet to answer. */
  #stoppedWaiting = false;
  /** Whether a 2026 server is told that it may ask, whatever the caller can do. */
  #asksOwner: boolean;
  /** What "Allow always" was for. Unlike "Allow once", it is not kept for a later call: the grant is, until revoked. */
  #granted?: string;
  /** It has been sent again over a lost session, which is done once in each attempt. */
  #reconnected = false;
  /** The revision in which it was last sent. */
  #sentIn?: string;
  /** It ended without running, and nobody said no. */
  #replaceable = false;

  constructor(parts: PathParts, call: Call, route: RoutedCall) {
    const { can } = call.caller;
    this.#parts = parts;
    this.#call = call;
    const { server, request, naming, settled, subscription } = route;
    this.#route = { server, request, naming, settled, subscription, caller: call.caller };
    // A server may choose between a question and a completion by what the caller declares.
    this.#asksOwner = parts.stays() && !call.caller.look && !can?.elicitation && !can?.sampling;
  }

  get server(): Server {
    return this.#route.server;
  }

  get replaceable(): boolean {
    return this.#replaceable;
  }

  /** An agent passes advice on to a chat. */
  get #face(): Face {
    return this.#call.record.maker.audience === "host" ? "chat" : "shell";
  }

  get #allowed(): Pick<CallRecord, "maker" | "approved"> {
    const { maker, approved = this.#granted } = this.#call.record;
    return { maker, approved };
  }

  get #otherProtocol(): string | undefined {
    const { caller, record } = this.#call;
    return otherProtocolFor(this.server, caller, record.aim?.tool, record.checkpoint);
  }

  /** Resolves to the outcome. It never rejects. */
  async run(): Promise<Outcome> {
    try {
      const resumed = this.#call.resumed ? await this.#resume() : undefined;
      for (let outcome = resumed ?? (await this.#attempt()); ; outcome = await this.#attempt()) {
        if (!this.#stoppedWaiting || !hasFailed(outcome) || this.#call.cancelled) return outcome;
        if (!(await this.#askToRerun(outcome))) return withRemark(outcome, NOT_RERUN);
      }
    } catch (error) {
      return this.#failure(error);
    } finally {
      this.#letGo();
      if (this.#ownSession) void this.#parts.sessions.end(this.#ownSession);
    }
  }

  /** Takes up a call that an earlier hub stored. Resolves to nothing if it is now to be sent, or followed. */
  async #resume(): Promise<Outcome | undefined> {
    const call = this.#call;
    const { state, firstOutcome, checkpoint, leansOnState, aim, maker, waitsFor, sentAt } = call.record;
    const { asking } = this.#parts;
    if (state === "held" && waitsFor.length > 0) {
      const [answer = UNANSWERED] = await asking.resume(call, "held", leansOnState ? STATE_LOST : undefined);
      if (firstOutcome) return agrees(answer) && !call.cancelled ? undefined : withRemark(firstOutcome, NOT_RERUN);
      this.#takeDecision(answer, aim?.tool as Tool, grantFor(this.server, maker, aim?.tool));
      return undefined;
    }
    if (checkpoint && (waitsFor.length > 0 || "taskId" in checkpoint)) {
      if (waitsFor.length > 0) await asking.resume(call, "asking");
      return undefined;
    }
    this.#stoppedWaiting = state === "asking" && waitsFor.length > 0;
    return this.#failure(
      new Fault(sentAt ? "outcome-unknown" : "unreachable", "Clawspan stopped while this call was under way."),
    );
  }

  /** Sends the call, and again only after a refusal that proves it did not run, and that something can be done about. */
  async #attempt(mayChangeEra = true): Promise<Outcome> {
    let outcome: Outcome;
    try {
      outcome = await this.#sendOnce();
      const pause = pauseIfBusy();
      if (pause) await pause;
    } catch (refusal) {
      this.#reconnected = false;
      outcome = await this.#sendAgain(refusal).catch((error) => this.#failure(error));
    }
    const tool = this.#call.record.aim?.tool;
    if (!tool || !mayChangeEra || this.#call.cancelled || this.#call.record.checkpoint) return outcome;
    return learnEra(this.server, tool, this.#sentIn, outcome, this.#face) ?? this.#attempt(false);
  }

  async #sendAgain(refusal: unknown, refusals = 1): Promise<Outcome> {
    const call = this.#call;
    if (call.resumed && call.record.checkpoint) return this.#followAgain(refusal);
    if (call.cancelled || call.record.checkpoint) throw refusal;
    const again = (): Promise<Outcome> => this.#sendOnce().catch((next) => this.#sendAgain(next, refusals + 1));
    if (refusal instanceof Fault && refusal.kind === "session-lost" && !this.#reconnected) {
      this.#reconnected = true;
      return again();
    }
    if (!(refusal instanceof RpcError)) throw refusal;
    // The tool may have done part of its work before it found that it could not ask.
    if (refusal.code === CODE.missingCapability && valueAt(refusal.data, "requiredCapabilities", "elicitation")) {
      this.#stoppedWaiting = this.#parts.stays() && !this.#asksOwner && !call.caller.look;
      this.#asksOwner = true;
    }
    const links = linksIn(refusal);
    if (links.length === 0 || refusals > LIMITS.linkRounds) throw refusal;
    await visitLinks(links, call, this.#held?.connection, (enquiry, signal) => this.#ask(enquiry, signal));
    // If a question was withdrawn, it was because the server had what it needed.
    this.#stoppedWaiting = false;
    return again();
  }

  /** After a restart, a server or the way to it may take a while to be up. Its work goes on meanwhile. */
  async #followAgain(first: unknown): Promise<Outcome> {
    const call = this.#call;
    const deadline = performance.now() + this.server.config.toolTimeoutMs;
    for (let [refusal, failures] = [first, 1]; ; failures++) {
      if (call.cancelled || !(refusal instanceof Fault) || !UNREAD.has(refusal.kind)) throw refusal;
      if (performance.now() > deadline) throw new Fault("outcome-unknown", refusal.message);
      this.#letGo();
      await sleep(backoff(LIMITS.reconnectMs, failures), undefined, { signal: call.signal }).catch(() => {});
      try {
        return await this.#sendOnce();
      } catch (error) {
        refusal = error;
      }
    }
  }

  async #sendOnce(): Promise<Outcome> {
    const call = this.#call;
    const { store, pool } = this.#parts;
    let turn: Turn | undefined;
    let sent = false;
    try {
      for (;;) {
        const connection = this.#connect();
        const { server } = this;
        const source = connection.source ?? (await this.#started(connection));
        const target = targetOn(connection, this.#route);
        const aiming = aimCall(call, server, target instanceof Promise ? await target : target);
        if (aiming) await aiming;
        const { request, tool, files } = call.record.aim as Aim;
        if (connection.terms.protocol !== this.#otherProtocol) {
          this.#letGo();
          continue;
        }
        if (tool && call.caller.look) checkMayBePolled(store, server, call.record.maker, tool, call.caller.look);
        else if (tool && !call.record.checkpoint && needsApproval(store, server, this.#allowed, tool)) {
          call.goToBackgroundAfter(Infinity);
          turn?.end();
          turn = undefined;
          const joined = await this.#approve(connection, tool);
          if (joined) return joined;
          continue;
        }
        if (tool && !turn) call.goToBackgroundAfter(server.config.backgroundAfterMs);
        const taking = !turn && !call.record.checkpoint && turnTaking(server.config, tool);
        if (taking) {
          turn = await pool.writeQueueOf(server).enter(taking, call.signal);
          // The config may have changed meanwhile.
          continue;
        }
        const { subscription } = this.#route;
        const isFollowed = call.record.checkpoint && "taskId" in call.record.checkpoint;
        const params =
          files && !isFollowed
            ? { ...request.params, arguments: await withFiles(request.params.arguments, files, source.sandbox) }
            : request.params;
        const saving = !subscription && call.beforeSending();
        if (saving) await saving;
        if (call.cancelled) throw call.cancelled;
        if (!connection.usable) {
          const why = !connection.holdsState && source.failure?.message;
          throw new Fault("session-lost", `the call was not sent: ${why || "its connection had ended."}`);
        }
        pool.usage.add(connection, call.caller);
        rememberApp(call.caller.session, server, request, tool);
        if (subscription)
          return await pool.usage.subscribe(connection, call.caller.session, subscription).then(() => ({ result: {} }));
        sent = true;
        return await this.#send(connection, source, params, turn);
      }
    } catch (error) {
      const kind = error instanceof Fault ? error.kind : undefined;
      const unread = !sent || UNREAD.has(kind);
      turn?.end(!unread && kind === "outcome-unknown" && this.#held?.connection.usable);
      if (unread && !call.record.checkpoint) call.refused();
      if (kind === "session-lost" || kind === "session-doubted") this.#held?.connection.retire();
      if ((kind === "unreachable" || kind === "unauthorized") && !call.cancelled) this.server.health.failed(error);
      throw kind === "outcome-unknown" && !sent ? new Fault("unreachable", messageOf(error)) : error;
    }
  }

  async #started(connection: Connection): Promise<Source> {
    using _ = connection.server.installation?.onProgress((...progress) => this.#call.reportInstall(...progress));
    return await this.#unlessCancelled(connection.started);
  }

  /** Sends what the call is aimed at, and fits the result. */
  async #send(connection: Connection, source: Source, params: JsonObject, turn?: Turn): Promise<CallResult> {
    const { server } = this;
    const { caller, record } = this.#call;
    const { request, tool, files } = record.aim as Aim;
    this.#sentIn = source.wayToConnect.protocolVersion;
    const hadLostState = !caller.look && caller.session.hasLostState(server.name);
    const { sandbox } = source;
    const send = (): Promise<JsonObject> =>
      source.send(request.method, params, this.#listener(source, tool, turn), record.checkpoint);
    const result = await (sandbox ? withSandboxNotes(sandbox, server, this.#face, params, send) : send());
    server.health.worked(caller);
    if (tool && !result.isError) connection.served();
    if (request.method === "resources/read") await this.#verify(connection, source, request.params.uri, result);
    turn?.end();
    const pause = pauseIfBusy();
    if (pause) await pause;
    const advised = files ? withPathAdvice(result, files) : result;
    const fitted = fitResult({ result: advised, tool }, this.#route, hadLostState);
    if (!tool || caller.audience !== "host") return fitted;
    const { sentAt = Date.now() } = this.#call.record;
    return {
      ...fitted,
      written: await findWrittenFiles(fitted.result, server.config, sentAt, this.#parts.paths, sandbox),
    };
  }

  #verify(connection: Connection, source: Source, uri: string, result: JsonObject): Promise<void> {
    const { skills = [] } = connection.catalog ?? this.server.catalog.of(connection.terms.sender) ?? {};
    return verifySkillFile(skills, uri, result, (uri) => {
      connection.relist();
      return source.send("skills/get", { uri }, this.#listener(source, undefined, undefined));
    });
  }

  /** The connection that the call has kept, or else its caller's. Either way, under the config as it is now. */
  #connect(): Connection {
    const call = this.#call;
    const { servers, sessions, pool, checkStillWanted } = this.#parts;
    if (call.cancelled) throw call.cancelled;
    if (this.server.retired)
      this.#route = { ...this.#route, server: servers.get(this.server.name, call.caller.session.scope) };
    if (call.stored || this.#allowed.approved) checkStillWanted(call.record);
    // What is known to be hidden starts no process.
    checkAllowed(this.server.catalog.offerFor(call.caller.session), this.#route);
    if (this.#held?.connection.usable) return this.#held.connection;
    this.#letGo();
    if (call.caller.session.ended) {
      if (!call.record.collectable && !call.record.task) throw new Fault("cancelled", "the session has ended.");
      this.#ownSession = sessions.open(call.caller.session.holder);
      call.moveTo(this.#ownSession);
    }
    const { checkpoint } = call.record;
    const session = checkpoint && "taskId" in checkpoint ? checkpoint.session : undefined;
    const connection = pool.acquire(this.server, call.caller, { session, protocol: this.#otherProtocol });
    this.#held = { connection, release: connection.retain(call.caller, () => this.#lostConnection(connection)) };
    return connection;
  }

  #letGo(): void {
    this.#held?.release();
    this.#held = undefined;
  }

  #lostConnection(connection: Connection): void {
    const call = this.#call;
    if (this.#held?.connection !== connection || call.record.state !== "held" || call.record.waitsFor.length === 0)
      return;
    this.#letGo();
    if (call.record.leansOnState && !call.cancelled) this.#parts.asking.warn(call, STATE_LOST);
  }

  /** A server that is slow to start does not hold up the end of a call that nobody wants. */
  async #unlessCancelled<T>(work: Promise<T>): Promise<T> {
    await settlesWithin(work, FOREVER_MS, this.#call.signal);
    this.#call.signal.throwIfAborted();
    return work;
  }

  /** Resolves once the call is allowed, or to the outcome of an identical one that was waiting already. */
  async #approve(connection: Connection, tool: Tool): Promise<Outcome | undefined> {
    const call = this.#call;
    const { request } = call.record.aim as Aim;
    const enquiry = approvalEnquiry(this.server, call.record, tool, request.params.arguments);
    if (this.#allowed.approved) enquiry.warning = "The tool's definition has changed since you allowed this call.";
    this.#route = { ...this.#route, request, naming: BARE, settled: true };
    const inPlace = Asking.isInPlace(call, enquiry) || call.caller.watchesInbox;
    const joining = inPlace || call.record.collectable ? undefined : this.#parts.join(call);
    if (joining) {
      this.#letGo();
      return joining;
    }
    // It keeps its connection only if it may lean on what earlier calls left there.
    call.noteState(connection.holdsState);
    if (!connection.holdsState) this.#letGo();
    this.#takeDecision(await this.#parts.asking.ask(call, "held", enquiry, call.signal), tool, enquiry.grant as Grant);
    return undefined;
  }

  #takeDecision(answer: ElicitResult, tool: Tool, grant: Grant): void {
    const call = this.#call;
    if (call.cancelled) throw call.cancelled;
    const isAlways = agrees(answer) && answer.content?.decision === DECISIONS.always;
    this.#granted = isAlways ? grant.definition : undefined;
    if (agrees(answer)) return void call.approve(isAlways ? undefined : grant.definition);
    call.approve(undefined);
    if (answer === UNANSWERED)
      throw new Fault("expired", `the call to "${tool.name}" was not approved in time, and did not run.`);
    throw new Fault("denied", `the call to "${tool.name}" was not approved, and did not run.`);
  }

  async #askToRerun(outcome: Outcome): Promise<boolean> {
    const call = this.#call;
    const { request } = call.record.aim as Aim;
    const message =
      "The server stopped waiting for your answer, and the call did not finish. It may have done part of its work. " +
      `Run it again from the start?\n${summaryOf({ state: "unknown", outcome })}`;
    this.#stoppedWaiting = false;
    this.#route = { ...this.#route, request, naming: BARE, settled: true };
    this.#letGo();
    call.noteState(false);
    call.holdForRerun(outcome);
    const enquiry: Enquiry = { kind: "rerun", params: decisionForm(message, RERUN), ownerOnly: true };
    return (
      agrees(await this.#parts.asking.ask(call, "held", enquiry, call.signal).catch(() => UNANSWERED)) &&
      !call.cancelled
    );
  }

  #listener({ remoteSession: session }: Source, tool: Tool | undefined, turn: Turn | undefined): CallListener {
    const call = this.#call;
    const { server } = this;
    const { caller } = call;
    const person = caller.session.personOf(caller.sender);
    return {
      // An item in the inbox names one exact call, so such calls never stand in for each other.
      party: caller.ask && (caller.can?.elicitation || caller.can?.sampling) ? person : call,
      person,
      sender: accountableFor(caller),
      timeoutMs: tool ? server.config.toolTimeoutMs : server.config.requestTimeoutMs,
      tool,
      logLevel: caller.logLevel,
      capabilities: () => callCapabilities(server, caller, this.#asksOwner),
      onSent: (cancel) => call.onSent(cancel),
      onCheckpoint: (checkpoint) =>
        call.reach(checkpoint && "taskId" in checkpoint ? { ...checkpoint, session } : checkpoint),
      isHandedOn: () => call.stored && this.#parts.isClosed(),
      onProgress: (progress) => call.reportProgress(progress),
      onLog: (params) => caller.onLog?.(params),
      onTask: (message) => call.reportTask(message),
      onRequest: (question, signal) => {
        if (question.method === "roots/list")
          return listRoots(server, lendsRoots(server, caller) ? caller.ask : undefined, signal, question.key);
        turn?.onAsking();
        return this.#answer(question, signal);
      },
    };
  }

  /** Answers a request of the server. An `RpcError` goes back to it; a `Fault` ends the call. */
  #answer(question: ServerQuestion, signal: AbortSignal): Promise<JsonObject> {
    const ask = (enquiry: Enquiry): Promise<ElicitResult> => this.#ask(enquiry, signal);
    if (question.method !== "elicitation/create") {
      return sample(
        { server: this.server, call: this.#call, store: this.#parts.store, approve: ask },
        wellFormed(question),
        signal,
      );
    }
    const { params, key, doubtful } = question;
    return ask({ kind: "question", params, key, ownerOnly: doubtful, warning: doubtful ? DOUBTFUL : undefined });
  }

  async #ask(enquiry: Enquiry, signal: AbortSignal): Promise<ElicitResult> {
    const call = this.#call;
    const { asking, stays } = this.#parts;
    if (call.caller.look) throw new Fault("denied", "it asks a question, which a watch cannot answer.");
    if (!stays() && !call.stored && !Asking.isInPlace(call, enquiry)) {
      throw new Fault("awaiting", "it needs an answer from a person. Run this in a terminal, or with a hub running.");
    }
    const withdrawn = (): void => {
      this.#stoppedWaiting ||= call.record.collectable === true;
    };
    signal.addEventListener("abort", withdrawn);
    return asking.ask(call, "asking", enquiry, signal).finally(() => signal.removeEventListener("abort", withdrawn));
  }

  #failure(error: unknown): Outcome {
    const call = this.#call;
    if (needsLinks(error)) return this.#failure(new Fault("rejected", `it still needs the user: ${error.message}`));
    if (error instanceof RpcError) return wellFormed(outcomeOf(error));
    const kind = error instanceof Fault ? error.kind : undefined;
    const inDoubt =
      this.#route.request.method === "tools/call" && (kind === "outcome-unknown" || kind === "session-doubted");
    this.#replaceable = !call.record.sentAt && kind !== "denied";
    const endsWithCommand = !this.#parts.stays() && this.#held?.connection.usable && this.#held.connection.source?.pid;
    const advice = inDoubt ? `${endsWithCommand ? " The server ends with this command." : ""}\n${UNKNOWN}` : "";
    return wellFormed(outcomeOf(faultInFormFor(this.#face, this.server.health.faultFor(error, advice))));
  }
}
