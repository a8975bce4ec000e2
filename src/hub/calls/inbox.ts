import { randomInt } from "node:crypto";
import { Fault } from "../../errors.ts";
import type { JsonObject } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { checkContent } from "../../protocol/forms.ts";
import { DECISIONS, DECISIONS_OF, type InboxItem } from "../../protocol/inbox-item.ts";
import type { ElicitResult } from "../../protocol/input-request.ts";
import { Recent } from "../../recent.ts";
import { clip } from "../../repair/values.ts";
import { pauseWhenSpent } from "../../slices.ts";
import { StoreChanges } from "../../store/changes.ts";
import type { Cipher } from "../../store/cipher.ts";
import { type Grant, saveGrant } from "../../store/grants.ts";
import type { Store } from "../../store/store.ts";

/** What the hub keeps of a proposal. */
export interface Proposal {
  /** What is to be saved. It goes when the item is closed. */
  plan?: JsonObject;
  /** The hub that is carrying it out. */
  owner?: string;
  /** The conversation that proposed it, until that has been told what came of it. */
  origin?: JsonObject;
  /** What came of it, in words that anyone there may read. */
  summary?: string;
}

/** An item with what only the hub and its faces need. */
export interface StoredItem extends InboxItem {
  /** The id of its call. */
  call?: string;
  /** Whose share of the inbox it uses, or which incident it is. */
  topic: string;
  /** The same for a question that its server asks again after a restart. */
  fingerprint?: string;
  /** What "Allow always" stores. */
  grant?: Grant;
  proposal?: Proposal;
  /** Where nothing has to follow a yes or a no, the ending with which that closes the item. */
  endings?: { yes?: string; no?: string };
  answer?: ElicitResult;
  answeredAt?: number;
  /** A face's own notes on where it has shown the item. */
  shown?: JsonObject;
}

export type ItemDraft = Omit<StoredItem, "askedAt" | "status"> & Partial<Pick<StoredItem, "status">>;

interface Row {
  id: string;
  version: number;
}

interface Waiter {
  id: string;
  resolve(item: StoredItem | undefined): void;
}

/** How long a closed item is kept, so that every place that showed it can say what came of it. */
const CLOSED_MS = 24 * 60 * 60_000;

/** With this, a search by topic can use the index, which begins with the status. */
const ANY_STATUS = "status IN ('open', 'answered', 'closed')";

export const isIncident = ({ kind }: Pick<InboxItem, "kind">): boolean =>
  ["sign-in", "outage", "watch-end", "tool-change"].includes(kind);

/** An item as people may see it. */
export function shownItem({
  call: _call,
  topic: _topic,
  fingerprint: _print,
  grant: _grant,
  proposal: _proposal,
  endings: _endings,
  answer: _answer,
  answeredAt: _answeredAt,
  shown: _shown,
  ...item
}: StoredItem): InboxItem {
  return item;
}

function wordsFor({ kind }: InboxItem, { action, content }: ElicitResult): string {
  if (action !== "accept") return DECISIONS_OF[kind]?.deny ?? (kind === "question" ? "Declined" : "Dismissed");
  return kind === "question" ? "Answered" : `${content?.decision}`;
}

