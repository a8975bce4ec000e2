import { commandFor } from "../advice.ts";
import { Fault } from "../errors.ts";
import { asShown } from "../hub/calls/approvals.ts";
import { isIncident, type StoredItem, shownItem, whyNotOpen } from "../hub/calls/inbox.ts";
import type { Hub } from "../hub/hub.ts";
import { parseNumber } from "../json.ts";
import { type JsonObject, membersOf } from "../json-values.ts";
import { LIMITS } from "../limits.ts";
import { plural } from "../plural.ts";
import { choicesOf, type Field, FORMATS, fieldsOf } from "../protocol/forms.ts";
import { DECISIONS_OF, type InboxItem } from "../protocol/inbox-item.ts";
import type { ElicitResult } from "../protocol/input-request.ts";
import { cleanText } from "../repair/untrusted.ts";
import { nextTurn } from "../slices.ts";
import { didYouMean } from "../suggest.ts";
import { keyLinksFor } from "./adding/keys.ts";
import type { Command } from "./command.ts";
import { firstLine } from "./format.ts";

/** Characters of an item's line in a list. */
const LINE_CHARS = 100;

export function ageOf(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return "just now";
  return `${minutes < 120 ? plural(minutes, "minute") : plural(Math.floor(minutes / 60), "hour")} ago`;
}

/** What an item is about, on one line. */
export function headlineOf({ kind, server, subject, caller, sender }: InboxItem): string {
  const call = `${subject} of ${server}`;
  const lines = {
    approval: `${caller} wants to run ${call}`,
    host: `${server} wants to reach ${subject}`,
    proposal: caller ? `${caller} proposes the server ${server}` : `You asked to add ${server}`,
    question: `The server ${server} has a question about ${subject}, called by ${caller}`,
    rerun: `The call to ${call}, made by ${caller}, did not finish`,
    watch: `${caller} wants to watch ${call}`,
    "watch-end": `The watch on ${call}, for ${caller}`,
    "tool-change": `The tools of ${server} have changed`,
    "sign-in": `The sign-in to ${server}${sender ? ` of ${sender}` : ""}`,
    outage: `The server ${server}`,
  };
  const line = cleanText(lines[kind]).replace(/\s+/g, " ");
  // A server's name stays as it is written.
  return kind === "host" ? line : line.replace(/^./, (letter) => letter.toUpperCase());
}

function fieldLine({ name, schema, required }: Field): string {
  const choices = choicesOf(schema.type === "array" ? schema.items : schema).map(({ value }) => value);
  const kind =
    choices.length > 0 ? choices.join(" | ") : (FORMATS.get(schema.format)?.example ?? schema.type ?? "text");
  const notes = [
    !required && "optional",
    schema.default !== undefined && `default ${JSON.stringify(schema.default)}`,
    schema.title,
    schema.description,
  ];
  return [`${name}=<${kind}>`, ...notes.filter(Boolean)].join("; ");
}

/** All that a person needs to answer an item. It quotes a server and a model, so it must be shown as plain text. */
export function detailOf({ kind, params, arguments: args }: InboxItem): string {
  const isQuestion = kind === "question";
  const showsArguments =
    args !== undefined &&
    Object.keys(membersOf(args)).length > 0 &&
    (isQuestion || !params.message.startsWith("Allow the tool"));
  const parts = [
    params.message,
    params.mode === "url" && `${params.url}`,
    isQuestion && fieldsOf(params).map(fieldLine).join("\n"),
    showsArguments && `The call's arguments: ${asShown(args)}`,
  ];
  return cleanText(parts.filter(Boolean).join("\n\n"));
}

/** What may follow `answer <id>`. */
export function usageOf({ kind, params }: InboxItem): string {
  if (kind === "approval" || kind === "host") return "once, always or deny";
  if (isIncident({ kind })) return "deny, to take it off the list";
  return kind === "question" && fieldsOf(params).length > 0 ? "key=value…, or deny" : "once or deny";
}

function typedValue(text: string, schema: JsonObject): unknown {
  if (schema.type === "array") return text.split(",").map((each) => typedValue(each.trim(), membersOf(schema.items)));
  const choices = choicesOf(schema);
  const folded = (word: unknown): string => `${word}`.toLowerCase();
  const choice =
    choices.find(({ value }) => `${value}` === text) ??
    choices.find(({ value, label }) => [value, label].map(folded).includes(folded(text)));
  if (choice) return choice.value;
  if (schema.type === "boolean") return { true: true, yes: true, false: false, no: false }[folded(text)] ?? text;
  return schema.type === "integer" || schema.type === "number" ? (parseNumber(text) ?? text) : text;
}

/** The answer that some words stand for. */
export function parseAnswer(item: InboxItem, words: string[]): ElicitResult {
  const word = words.join(" ").toLowerCase();
  const wrong = (why = ""): Fault => new Fault("usage", `${why}Answer ${item.id} with ${usageOf(item)}.`);
  if (word === "deny") return { action: "decline" };
  if (item.kind !== "question") {
    const decisions: Record<string, string> = DECISIONS_OF[item.kind] ?? {};
    if (!Object.hasOwn(decisions, word)) throw wrong();
    return { action: "accept", content: { decision: decisions[word] } };
  }
  if (word === "once") return { action: "accept" };
  const fields = new Map(fieldsOf(item.params).map(({ name, schema }) => [name, schema]));
  const pairs = words.map((each): [string, unknown] => {
    const [, key = "", text] = /^([^=]+)=(.*)$/s.exec(each) ?? [];
    const schema = fields.get(key);
    if (text === undefined) throw wrong(`"${each}" is not key=value. Put a value with spaces in quotes. `);
    if (!schema) throw wrong(`The form has no field "${key}".${didYouMean(key, fields.keys())} `);
    return [key, text === "" ? null : typedValue(text, schema)];
  });
  return { action: "accept", content: Object.fromEntries(pairs) };
}

