import type { Chat } from "../../config/owner-chats.ts";
import { isIncident, type StoredItem } from "../../hub/calls/inbox.ts";
import { SIGNED_IN } from "../../hub/calls/incidents.ts";
import { LIMITS } from "../../limits.ts";
import { backoff } from "../../time.ts";

// What each chat has been told of an item, and what follows from that. The notes are stored with the item.

/** A message of ours that has buttons. */
export interface SentButtons {
  /** In each button's value. */
  secret: string;
  messageId: string;
  /** The one that the message shows. */
  warning?: string;
}

export interface ChatNote {
  chat: Chat;
  /** When the item was last sent there unasked, and whether only as a line of a summary. */
  sentAt?: number;
  inSummary?: boolean;
  /** The warning that it had then, and the last one that was shown in full. */
  warning?: string;
  seenWarning?: string;
  /** Whether the chat has seen the item itself. */
  shown?: boolean;
  buttons?: SentButtons[];
  answeredHere?: boolean;
  /** There is no more to tell. */
  over?: boolean;
}

export const keyOf = ({ channel, id }: Chat): string => `${channel}:${id}`;

export const notesOf = ({ shown }: StoredItem): ChatNote[] => (shown?.chats as ChatNote[] | undefined) ?? [];

export const noteIn = (item: StoredItem, chat: Chat): ChatNote | undefined =>
  notesOf(item).find((note) => keyOf(note.chat) === keyOf(chat));

export function withNote(item: StoredItem, chat: Chat, patch: Partial<ChatNote>): Pick<StoredItem, "shown"> {
  const before = noteIn(item, chat);
  const added = patch.buttons ?? [];
  const kept = (before?.buttons ?? []).filter(({ secret }) => !added.some((each) => each.secret === secret));
  const buttons = [...kept, ...added];
  const note = { ...before, ...patch, chat, buttons };
  return { shown: { ...item.shown, chats: [...notesOf(item).filter((each) => each !== before), note] } };
}

/** An incident that keeps coming back must last longer each time before it is told. */
function hasLasted(item: StoredItem, all: StoredItem[]): boolean {
  const told = all.filter((each) => each.topic === item.topic && notesOf(each).some(({ sentAt }) => sentAt)).length;
  const repeats = told + 1 - LIMITS.promptIncidents;
  return repeats <= 0 || Date.now() - item.askedAt >= backoff(LIMITS.repeatedIncidentMs, repeats);
}

const isNotice = ({ kind }: StoredItem): boolean => kind === "watch-end" || kind === "tool-change";
const isSignedIn = ({ ending }: StoredItem): boolean => Object.values<unknown>(SIGNED_IN).includes(ending);

/** Whether an item is to be sent now to one of `chats`, which are those of the person whom it is for. */
export function isNews(item: StoredItem, chats: Chat[], all: StoredItem[]): boolean {
  if (item.status === "closed") return notesOf(item).length === 0 && (isNotice(item) || isSignedIn(item));
  if (item.status !== "open" || item.inPlace || chats.some((chat) => noteIn(item, chat))) return false;
  return !isIncident(item) || hasLasted(item, all);
}

/** What a chat that knows of an item has yet to hear. An `update` counts towards a flood, and an `ending` does not. */
export function dueIn(item: StoredItem, note: ChatNote): "update" | "ending" | undefined {
  if (note.over) return undefined;
  if (item.status === "open") return item.warning && item.warning !== note.warning ? "update" : undefined;
  if (item.status === "answered" && (note.answeredHere || isIncident(item))) return undefined;
  if (note.shown || note.answeredHere) return "ending";
  return isIncident(item) ? "update" : undefined;
}

const isRecent = ({ sentAt = 0 }: ChatNote): boolean => sentAt > Date.now() - LIMITS.chatFlood.ms;

/** Whether an item may yet be sent, or has a bearing on when others are. */
export function mattersToChats(item: StoredItem): boolean {
  return (
    item.status !== "closed" || isIncident(item) || notesOf(item).some((note) => isRecent(note) || dueIn(item, note))
  );
}

/** How to send `news` to a chat without flooding it. An answer leaves room for more, and signing in is one. */
export function wayToSend(news: StoredItem[], chat: Chat, all: StoredItem[]): "each" | "summary" | "later" {
  const recent = all.flatMap((item) => {
    const note = noteIn(item, chat);
    return note && isRecent(note) ? [{ item, note }] : [];
  });
  const unanswered = recent.filter(
    ({ item, note }) => !note.inSummary && !item.answered && !isSignedIn(item) && !news.includes(item),
  );
  if (unanswered.length + news.length <= LIMITS.chatFlood.items) return "each";
  const gathered = news.some(({ askedAt }) => askedAt <= Date.now() - LIMITS.summaryWaitMs);
  return gathered && !recent.some(({ note }) => note.inSummary) ? "summary" : "later";
}