/** Why an item can no longer be answered. */
export function whyNotOpen(item: InboxItem | undefined): string {
  if (!item) return 'There is no such item. It may have expired. "inbox" lists what waits.';
  const { answered, ending } = item;
  return [
    answered ? `It has been answered already, ${answered.place}: ${answered.words}.` : "It no longer waits.",
    ending,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * All that waits for the owner, from every hub that shares the store. Chat, the console and the terminal are views of
 * it. The first answer counts.
 */
export class Inbox {
  readonly changes: StoreChanges;
  readonly #store: Store;
  readonly #cipher: Cipher;
  readonly #read = new Recent<{ version: number; item: StoredItem }>();
  readonly #waiters = new Set<Waiter>();

  constructor(store: Store, cipher: Cipher) {
    this.changes = new StoreChanges(store);
    this.#store = store;
    this.#cipher = cipher;
    this.changes.listen(() => this.#waiters.size > 0 && this.#settle([...this.#waiters]));
  }

  /** Oldest first. */
  get waiting(): StoredItem[] {
    return this.#select("status = 'open' AND expires_at > ?", Date.now()).filter(({ kind }) => kind !== "outage");
  }

  get unclosed(): StoredItem[] {
    return this.#select("status IN ('open', 'answered')");
  }

  /**
   * For a reader of every item at every change, of which thousands may be closed. Returns the way to get those that
   * matter to it. One that does not is not opened again, until it changes.
   */
  sieve(matters: (item: StoredItem) => boolean): () => Promise<StoredItem[]> {
    let passed = new Set<number>();
    return async () => {
      const rows = this.#store.query<Row>("SELECT id, version FROM inbox WHERE expires_at > ?", Date.now());
      passed = passed.intersection(new Set(rows.map(({ version }) => version)));
      const ids: string[] = [];
      for (const row of rows.filter(({ version }) => !passed.has(version))) {
        await pauseWhenSpent();
        const item = this.#open(row);
        if (!item || matters(item)) ids.push(row.id);
        else {
          passed.add(row.version);
          this.#read.delete(row.id);
        }
      }
      // They may have changed during a pause.
      return this.#select("id IN (SELECT value FROM json_each(?))", JSON.stringify(ids));
    };
  }

  /** Those that are not closed. */
  withTopic(topic: string): StoredItem[] {
    return this.#select("status IN ('open', 'answered') AND topic = ?", topic);
  }

  /** With those that were closed lately. */
  latelyWithTopic(topic: string): StoredItem[] {
    return this.#select(`${ANY_STATUS} AND topic = ? AND expires_at > ?`, topic, Date.now());
  }

  /** Whatever their state and age. */
  withTopicStart(start: string): StoredItem[] {
    return this.#select(`${ANY_STATUS} AND topic BETWEEN ? AND ?`, start, `${start}\u{10FFFF}`);
  }

  /** The topics of the items that are not closed. */
  get topics(): Set<string> {
    const rows = this.#store.query<{ topic: string }>(
      "SELECT DISTINCT topic FROM inbox WHERE status IN ('open', 'answered')",
    );
    return new Set(rows.map(({ topic }) => topic));
  }

  get(id: string): StoredItem | undefined {
    return this.#select("id = ?", id)[0];
  }

  /** It needs a transaction. */
  post(draft: ItemDraft): void {
    if (!isIncident(draft)) this.#checkRoom(draft.topic);
    this.#write({ status: "open", ...draft, askedAt: Date.now() });
  }

  /** Changes an item, if it is there. It needs a transaction. */
  change(id: string, change: (item: StoredItem) => Partial<StoredItem> | undefined): void {
    const item = this.get(id);
    const patch = item && change(item);
    if (patch) this.#write({ ...item, ...patch });
  }

  /** It needs a transaction. */
  close(id: string, ending: string): void {
    const words = ({ params }: StoredItem): InboxItem["params"] => ({
      message: clip(params.message.split("\n", 1)[0] ?? "", LIMITS.quotedChars),
    });
    this.change(id, (item) =>
      item.status === "closed"
        ? undefined
        : {
            status: "closed",
            ending,
            params: words(item),
            arguments: undefined,
            answer: item.answer && { action: item.answer.action },
            grant: undefined,
            proposal: item.proposal && { ...item.proposal, plan: undefined },
          },
    );
  }

  /** Runs `work` as one transaction. */
  write<T>(work: () => T): Promise<T> {
    return this.#store.write(work);
  }

  /**
   * Takes the owner's answer, and stores any grant with it. `place` is where they gave it, as in "in the console".
   * With `seen`, it is refused if the item has got a warning that they were not shown.
   */
  answer(id: string, given: ElicitResult, place: string, seen?: Pick<InboxItem, "warning">): Promise<StoredItem> {
    return this.write(() => {
      const item = this.get(id);
      if (item?.status !== "open" || this.hasExpired(item)) throw new Fault("not-found", whyNotOpen(item));
      const accepts = given.action === "accept";
      if (accepts && isIncident(item)) throw new Fault("usage", 'This ends by itself. "deny" takes it off the list.');
      const { content, problem } = checkContent(item.params, given.content);
      if (accepts && problem) throw new Fault("usage", problem);
      const answer = accepts && item.params.mode !== "url" ? { ...given, content } : given;
      const words = wordsFor(item, answer);
      const agrees = accepts && words !== DECISIONS_OF[item.kind]?.deny;
      if (agrees && seen && item.warning !== seen.warning)
        throw new Fault("awaiting", `${item.warning} Answer again if you still agree.`);
      if (item.grant && words === DECISIONS.always) saveGrant(this.#store, item.grant);
      const answered: StoredItem = {
        ...item,
        status: "answered",
        answer,
        answered: { words, place },
        answeredAt: Date.now(),
      };
      this.#write(answered);
      const ending = item.endings?.[agrees ? "yes" : "no"];
      if (ending) this.close(id, ending);
      return this.get(id) ?? answered;
    });
  }

  hasExpired(item: InboxItem): boolean {
    return !isIncident(item) && Date.now() > item.askedAt + LIMITS.inboxMs;
  }

  /** Resolves to an item once it is no longer open or has expired, and to nothing if it is gone or `signal` fires. */
  async settled(id: string, signal: AbortSignal): Promise<StoredItem | undefined> {
    const { promise, resolve } = Promise.withResolvers<StoredItem | undefined>();
    const waiter = { id, resolve };
    const giveUp = (): void => resolve(undefined);
    this.#waiters.add(waiter);
    signal.addEventListener("abort", giveUp);
    if (signal.aborted) giveUp();
    else this.#settle([waiter]);
    return promise.finally(() => {
      this.#waiters.delete(waiter);
      signal.removeEventListener("abort", giveUp);
    });
  }

  /** Resolves to what came of an item, or to nothing if that is not known within `ms`. */
  async endingOf(id: string, ms: number, signal?: AbortSignal): Promise<string | undefined> {
    const isOver = (item?: StoredItem): boolean => !item || item.status === "closed";
    return (await this.changes.until(() => this.get(id), isOver, ms, signal))?.ending;
  }

  /** It needs a transaction. */
  removeExpired(): void {
    this.#store.query(
      "DELETE FROM inbox WHERE expires_at < iif(status = 'closed', ?, ?)",
      Date.now(),
      Date.now() - LIMITS.inboxMs,
    );
  }

  /** When something next expires. */
  get nextExpiry(): number {
    const [row] = this.#store.query<{ at: number | null }>("SELECT min(expires_at) AS at FROM inbox");
    return row?.at ?? Infinity;
  }

  hasRoomFor(topic: string): boolean {
    return this.#shareOf(topic).hasRoom;
  }

  #settle(waiters: Waiter[]): void {
    const sql = `SELECT value AS id FROM json_each(?) WHERE NOT EXISTS
                   (SELECT 1 FROM inbox WHERE inbox.id = value AND status = 'open' AND expires_at >= ?)`;
    this.#store.tryRead(() => {
      const rows = this.#store.query<{ id: string }>(sql, JSON.stringify(waiters.map(({ id }) => id)), Date.now());
      const settled = new Set(rows.map(({ id }) => id));
      for (const { id, resolve } of waiters) if (settled.has(id)) resolve(this.get(id));
    });
  }

  #checkRoom(topic: string): void {
    const { own, hasRoom } = this.#shareOf(topic);
    const share = `${own} of this caller's calls wait for the owner already, which is its share.`;
    if (!hasRoom) throw new Fault("limit", own > 0 ? share : "the owner's inbox is full.");
  }

  #shareOf(topic: string): { own: number; hasRoom: boolean } {
    const sql = "SELECT count(*) AS total, total(topic = ?) AS own FROM inbox WHERE status = 'open' AND expires_at > ?";
    const [{ total = 0, own = 0 } = {}] = this.#store.query<{ total: number; own: number }>(sql, topic, Date.now());
    return { own, hasRoom: own < Math.min(LIMITS.waitingQuestionsPerCaller, LIMITS.waitingQuestions - total) };
  }

  #select(condition: string, ...values: (string | number)[]): StoredItem[] {
    return this.#store
      .query<Row>(`SELECT id, version FROM inbox WHERE ${condition} ORDER BY rowid`, ...values)
      .flatMap((row) => this.#open(row) ?? []);
  }

  #open({ id, version }: Row): StoredItem | undefined {
    const known = this.#read.get(id);
    if (known?.version === version) return known.item;
    const [row] = this.#store.query<{ sealed: Uint8Array }>("SELECT sealed FROM inbox WHERE id = ?", id);
    const item = row && this.#cipher.open<StoredItem>(row.sealed, `item ${id}`);
    // One that does not open may do so once its key is back.
    if (item) this.#read.set(id, { version, item });
    return item;
  }

  #write(item: StoredItem): void {
    const { id, status, topic, askedAt } = item;
    const openUntil = isIncident(item) ? Number.MAX_SAFE_INTEGER : askedAt + LIMITS.inboxMs;
    const expiresAt = status === "closed" ? Date.now() + CLOSED_MS : openUntil;
    // A version is never used twice, not even after a transaction that was rolled back.
    const values = [id, status, topic, randomInt(2 ** 47), expiresAt, this.#cipher.seal(item, `item ${id}`)];
    this.#store.query(
      `INSERT INTO inbox VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET status = ?2, version = ?4, expires_at = ?5, sealed = ?6`,
      ...values,
    );
    // What was read of it may hold megabytes of arguments, and never be asked for again.
    this.#read.delete(id);
    this.changes.announce();
  }
}