/** Takes the owner's answer from any face, under the config as it is now. See `Inbox.answer`. */
export async function answerItem(
  hub: Hub,
  id: string,
  answer: ElicitResult,
  place: string,
  seen?: Pick<InboxItem, "warning">,
): Promise<StoredItem> {
  await settle(hub);
  const item = await hub.inbox.answer(id, answer, place, seen);
  if (item.call) hub.calls.adopt(item.call);
  if (item.proposal) hub.proposals.adopt(item);
  return item;
}

/** Lets what may no longer run leave the inbox. */
async function settle({ config, calls }: Hub): Promise<void> {
  await config.reload();
  calls.review();
  await nextTurn();
}

export const listInbox: Command = async ({ hub, face }) => {
  await settle(hub);
  const data = hub.inbox.waiting.map(shownItem);
  if (data.length === 0) return { data, text: "Nothing waits for you." };
  const brief = ({ kind, params, arguments: args }: InboxItem): string =>
    firstLine(cleanText(kind === "approval" ? JSON.stringify(args ?? {}) : params.message), LINE_CHARS);
  const lines = data.map((item) =>
    [
      `• ${item.id}: ${headlineOf(item)}, ${ageOf(item.askedAt)}`,
      `  ${brief(item)}`,
      item.warning && `  ${item.warning}`,
    ]
      .filter(Boolean)
      .join("\n"),
  );
  const command = commandFor(face, "answer");
  return { data, text: `${lines.join("\n")}\n\n"${command} ID" shows one whole, and how to answer it.` };
};

const RUNNING = "It is still running.";
const ELSEWHERE = "It was made under another config, and goes on in a hub that runs with that one.";

/** The work that follows an answer, if any does. `meanwhile` is what to say if its outcome is not known yet. */
function sequelOf(hub: Hub, item: StoredItem): { goesOn: boolean; runsHere: boolean; meanwhile(): string } | undefined {
  const { id, call, proposal } = item;
  if (proposal) {
    const goesOn = hub.proposals.adopt(item);
    return { goesOn, runsHere: hub.proposals.runsHere(id), meanwhile: () => (goesOn ? RUNNING : ELSEWHERE) };
  }
  if (!call) return undefined;
  const goesOn = hub.calls.adopt(call);
  const meanwhile = (): string => {
    if (!goesOn) return "It goes on when its hub is back.";
    return hub.calls.list.get(call) ? RUNNING : ELSEWHERE;
  };
  return { goesOn, runsHere: hub.calls.list.runsHere(call), meanwhile };
}

const NO_TERMINAL =
  '"answer" needs a terminal, so that an agent\'s shell cannot approve its own call. Answer at one, in chat or in the console.';

export const answer: Command = async ({ hub, caller, face, terminal, fleeting }, [given = "", ...words], options) => {
  if (face === "shell" && !caller.ask) throw new Fault("usage", NO_TERMINAL);
  await settle(hub);
  const id = given.toLowerCase();
  const item = hub.inbox.get(id);
  if (item?.status !== "open") throw new Fault("not-found", whyNotOpen(item));
  if (words.length === 0) {
    const lines = [
      `${headlineOf(item)}, ${ageOf(item.askedAt)}.`,
      item.warning,
      detailOf(item),
      `Answer ${id} with ${usageOf(item)}.`,
    ];
    return { data: shownItem(item), item: id, text: lines.filter(Boolean).join("\n\n") };
  }
  const parsed = parseAnswer(item, words);
  // A chat cannot ask back, so it says which warning it has shown.
  const seen = face === "chat" ? membersOf(options.seen) : item;
  if (item.warning && parsed.action === "accept" && caller.ask) {
    const params = { message: item.warning };
    const { action } =
      (await caller.ask({
        server: item.server,
        method: "elicitation/create",
        params,
        signal: caller.signal as AbortSignal,
      })) ?? {};
    if (action !== "accept") return { data: shownItem(item), text: "Nothing was answered.", failed: true };
  }
  const taken = await answerItem(hub, id, parsed, face === "chat" ? "in chat" : "in a terminal", seen);
  const { answered } = taken;
  const sequel = sequelOf(hub, taken);
  terminal?.progress("Waiting for the outcome");
  // What this command's own hub runs would end with it.
  const waitMs = fleeting && sequel?.runsHere ? Infinity : LIMITS.outcomeWaitMs;
  const ending = sequel?.goesOn ? await hub.inbox.endingOf(id, waitMs, caller.signal) : taken.ending;
  return {
    notes: face === "chat" && ending ? await keyLinksFor(hub, hub.inbox.get(id) ?? taken) : [],
    data: { id, answer: answered?.words, outcome: ending },
    text: `${answered?.words}. ${ending ?? sequel?.meanwhile() ?? ""}`.trim(),
  };
};
