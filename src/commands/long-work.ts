import { Fault } from "../errors.ts";
import { type CallRecord, isIn, progressOf, summaryOf } from "../hub/calls/record.ts";
import type { WatchRecord } from "../hub/watches/record.ts";
import { LIMITS } from "../limits.ts";
import { subjectOf } from "../protocol/call-request.ts";
import { cleanText } from "../repair/untrusted.ts";
import type { Command, Context } from "./command.ts";
import { firstLine, localTime } from "./format.ts";
import { ageOf } from "./inbox.ts";

// Calls that outlast a turn, and watches.

const LINE_CHARS = 120;

export interface ShownCall {
  id: string;
  server?: string;
  subject?: string;
  state: CallRecord["state"];
  caller: string;
  startedAt: number;
  progress?: CallRecord["progress"];
}

export interface ShownWatch
  extends Pick<WatchRecord, "id" | "state" | "note" | "createdAt" | "expiresAt" | "changedAt"> {
  server: string;
  subject: string;
  caller: string;
  /** Absent if its server tells of changes. */
  everySeconds?: number;
  problem?: string;
}

const plain = (text: string): string => firstLine(cleanText(text), LINE_CHARS);

/** A guest has only their own, and a group only those that began in it. */
function isFor({ caller: { guest, sender }, group }: Context, work: Pick<CallRecord, "maker" | "origin">): boolean {
  if (group !== undefined && !isIn(group, work)) return false;
  return !guest || (sender !== undefined && work.maker.sender === sender);
}

export function shownCall({ id, aim, state, maker, createdAt, progress }: CallRecord): ShownCall {
  const subject = aim && subjectOf(aim.request).name;
  return { id, server: aim?.server, subject, state, caller: maker.label, startedAt: createdAt, progress };
}

export function callLine(call: ShownCall): string {
  const { id, server, subject, state, caller, startedAt } = call;
  const head = `• ${id}: ${plain(`${subject} of ${server}`)} is ${state}. ${plain(`For ${caller}`)}, begun ${ageOf(startedAt)}`;
  return [head, progressOf(call)].filter(Boolean).join("\n  ");
}

export function shownWatch(watch: WatchRecord & { problem?: string }): ShownWatch {
  const { id, state, note, createdAt, expiresAt, changedAt, aim, maker, subscribes, everyMs, problem } = watch;
  const everySeconds = subscribes ? undefined : (everyMs ?? LIMITS.watchEveryMs.usual) / 1000;
  const about = { server: aim.server, subject: subjectOf(aim.request).name, caller: maker.label };
  return { id, ...about, state, note, everySeconds, createdAt, expiresAt, changedAt, problem };
}

export function watchLine({
  id,
  server,
  subject,
  state,
  caller,
  note,
  everySeconds,
  expiresAt,
  changedAt,
  problem,
}: ShownWatch): string {
  const how = everySeconds === undefined ? "by subscription" : `every ${everySeconds} s`;
  const status = { held: "waits for the owner", paused: "paused" }[state as string] ?? how;
  const change = changedAt ? `Last change ${ageOf(changedAt)}` : "No change yet";
  return [
    `• ${id}: ${plain(`${subject} of ${server}`)}, ${status}. ${plain(`For ${caller}`)}`,
    plain(note),
    `${change}. Expires ${localTime(expiresAt).slice(0, 10)}`,
    problem && `Its last look failed: ${plain(problem)}`,
  ]
    .filter(Boolean)
    .join("\n  ");
}

export const calls: Command = async (context, [action = "list", given]) => {
  const { hub, caller } = context;
  const { list } = hub.calls;
  hub.calls.review();
  if (action === "list" && given === undefined) {
    const { records, notes } = await list.select((each) => isFor(context, each));
    const data = records.map(shownCall);
    const text = data.map(callLine).join("\n") || "No call is held, running or uncollected.";
    // A guest is shown no notes.
    return caller.guest ? { data, text: [text, ...notes].join("\n\n") } : { data, notes, text };
  }
  if (action !== "cancel" || given === undefined) throw new Fault("usage", 'Write "calls", or "calls cancel <id>".');
  const id = given.toLowerCase();
  const found = list.get(id);
  if (!found || !isFor(context, found)) throw new Fault("not-found", 'There is no such call. "calls" lists them.');
  if (found.outcome) return { data: shownCall(found), text: `It has ended already. ${summaryOf(found)}`, failed: true };
  await list.cancel(id);
  const ended = await list.ended(id, LIMITS.cancelWaitMs, caller.signal);
  const warning = found.sentAt
    ? " Its server was told to stop, and may have done part of the work."
    : " It did not run.";
  const text = !ended || ended.outcome ? `Cancelled.${warning}` : "It is cancelled as soon as its hub is back.";
  return { data: shownCall(ended ?? { ...found, state: "cancelled" }), text };
};

export const watches: Command = async (context, [action = "list", given]) => {
  const { hub } = context;
  const data = hub.watches.all.filter((each) => isFor(context, each)).map(shownWatch);
  if (action === "list" && given === undefined)
    return { data, text: data.map(watchLine).join("\n") || "Nothing is being watched." };
  if (action !== "stop" || given === undefined) throw new Fault("usage", 'Write "watches", or "watches stop <id>".');
  const found = data.find(({ id }) => id === given.toLowerCase());
  if (!found) throw new Fault("not-found", 'There is no such watch. "watches" lists them.');
  await hub.watches.stop(found.id);
  return { data: { stopped: found.id }, text: `Stopped watching ${plain(`${found.subject} of ${found.server}`)}.` };
};
