import { LIMITS } from "../../limits.ts";
import { subjectOf } from "../../protocol/call-request.ts";
import type { Cipher } from "../../store/cipher.ts";
import { identityOf } from "../../store/local-file.ts";
import type { RowOwner } from "../../store/owner.ts";
import type { Store } from "../../store/store.ts";
import type { Aim, CallRecord, CallState, Maker } from "./record.ts";

/** What a row tells without being decrypted. */
export interface CallHead {
  id: string;
  owner: string;
  state: CallState;
  /** Whether its conversation has yet to be woken with its outcome. */
  wakes: number;
  /** Whether someone has asked its hub to cancel it. */
  cancelled: number;
}

const ENDED = "state NOT IN ('running', 'held', 'asking')";
/** As the store's partial indexes spell it. */
const DUE = "state IN ('running', 'held', 'asking') OR wakes";
const TASKS_PER_SWEEP = 100;
const ROWS_PER_PAGE = 200;
const HEAD = "id, owner, state, wakes, cancelled";

export const topicOf = (holder: string, server: string): string => `${holder} at ${server}`;

/** The stored calls of one config. Several hubs share them, and each row has one owner. Writes need a transaction. */
export class CallStore {
  readonly owner: RowOwner;
  readonly #store: Store;
  readonly #cipher: Cipher;
  readonly #config: string;
  #tasksEnded = 0;

  constructor(store: Store, cipher: Cipher, owner: RowOwner) {
    this.owner = owner;
    this.#store = store;
    this.#cipher = cipher;
    this.#config = owner.config;
  }

  /** The same for identical calls. A row has one only while such a call can stand for it. */
  keyOf(
    { holder, sender, conversation }: Maker,
    { server, request, files }: Pick<Aim, "server" | "request" | "files">,
  ): string {
    const { method, params } = request;
    const rest = method === "completion/complete" ? params.argument : params.arguments;
    const what = [method, subjectOf(request).name, rest ?? {}, ...(files?.map(identityOf) ?? [])];
    return this.#cipher.digest([holder, sender, conversation, server, ...what]);
  }

  /** Those that a hub has yet to see through, or to wake a conversation for. Oldest first. */
  due(): CallHead[] {
    return this.#store.query(`SELECT ${HEAD} FROM calls WHERE config = ? AND (${DUE}) ORDER BY rowid`, this.#config);
  }

  /** The ids of those that have ended and may be uncollected, newest first. There may be thousands. */
  *uncollected(): Generator<string> {
    const sql = `SELECT id, rowid FROM calls INDEXED BY calls_open
                 WHERE config = ? AND (${DUE} OR key IS NOT NULL) AND ${ENDED} AND rowid < ?
                 ORDER BY rowid DESC LIMIT ${ROWS_PER_PAGE}`;
    for (let before: number | undefined = Number.MAX_SAFE_INTEGER; before !== undefined;) {
      const page: { id: string; rowid: number }[] = this.#store.query(sql, this.#config, before);
      yield* page.map(({ id }) => id);
      before = page.at(-1)?.rowid;
    }
  }

  /** Those with a call that an identical one can stand for. */
  topics(): string[] {
    const sql = "SELECT DISTINCT topic FROM calls WHERE config = ? AND key IS NOT NULL";
    return this.#store.query<{ topic: string }>(sql, this.#config).map(({ topic }) => topic);
  }

  head(id: string): CallHead | undefined {
    return this.#store.query<CallHead>(`SELECT ${HEAD} FROM calls WHERE id = ? AND config = ?`, id, this.#config)[0];
  }

  withKey(key: string): CallHead | undefined {
    const sql = `SELECT ${HEAD} FROM calls INDEXED BY calls_by_key WHERE key = ? AND config = ?`;
    return this.#store.query<CallHead>(sql, key, this.#config)[0];
  }

  read(id: string): CallRecord | undefined {
    const sql = "SELECT sealed FROM calls WHERE id = ? AND config = ?";
    const [row] = this.#store.query<{ sealed: Uint8Array }>(sql, id, this.#config);
    return row && this.#cipher.open(row.sealed, `call ${id}`);
  }

  write(record: CallRecord): void {
    const { id, state, maker, aim, origin, told, notified, collectable, replaceable, updatedAt } = record;
    const key = aim && (replaceable || (collectable && !told)) ? this.keyOf(maker, aim) : null;
    const columns = [id, this.#config, this.owner.claim(), state, topicOf(maker.holder, `${aim?.server}`), key];
    const rest = [
      Number(!!origin && told !== "yes" && !notified),
      updatedAt + (told === "yes" && !record.approved ? LIMITS.taskMs : LIMITS.inboxMs),
      this.#cipher.seal(record, `call ${id}`),
    ];
    this.#store.query(
      `INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 0)
         ON CONFLICT DO UPDATE SET owner = ?3, state = ?4, topic = ?5, key = ?6, wakes = ?7, expires_at = ?8, sealed = ?9`,
      ...columns,
      ...rest,
    );
  }

  askToCancel(id: string): void {
    this.#store.query("UPDATE calls SET cancelled = 1 WHERE id = ?", id);
  }

  /** A task has ended. Now and then, this removes all but the latest ended tasks of each holder at each server. */
  removeOldTasks(): void {
    if (this.#tasksEnded++ % TASKS_PER_SWEEP !== 0) return;
    const ranked = `SELECT id, row_number() OVER (PARTITION BY topic ORDER BY expires_at DESC) AS rank
                    FROM calls WHERE ${ENDED} AND key IS NULL AND NOT wakes`;
    this.#store.query(`DELETE FROM calls WHERE id IN (SELECT id FROM (${ranked}) WHERE rank > ${LIMITS.tasks})`);
  }

  /** Returns the ids of those for which no other hub was quicker. It is one write, since each waits for the disk. */
  takeOver(heads: CallHead[]): Set<string> {
    const sql = `UPDATE calls SET owner = ?
                 WHERE (id, owner) IN (SELECT value ->> 'id', value ->> 'owner' FROM json_each(?)) RETURNING id`;
    return new Set(
      this.#store.query<{ id: string }>(sql, this.owner.claim(), JSON.stringify(heads)).map(({ id }) => id),
    );
  }

  remove(id: string): void {
    this.#store.query("DELETE FROM calls WHERE id = ?", id);
  }

  /** When something next expires. */
  get nextExpiry(): number {
    const [row] = this.#store.query<{ at: number | null }>("SELECT min(expires_at) AS at FROM calls");
    return row?.at ?? Infinity;
  }

  /** Of any config. One that has not ended is its hub's to end, unless no hub has come for it in as long again. */
  removeExpired(): void {
    const now = Date.now();
    this.#store.query(`DELETE FROM calls WHERE expires_at < iif(${ENDED}, ?, ?)`, now, now - LIMITS.inboxMs);
  }
}
