import { AsyncLocalStorage } from "node:async_hooks";
import { randomBytes } from "node:crypto";
import { keyLinksFor } from "../../commands/adding/keys.ts";
import type { Output } from "../../commands/command.ts";
import { answerItem } from "../../commands/inbox.ts";
import type { Chat } from "../../config/owner-chats.ts";
import { Fault, messageOf } from "../../errors.ts";
import { type StoredItem, whyNotOpen } from "../../hub/calls/inbox.ts";
import type { Hub } from "../../hub/hub.ts";
import { type JsonObject, membersOf } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { cleanText } from "../../repair/untrusted.ts";
import { nextTurn } from "../../slices.ts";
import { noteSendFailure, sendFailureIn } from "../../store/send-failure.ts";
import { backoff } from "../../time.ts";
import { fenced } from "./fence.ts";
import { buttonsOf, endingOf, itemMessage, listOfLines, pressedText, summaryOf } from "./inbox-messages.ts";
import {
  type ChatNote,
  dueIn,
  isNews,
  keyOf,
  mattersToChats,
  noteIn,
  notesOf,
  wayToSend,
  withNote,
} from "./inbox-notes.ts";
import { hasButtons, type Press } from "./presses.ts";

export interface Message {
  /** Markdown. */
  text: string;
  buttons?: { label: string; value: string }[];
}

/** What the inbox needs of the host's channels. */
export interface Messenger {
  /** The chat command that works on this host, as in "/mcp". */
  readonly slash: string;
  /** The chats of a sender, or else of the owner. A message goes to the first that takes it. */
  chatsOf(sender: string | undefined): Chat[];
  isOwner(chat: Chat): boolean;
  /** Resolves to the id of the message that has the buttons. */
  send(chat: Chat, message: Message): Promise<string | undefined>;
}

const NOT_OURS = "Nothing was done: Clawspan has no record of sending that button.";

/** The inbox as chats see it: it sends what waits and what came of it, and takes presses of its buttons. */
export class InboxChat {
  readonly #hub: Hub;
  readonly #messenger: Messenger;
  /** By chat, its failed sends in a row. */
  readonly #failures = new Map<string, { count: number; retryAt: number }>();
  /** The items that a command or a press is about to tell of. */
  readonly #claims = new Set<(item: StoredItem) => boolean>();
  /** Notes that the store has yet to take. Nothing is sent until it has, or it would be sent again. */
  readonly #unsaved = new Set<() => void>();
  /** Messages that are on their way, and whose buttons can be pressed before their ids are stored. */
  readonly #showing = new Set<Promise<unknown>>();
  readonly #current: () => Promise<StoredItem[]>;
  #stopListening?: () => void;
  #round?: Promise<void>;
  #changed = false;

  constructor(hub: Hub, messenger: Messenger) {
    this.#hub = hub;
    this.#messenger = messenger;
    this.#current = hub.inbox.sieve(mattersToChats);
  }

