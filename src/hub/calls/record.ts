import type { Progress } from "@modelcontextprotocol/client";
import { Fault, type FaultCode, messageOf } from "../../errors.ts";
import { type JsonObject, listOf, valueAt } from "../../json-values.ts";
import { isFailure, RpcError } from "../../protocol/messages.ts";
import { textBlock } from "../../repair/blocks.ts";
import { cleanText } from "../../repair/untrusted.ts";
import { clip } from "../../repair/values.ts";
import type { Checkpoint } from "../../sources/pending-calls.ts";
import { type Caller, holderOf } from "../caller.ts";
import type { TokenHolder } from "../session.ts";
import type { FileArgument } from "./file-arguments.ts";
import type { CallResult } from "./routed-call.ts";
import type { Target } from "./target.ts";

/**
 * ```
 * held ──allowed──▶ running ◀──answered──▶ asking
 *  │ denied, expired   │
 *  ▼                   ▼
 * not run         done │ failed │ cancelled │ unknown
 * ```
 */
export type CallState = "running" | "held" | "asking" | "not run" | "done" | "failed" | "cancelled" | "unknown";

export const hasEnded = (state: string): boolean => state !== "running" && state !== "held" && state !== "asking";

/** A result, one of our own faults, or the server's JSON-RPC error. */
export type Outcome =
  | CallResult
  | { fault: { kind: FaultCode; message: string } }
  | { error: { code: number; message: string; data?: unknown } };

/** Who made a call, as much of it as outlasts their request. */
export type Maker = Pick<Caller, "sender" | "agent" | "guest" | "conversation" | "audience"> & {
  token: TokenHolder;
  holder: string;
  label: string;
};

/** What a call is for, with real names and the arguments that its server gets. */
export interface Aim extends Target {
  server: string;
  /** A digest of what the server's entry runs or reaches. */
  place: string;
  /** Those that its arguments refer to. */
  files?: FileArgument[];
}

/** All of a call that is stored. */
export interface CallRecord {
  id: string;
  state: CallState;
  createdAt: number;
  updatedAt: number;
  maker: Maker;
  /** The kind of hub that it began in. */
  hubKind: string;
  origin?: JsonObject;
  aim?: Aim;
  /** It has waited in the inbox or gone to the background, so an identical call stands for it. */
  collectable?: boolean;
  /** A digest of the place and the definition that the owner has allowed, for as long as that is unspent. */
  approved?: string;
  /** Earlier calls had left something in its server. */
  leansOnState?: boolean;
  sentAt?: number;
  /** The latest that its server has said of its work. */
  progress?: Partial<Progress>;
  /** The secret part of the id under which its client knows it as a task. */
  task?: string;
  checkpoint?: Checkpoint;
  /** The ids of its inbox items, oldest first. */
  items: string[];
  /** Those whose answers its server has yet to get. */
  waitsFor: string[];
  /** While the owner decides whether it runs again: how it ended when its server stopped waiting. */
  firstOutcome?: Outcome;
  outcome?: Outcome;
  /** It never ran, and nobody said no. An identical call takes its place, with any unspent approval. */
  replaceable?: boolean;
  /** Its caller has been told, or is being woken. */
  told?: "waking" | "yes";
  /** Its chat has had a notice that it has ended. The outcome still waits to be collected. */
  notified?: boolean;
}

/** Whether its conversation gets the outcome without coming back for it. */
export const isWoken = ({ origin }: Pick<CallRecord, "origin">): boolean => !!origin && !origin.noticeOnly;

export function outcomeOf(error: unknown): Outcome {
  if (error instanceof RpcError) return { error: { code: error.code, message: error.message, data: error.data } };
  return { fault: { kind: error instanceof Fault ? error.kind : "unreachable", message: messageOf(error) } };
}

/** The result, or else it throws the error. */
export function resultOf(outcome: Outcome): CallResult {
  if ("fault" in outcome) throw new Fault(outcome.fault.kind, outcome.fault.message);
  if ("error" in outcome) throw new RpcError(outcome.error.code, outcome.error.message, outcome.error.data);
  return outcome;
}

export function hasFailed(outcome: Outcome): boolean {
  return !("result" in outcome) || isFailure(outcome.result);
}

/** The same outcome, with a remark of ours at its end. */
export function withRemark(outcome: Outcome, remark: string): Outcome {
  if ("fault" in outcome) return { fault: { ...outcome.fault, message: `${outcome.fault.message}\n${remark}` } };
  if ("error" in outcome) return { error: { ...outcome.error, message: `${outcome.error.message}\n${remark}` } };
  const { result, tool } = outcome;
  return tool
    ? { ...outcome, result: { ...result, content: [...listOf(result.content), textBlock(remark)] } }
    : outcome;
}

/** For a caller who gets an outcome long after it came about. */
export function datedOutcome({ id, outcome, sentAt, updatedAt }: CallRecord): Outcome {
  const when = `${sentAt ? "ran" : "ended"} at ${new Date(sentAt ?? updatedAt).toISOString()}`;
  return withRemark(
    outcome as Outcome,
    `Note: this is the outcome of your earlier call (${id}), which ${when}. It was not run again.`,
  );
}

/** Characters of a result that the owner is shown. */
const SUMMARY_CHARS = 600;
const PROGRESS_CHARS = 200;

/** How a call ended, in words for the owner. */
export function summaryOf({ state, outcome }: Pick<CallRecord, "state" | "outcome">): string {
  const { result, fault, error } = { result: undefined, fault: undefined, error: undefined, ...outcome };
  const texts = listOf(result?.content).map((block) => valueAt(block, "text") ?? `[${valueAt(block, "type")}]`);
  const said =
    fault?.message ?? error?.message ?? (texts.join("\n") || JSON.stringify(result?.structuredContent ?? ""));
  const lead = { done: "It ran:", failed: "It failed:", "not run": "It did not run." }[state as string];
  const rest = cleanText(clip(said, SUMMARY_CHARS * 2)).replace(/, and did not run\.$/, ".");
  return clip([lead, rest].filter(Boolean).join(" "), SUMMARY_CHARS);
}

/** As in `12 of 30: copying`. It quotes a server. */
export function progressOf({ progress: { progress, total, message } = {} }: Pick<CallRecord, "progress">): string {
  const count = progress === undefined ? "" : total === undefined ? `${progress}` : `${progress} of ${total}`;
  const words = typeof message === "string" ? cleanText(clip(message, PROGRESS_CHARS)).replace(/\s+/g, " ") : "";
  return [count, words].filter(Boolean).join(": ");
}

/** Whether a call or a watch is that conversation's: made in it, or by a subagent for which it is woken. */
export function isIn(conversation: string, { maker, origin }: Pick<CallRecord, "maker" | "origin">): boolean {
  return maker.conversation === conversation || origin?.conversation === conversation;
}

export function makerOf(caller: Caller): Maker {
  const { session, sender, agent, guest, conversation, audience, label } = caller;
  const holder = holderOf(caller);
  return { token: session.holder, sender, agent, guest, conversation, audience, holder, label: label ?? holder };
}
