import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isCronSessionKey } from "openclaw/plugin-sdk/routing";
import { messageOf } from "../../errors.ts";
import { listOf, membersOf } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import type { Cipher } from "../../store/cipher.ts";
import type { Store } from "../../store/store.ts";
import { backoff, FOREVER_MS } from "../../time.ts";
import { postInWebChat, sendOnChannel } from "../chat/outbound.ts";
import type { Host } from "../host.ts";
import { textIn } from "../results/truncation.ts";
import { isChatOff, narrowed } from "./access.ts";
import type { Origin } from "./origin.ts";
import { isRecovery, isWake, type Provenance, WAKE_PROVENANCE } from "./wake-marks.ts";

const NOTE = "wakes";
/** How long the host gets to go on by itself with a woken turn that a restart cut short. It takes a few seconds. */
const RECOVERY_MS = 45_000;
const POLL_MS = 500;
/** Turns that may fail for one wake before its chat is told so. Each adds a message, so later ones come ever more rarely. */
const TRIES = 3;
const LATER_MS = { first: 10 * 60_000, longest: 6 * 60 * 60_000 };
const MODEL_IS_DOWN =
  "Some work that was asked for here has news, but the agent's turn keeps failing. Clawspan will try again, and the agent can also be asked for it.";
/** Ended wakes that are remembered. Only one whose end its caller had no time to store is asked for again. */
const ENDED_KEPT = 200;

interface Wake {
  id: string;
  state: "sent" | "started" | "failed" | "ended";
  sentAt: number;
  /** The run that we asked for last, and those in which the host has gone on from it. */
  runs: string[];
  tries: number;
  /** As narrowed. It goes once no turn can follow from this wake. */
  origin?: Origin;
}

interface Turn {
  runId?: string;
  sessionKey?: string;
  inputProvenance?: Provenance;
}

/** Starts turns in conversations that nobody is writing in, and knows whose they are and which tools they may have. */
export class Wakes {
  readonly #store: Store;
  readonly #cipher: Cipher;
  readonly #host: Host;
  /** By id. They are stored, since the host forgets at a restart which runs it was asked for. */
  readonly #wakes = new Map<string, Wake>();
  readonly #closing = new AbortController();

  constructor({ store, cipher }: { store: Store; cipher: Cipher }, host: Host) {
    this.#cipher = cipher;
    this.#store = store;
    this.#host = host;
    const sealed = store.tryRead(() => store.note(NOTE));
    const stored = sealed ? store.tryRead(() => cipher.open<Wake[]>(Buffer.from(`${sealed}`, "base64"), NOTE)) : [];
    for (const wake of stored ?? []) this.#wakes.set(wake.id, wake);
  }