  get complaints(): string[] {
    const failure = sendFailureIn(this.#hub.store);
    return failure ? [failure] : [];
  }

  /** The hub announces a change at every sweep too, which is when pauses are found to be over. */
  start(): void {
    this.#stopListening?.();
    // A change can come from an agent's turn, in whose context the host would take us for that agent.
    const look = AsyncLocalStorage.bind(() => void this.catchUp());
    this.#stopListening = this.#hub.inbox.changes.listen(look);
    look();
  }

  /** Resolves once a message that is on its way has been noted. */
  async stop(): Promise<void> {
    this.#stopListening?.();
    this.#stopListening = undefined;
    await this.#round;
  }

  /** Sends all that is due. */
  catchUp(): Promise<void> {
    this.#changed = true;
    this.#round ??= (async () => {
      await nextTurn();
      while (this.#changed && this.#stopListening) {
        this.#changed = false;
        await this.#sendDue().catch((error) => this.#hub.log.debug(`The inbox was not sent: ${messageOf(error)}`));
      }
      this.#round = undefined;
    })();
    return this.#round;
  }

  async press(press: Press): Promise<void> {
    const { channel, senderId = "", accountId } = press;
    const chat = { channel, id: senderId, accountId };
    if (!this.#messenger.isOwner(chat)) return;
    await Promise.allSettled(this.#showing);
    const { inbox } = this.#hub;
    const [id = "", secret, index] = press.value.split(".");
    const item = inbox.get(id);
    const sent =
      item &&
      press.isDirect &&
      noteIn(item, chat)?.buttons?.find((each) => each.secret === secret && each.messageId === press.messageId);
    if (!item || !sent) return void (await this.#messenger.send(chat, { text: NOT_OURS }));
    const refusal = await this.#claiming(
      (each) => each.id === id,
      async () => {
        const button = buttonsOf(item)[Number(index)];
        if (item.status !== "open" || !button) throw new Fault("not-found", whyNotOpen(item));
        await answerItem(this.#hub, id, button.answer, `on ${channel}`, sent);
        await this.#note([item], chat, () => ({ answeredHere: true }));
      },
    ).then(() => undefined, messageOf);
    const now = inbox.get(id) ?? item;
    const isStale = now.status === "open" && now.warning !== sent.warning;
    // A closed item no longer has its arguments, so a second press leaves the message as the first one made it.
    if (now.status !== "open" && !(refusal && noteIn(now, chat)?.answeredHere)) {
      const text = pressedText({ ...item, answered: now.answered });
      await press.replace(text).catch((error) => this.#hub.log.debug(`Buttons were left: ${messageOf(error)}`));
    }
    if (!refusal) return;
    await this.#messenger.send(chat, { text: fenced(cleanText(refusal)) });
    if (isStale) await this.#show(now, chat, LIMITS.chatItemChars);
  }

  /** For `add`, and `answer <id>` alone. Resolves to the reply. That cannot have buttons, since we would not learn its id. */
  async show(item: StoredItem, chat: Chat): Promise<string> {
    if (hasButtons(chat.channel) && buttonsOf(item).length > 0) {
      await this.#show(item, chat, LIMITS.chatItemChars);
      return item.kind === "proposal" ? "Nothing is added until you answer." : `That is ${item.id}, as it stands now.`;
    }
    await this.#note([item], chat, () => shownNote(item));
    return itemMessage(item, this.#messenger.slash, LIMITS.chatItemChars).text;
  }

  /** Runs an `answer` that was typed in `chat`. What its reply does not tell is sent there later. */
  answering(id: string, chat: Chat, run: (options: JsonObject) => Promise<Output>): Promise<Output> {
    const item = this.#hub.inbox.get(id);
    if (!item) return run({});
    const seen = { warning: notesOf(item).find((note) => note.seenWarning === item.warning)?.seenWarning };
    return this.#claiming(
      (each) => each.id === id,
      async () => {
        const output = await run({ seen }).catch(async (error) => {
          // Its text is the warning.
          const now = error instanceof Fault && error.kind === "awaiting" && this.#hub.inbox.get(id);
          if (now) await this.#note([now], chat, () => shownNote(now));
          throw error;
        });
        await this.#note([item], chat, () => ({ answeredHere: true, over: !!membersOf(output.data).outcome }));
        return output;
      },
    );
  }

  /** Runs an `auth` that `sender` typed in `chat`. If its reply says that they are signed in, no message does. */
  signingIn(name: string, sender: string | undefined, chat: Chat, run: () => Promise<Output>): Promise<Output> {
    const isTheirs = (item: StoredItem): boolean =>
      item.kind === "sign-in" && item.server === name && (item.sender ?? sender) === sender;
    return this.#claiming(isTheirs, async () => {
      const output = await run();
      if (!membersOf(output.data).signedIn) return output;
      await nextTurn();
      const ended = (await this.#current()).filter((item) => isTheirs(item) && item.status === "closed");
      await this.#note(ended, chat, () => ({ over: true }));
      return output;
    });
  }

  async #claiming<T>(claim: (item: StoredItem) => boolean, work: () => Promise<T>): Promise<T> {
    this.#claims.add(claim);
    try {
      return await work();
    } finally {
      this.#claims.delete(claim);
      this.#hub.inbox.changes.announce();
    }
  }

  async #sendDue(): Promise<void> {
    await this.#saveNotes();
    const all = await this.#current();
    const owners = all.length > 0 ? this.#messenger.chatsOf(undefined) : [];
    const due = all
      .filter((item) => !this.#claims.values().some((claim) => claim(item)))
      .flatMap((item) => {
        const chats = item.sender ? this.#messenger.chatsOf(item.sender) : owners;
        const first = isNews(item, chats, all) && chats.find((chat) => this.#isReady(chat));
        if (first) return [{ item, chat: first, isEnding: false }];
        return notesOf(item).flatMap((note) => {
          const what = dueIn(item, note);
          // Someone who is no longer the owner hears no more.
          const goes = what && this.#isReady(note.chat) && (item.sender || this.#messenger.isOwner(note.chat));
          return goes ? [{ item, chat: note.chat, isEnding: what === "ending" }] : [];
        });
      });
    for (const group of Map.groupBy(due, ({ chat }) => keyOf(chat)).values()) {
      const { chat } = group[0] as (typeof group)[number];
      const itemsIf = (wanted: boolean): StoredItem[] =>
        group.filter(({ isEnding }) => isEnding === wanted).map(({ item }) => item);
      await this.#sendTo(chat, itemsIf(true), itemsIf(false), all).catch((error) => this.#failed(chat, error));
    }
  }

  async #sendTo(chat: Chat, endings: StoredItem[], news: StoredItem[], all: StoredItem[]): Promise<void> {
    // An outcome is never cut from a list, since the owner waits for it.
    const isAwaited = (item: StoredItem): boolean => !!noteIn(item, chat)?.answeredHere;
    for (const item of endings.filter(isAwaited)) {
      await this.#tellEndings([item], chat);
      const links = await keyLinksFor(this.#hub, item);
      if (links.length > 0) await this.#send(chat, { text: links.join("\n\n") });
    }
    const others = endings.filter((item) => !isAwaited(item));
    if (others.length > 0) await this.#tellEndings(others, chat);
    const way = news.length > 0 && wayToSend(news, chat, all);
    const sentAt = Date.now();
    if (way === "summary") {
      await this.#send(chat, { text: summaryOf(news, this.#messenger.slash) });
      await this.#note(news, chat, ({ warning, status }) => {
        return { sentAt, inSummary: true, warning, over: status === "closed" };
      });
    }
    for (const item of way === "each" ? news : []) {
      // Anything may have happened while the last one was sent. The next round has it as it is now.
      const now = this.#hub.inbox.get(item.id);
      if (now?.status !== item.status || now.warning !== item.warning || !this.#stopListening) continue;
      if (item.status === "closed") await this.#tellEndings([item], chat, { sentAt, inSummary: false });
      else await this.#show(item, chat, LIMITS.chatQuestionChars, { sentAt, inSummary: false });
    }
  }

  async #tellEndings(items: StoredItem[], chat: Chat, more?: Partial<ChatNote>): Promise<void> {
    const lines = items.map((item) => endingOf(item, !!noteIn(item, chat)?.answeredHere));
    await this.#send(chat, { text: listOfLines(lines, "\n\n") });
    await this.#note(items, chat, () => ({ ...more, over: true }));
  }

  #show(item: StoredItem, chat: Chat, chars: number, more?: Partial<ChatNote>): Promise<void> {
    const { text, whole } = itemMessage(item, this.#messenger.slash, chars);
    const secret = randomBytes(16).toString("base64url");
    // One press must not allow what the message does not show.
    const buttons = (hasButtons(chat.channel) ? buttonsOf(item) : [])
      .map(({ label }, index) => ({ label, value: `${item.id}.${secret}.${index}` }))
      .slice(whole ? 0 : -1);
    const showing = this.#send(chat, { text, buttons }).then((messageId) => {
      const sent = messageId && buttons.length > 0 ? [{ secret, messageId, warning: item.warning }] : [];
      return this.#note([item], chat, () => ({ ...shownNote(item), ...more, buttons: sent }));
    });
    this.#showing.add(showing);
    return showing.finally(() => this.#showing.delete(showing));
  }

  async #send(chat: Chat, message: Message): Promise<string | undefined> {
    const messageId = await this.#messenger.send(chat, message);
    this.#failures.delete(keyOf(chat));
    if (this.#isOwners(chat)) noteSendFailure(this.#hub.store, undefined);
    return messageId;
  }

  #isOwners(chat: Chat): boolean {
    return this.#messenger.chatsOf(undefined).map(keyOf).includes(keyOf(chat));
  }

  #isReady(chat: Chat): boolean {
    return (this.#failures.get(keyOf(chat))?.retryAt ?? 0) <= Date.now();
  }

  #failed(chat: Chat, error: unknown): void {
    const count = (this.#failures.get(keyOf(chat))?.count ?? 0) + 1;
    this.#failures.set(keyOf(chat), { count, retryAt: Date.now() + backoff(LIMITS.chatRetryMs, count) });
    // The person may have another chat.
    this.#changed = true;
    if (count > 1) return;
    const complaint = `Messages about the inbox do not reach ${keyOf(chat)}, and are tried again: ${messageOf(error)}`;
    this.#hub.log.warn(complaint);
    if (this.#isOwners(chat)) noteSendFailure(this.#hub.store, complaint);
  }

  /** It does not throw: what was sent or answered stays so. */
  async #note(items: StoredItem[], chat: Chat, patchFor: (item: StoredItem) => Partial<ChatNote>): Promise<void> {
    this.#unsaved.add(() => {
      for (const item of items) this.#hub.inbox.change(item.id, (now) => withNote(now, chat, patchFor(item)));
    });
    await this.#saveNotes().catch(() => {});
  }

  async #saveNotes(): Promise<void> {
    for (const work of this.#unsaved) {
      await this.#hub.inbox.write(work);
      this.#unsaved.delete(work);
    }
  }
}

function shownNote({ warning }: StoredItem): Partial<ChatNote> {
  return { shown: true, warning, seenWarning: warning };
}
