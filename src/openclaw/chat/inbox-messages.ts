import { inFormFor } from "../../advice.ts";
import { ageOf, detailOf, headlineOf, usageOf } from "../../commands/inbox.ts";
import { isIncident } from "../../hub/calls/inbox.ts";
import type { JsonObject } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { plural } from "../../plural.ts";
import { fieldsOf } from "../../protocol/forms.ts";
import { DECISIONS, DECISIONS_OF, type InboxItem } from "../../protocol/inbox-item.ts";
import type { ElicitResult } from "../../protocol/input-request.ts";
import { cleanText } from "../../repair/untrusted.ts";
import { clip } from "../../repair/values.ts";
import { fenced } from "./fence.ts";
import { areDistinctLabels, markedChoices } from "./form.ts";

// What a chat is told of the inbox. Names and texts come from servers, models and senders, so they are all fenced.

export interface Button {
  label: string;
  answer: ElicitResult;
}

/** Choices of a form that get a button each, lines of a list, and characters of a headline. */
const MOST = { choices: 8, lines: 5, headline: 300 };

const accept = (label: string, content?: JsonObject): Button => ({ label, answer: { action: "accept", content } });
const decline = (label: string): Button => ({ label, answer: { action: "decline" } });
/** An item with a sender goes to that sender, who needs no telling whose it is. */
const headline = (item: InboxItem): string => clip(headlineOf({ ...item, sender: undefined }), MOST.headline);
const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join("\n\n");

/** What quotes a call stays as it is. Our own advice is put in a chat's form. */
const detailInChat = (item: InboxItem): string =>
  item.subject === undefined ? inFormFor("chat", detailOf(item)) : detailOf(item);

/** The last one refuses. */
export function buttonsOf(item: InboxItem): Button[] {
  if (isIncident(item)) return [];
  if (item.kind !== "question") {
    const { deny, ...others } = DECISIONS_OF[item.kind] ?? DECISIONS;
    return [...Object.values(others).map((decision) => accept(decision, { decision })), decline(deny)];
  }
  const refusal = decline("Decline");
  const [field, ...more] = fieldsOf(item.params);
  if (!field) return [accept(item.params.mode === "url" ? "Done" : "Accept"), refusal];
  const choices = more.length > 0 || field.schema.type === "array" ? [] : markedChoices(field);
  const buttons = [...choices.map(({ label, value }) => accept(label, { [field.name]: value })), refusal];
  return choices.length <= MOST.choices && areDistinctLabels(buttons.map(({ label }) => label)) ? buttons : [refusal];
}

/** An item that waits. `slash` is the chat command, as in "/mcp". It is not `whole` if it has more than `chars`. */
export function itemMessage(item: InboxItem, slash: string, chars: number): { text: string; whole: boolean } {
  const detail = detailInChat(item);
  const whole = detail.length <= chars;
  const warning = item.warning && `Warning: ${cleanText(item.warning)}`;
  const quote = fenced(paragraphs(`${headline(item)}, ${ageOf(item.askedAt)}.`, warning, clip(detail, chars)));
  if (isIncident(item)) return { text: quote, whole };
  const command = `\`${slash} answer ${item.id}\``;
  const rest = detail.length <= LIMITS.chatItemChars ? command : `\`clawspan answer ${item.id}\` in a terminal`;
  const lines = [
    item.warning ? "This waits for you, with a warning:" : "This waits for you:",
    quote,
    !whole && `That is only the start of it. ${rest} shows it all.`,
    `To answer, send ${command} followed by ${usageOf(item)}.`,
  ];
  return { text: lines.filter(Boolean).join("\n"), whole };
}

/** What takes the place of a message whose button was pressed. It is plain text. */
export function pressedText(item: InboxItem): string {
  const detail = item.status !== "closed" && clip(detailInChat(item), LIMITS.quotedChars / 2);
  return paragraphs(`${headline(item)} (${item.id}).`, detail, `${item.answered?.words ?? "It no longer waits"}.`);
}

/** What came of an item. `here`: it was answered in the chat that is told. */
export function endingOf(item: InboxItem, here: boolean): string {
  const { id, answered } = item;
  const ending = inFormFor("chat", item.ending ?? "");
  if (isIncident(item)) return `${headline(item)}: ${cleanText(ending)}`;
  const how = answered ? `${here ? "" : `Answered ${answered.place}: `}${answered.words}.` : "It no longer waits.";
  return `${headline(item)} (${id}).\n${how} ${cleanText(ending)}`.trim();
}

export function listOfLines(lines: string[], separator: string): string {
  const rest = lines.length - MOST.lines;
  return fenced([...lines.slice(0, MOST.lines), ...(rest > 0 ? [`And ${rest} more.`] : [])].join(separator));
}

/** One message in the place of many. */
export function summaryOf(items: InboxItem[], slash: string): string {
  const lineOf = (item: InboxItem): string => {
    if (item.status === "closed") return endingOf(item, false);
    const state = { outage: " is down", "sign-in": " must be renewed" }[item.kind as string] ?? "";
    return `${headline(item)}${state}${item.warning ? ", with a warning" : ""}`;
  };
  const lines = [...Map.groupBy(items, lineOf)].map(([line, { length }]) =>
    length > 1 ? `${line} (${length} times)` : line,
  );
  const next = `\`${slash} inbox\` lists what waits for you, and \`${slash} servers\` how the servers are.`;
  return `In short, ${plural(items.length, "more thing")}:\n${listOfLines(lines, "\n")}\n${next}`;
}