  /**
   * Resolves once a turn has had the message. If it rejects, or the gateway stops, call it again with the same `id`:
   * one id wakes its conversation once.
   */
  async wake(given: Origin, id: string, message: (origin: Origin) => Promise<string>): Promise<void> {
    const earlier = this.#wakes.get(id);
    const tries = earlier?.tries ?? 0;
    if (
      earlier?.state === "failed" &&
      tries >= TRIES &&
      Date.now() < earlier.sentAt + backoff(LATER_MS, tries - TRIES + 1)
    )
      throw new Error(`${tries} of its turns have failed`);
    if (earlier && earlier.state !== "failed") await this.#awaitRecovery(earlier);
    if (earlier?.state === "ended") return;
    const origin = await narrowed(this.#host, given);
    const runId = `clawspan-wake-${randomUUID()}`;
    const text = `[${runId}] ${await message(origin)}`;
    const wake: Wake = { id, state: "sent", sentAt: Date.now(), runs: [runId], tries, origin };
    this.#closing.signal.throwIfAborted();
    this.#wakes.set(id, wake);
    await this.#store.write(() => this.#save());
    const { status, stopReason } = await this.#run(origin, runId, text).catch((error) => {
      // It was refused, or never began, so the host has nothing to go on from.
      if (wake.state === "sent" && tries === 0) this.#wakes.delete(id);
      else if (wake.state !== "sent") this.#failed(wake, origin);
      throw error;
    });
    this.#closing.signal.throwIfAborted();
    // A turn that a person has stopped is not started again.
    const wasStopped = status !== "ok" && wake.state !== "sent" && ["rpc", "stop", "aborted"].includes(`${stopReason}`);
    if (status !== "ok" && !wasStopped) {
      this.#failed(wake, origin);
      throw new Error(`its turn ended with "${stopReason ?? status}"`);
    }
    this.#change(wake, { state: "ended", origin: undefined });
  }

  /** Writes in a conversation's chat, with no turn. */
  async notify(origin: Origin, text: string): Promise<void> {
    const { route, sessionKey } = origin;
    if (!route) await postInWebChat(sessionKey, text);
    else if (!isChatOff(this.#host.config, origin))
      await sendOnChannel(this.#host, route, { text }, this.#closing.signal);
  }

  /** For a turn whose prompt is being built. Returns what the hook must answer, if it is a woken one. */
  begin(
    { runId = "", sessionKey, inputProvenance }: Turn,
    history: unknown[],
  ): { toolsAllow: string[]; appendContext?: string } | undefined {
    const recovers = isRecovery(inputProvenance);
    if (!recovers && !isWake(inputProvenance)) return undefined;
    const own = [...this.#wakes.values()].filter(({ origin }) => origin && origin.sessionKey === sessionKey);
    const wake = own.find(({ runs }) => runs.includes(runId)) ?? (recovers ? interrupted(own, history) : undefined);
    if (!wake) return recovers ? undefined : { toolsAllow: [] };
    const [runs, tries] = [[...new Set([...wake.runs, runId])], wake.tries + Number(wake.state === "sent")];
    this.#change(wake, { state: wake.state === "ended" ? "ended" : "started", runs, tries });
    // Going on under the same run id, the host shows the model its own notice in the place of our message.
    const isHidden = recovers && runId === wake.runs[0];
    return { toolsAllow: wake.origin?.tools ?? [], appendContext: isHidden ? sentText(wake, history) : undefined };
  }

  /** What a run was woken for, if it was. */
  originOf(runId: string | undefined): Origin | undefined {
    return this.#wakeOf(runId)?.origin;
  }

  /** The host calls a turn a success even if its model could not be reached. */
  ended(runId: string | undefined, success: boolean, history: unknown[]): void {
    const wake = this.#wakeOf(runId);
    const { role, stopReason } = membersOf(history.at(-1));
    if (wake && success && !(role === "user" || stopReason === "error")) this.#change(wake, { state: "ended" });
  }

  close(): void {
    this.#closing.abort(new Error("Clawspan is stopping."));
  }

  /** While the gateway is stopping, the host may yet go on with the turn after its restart. */
  #failed(wake: Wake, origin: Origin): void {
    if (this.#closing.signal.aborted || wake.state === "ended") return;
    this.#change(wake, { state: "failed" });
    if (wake.tries !== TRIES) return;
    this.notify(origin, MODEL_IS_DOWN).catch((error) =>
      this.#host.warn(`A chat could not be told that its turns fail: ${messageOf(error)}`),
    );
  }

  #wakeOf(runId = ""): Wake | undefined {
    return this.#wakes.values().find(({ origin, runs, state }) => origin && state !== "sent" && runs.includes(runId));
  }

  /** Resolves when the turn is over, and its reply is on its way. */
  #run({ sessionKey, agentId, route }: Origin, runId: string, message: string) {
    const { threadId, ...to } = route ?? {};
    const params = {
      ...{ sessionKey, agentId, message, idempotencyKey: runId, inputProvenance: WAKE_PROVENANCE },
      // A chat that cannot be reached is no reason to run the turn again.
      ...(route && { ...to, threadId: threadId?.toString(), deliver: true, bestEffortDeliver: true }),
      cleanupBundleMcpOnRunEnd: isCronSessionKey(sessionKey),
    };
    const options = { timeoutMs: FOREVER_MS, expectFinal: true };
    return this.#host.request<{ status: string; stopReason?: string }>("agent", params, options);
  }

  /** Waits for as long as the host may yet see a wake through by itself. It never does for a cron job's session. */
  async #awaitRecovery(wake: Wake): Promise<void> {
    const sessionKey = wake.origin?.sessionKey ?? "";
    const deadline = performance.now() + (isCronSessionKey(sessionKey) ? 0 : RECOVERY_MS);
    while (wake.state !== "ended" && (performance.now() < deadline || (await this.#host.isBusy(sessionKey)))) {
      await sleep(POLL_MS, undefined, { ref: false, signal: this.#closing.signal });
    }
  }

  #change(wake: Wake, change: Partial<Wake>): void {
    Object.assign(wake, change);
    this.#save();
  }

  #save(): void {
    const isOld = ({ sentAt }: Wake): boolean => Date.now() - sentAt > LIMITS.inboxMs;
    for (const wake of this.#wakes.values()) if (isOld(wake)) this.#wakes.delete(wake.id);
    const ended = [...this.#wakes.values()].filter(({ origin }) => !origin);
    for (const { id } of ended.slice(0, -ENDED_KEPT)) this.#wakes.delete(id);
    this.#store.saveNote(NOTE, Buffer.from(this.#cipher.seal([...this.#wakes.values()], NOTE)).toString("base64"));
  }
}

/** The texts of a conversation's messages to its agent, less the host's notices of a restart. */
function promptsIn(history: unknown[]): string[] {
  return history
    .map(membersOf)
    .filter(({ role, provenance }) => role === "user" && !isRecovery(provenance as Provenance))
    .map(({ content }) => (typeof content === "string" ? content : listOf(content).map(textIn).join("")));
}

function sentText({ runs }: Wake, history: unknown[]): string | undefined {
  return promptsIn(history).find((text) => text.includes(`[${runs[0]}]`));
}

/** The wake that the host is going on from. The gateway may have died before any hook saw its turn, or after the last. */
function interrupted(wakes: Wake[], history: unknown[]): Wake | undefined {
  const last = promptsIn(history).at(-1);
  return wakes.find(({ state }) => state === "started") ?? wakes.find(({ runs }) => last?.includes(`[${runs[0]}]`));
}
