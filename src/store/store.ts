import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SQLInputValue } from "node:sqlite";
import { Fault, messageOf } from "../errors.ts";
import { parseJson } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { backoff } from "../time.ts";
import { Database } from "./database.ts";
import { isLocked, whenUnlocked } from "./lock.ts";

/** Several configs can share the store and name a server alike. */
const CATALOGS_PER_NAME = 8;

const LARGE_CHARS = 1_000_000;
const RETRY_MS = { first: 25, longest: 1000 };

export class StoreFault extends Fault {
  /** What is wrong, without the file's path. */
  readonly reason: string;

  constructor(file: string, cause: unknown) {
    const reason = isLocked(cause) ? "another process keeps it locked" : messageOf(cause);
    super("store", `The store ${file} cannot be used: ${reason}. Nothing was deleted.`);
    this.reason = reason.replace(/, \w+ '.*/s, "");
    this.cause = cause;
  }
}

/**
 * The SQLite file that every Clawspan process of one user shares. It opens on first use, and again when the file has
 * been deleted or replaced. Nothing here holds up the thread for a lock. Each `work` is synchronous, and may run again.
 */
export class Store {
  readonly home: string;
  /** Hears of trouble that no caller is told of. */
  warn: (message: string) => void = () => {};
  readonly #file: string;
  /** The writes that have yet to succeed, oldest first. */
  readonly #unsaved = new Map<string, { work: () => void; onSaved?: () => void }>();
  readonly #unsavedNotes = new Map<string, string>();
  #db?: Database;
  #retry?: NodeJS.Timeout;
  #failures = 0;
  #opened = 0;
  #lastWarning?: string;

  static async open(home: string): Promise<Store> {
    const store = new Store(home);
    await store.ready();
    return store;
  }

  constructor(home: string) {
    this.home = home;
    this.#file = join(home, "clawspan.db");
  }

  get exists(): boolean {
    return existsSync(this.#file);
  }

  /** Waits out another process that is opening the store. Any other trouble shows when the store is used. */
  async ready(): Promise<void> {
    await this.read(() => this.query("SELECT 1")).catch(() => {});
  }

  /** Runs one statement, and returns its rows. One that writes belongs inside `write` or `writeSoon`. */
  query<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    try {
      return this.#current().all(sql, ...values);
    } catch (error) {
      throw new StoreFault(this.#file, error);
    }
  }

  /** For a read that must be answered. It waits while the store is locked. */
  read<T>(work: () => T): Promise<T> {
    return whenUnlocked(work, LIMITS.storeWaitMs);
  }

  /** For a read that the caller can do without. Undefined if it fails. */
  tryRead<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      return void this.#complain(error);
    }
  }

  /** For a write that is reported as done. It is one transaction, and follows every earlier `writeSoon`. */
  write<T>(work: () => T): Promise<T> {
    return whenUnlocked(() => {
      this.#saveUnsaved();
      return this.#transaction(work);
    }, LIMITS.storeWaitMs);
  }

  /**
   * For a write that nobody waits for. It is one transaction, made now or as soon as the store takes it, and never
   * throws. Until then, a later write with the same `key` takes its place. Inside another write, it is part of that.
   */
  writeSoon(key: string, work: () => void, onSaved?: () => void): void {
    this.#unsaved.delete(key);
    if (this.#db?.inTransaction) {
      work();
      onSaved?.();
      return;
    }
    this.#unsaved.set(key, { work, onSaved });
    this.#saveOrRetry();
  }

  /** Changes whenever another process has written, or the file has been replaced. */
  version(): string {
    const [row] = this.query<{ data_version: number }>("PRAGMA data_version");
    return `${this.#opened} ${row?.data_version}`;
  }

  catalog(server: string, fingerprint: string): unknown {
    return this.#body("SELECT body FROM catalogs WHERE server = ? AND fingerprint = ?", server, fingerprint);
  }

  /** To write a large catalog takes as long as to make its text, so that waits for a turn of its own. */
  saveCatalog(server: string, fingerprint: string, body: unknown): void {
    const text = JSON.stringify(body);
    const work = (): void => {
      this.query("REPLACE INTO catalogs VALUES (?, ?, ?, ?)", server, fingerprint, text, Date.now());
      this.query(
        `DELETE FROM catalogs WHERE server = ? AND fingerprint NOT IN
           (SELECT fingerprint FROM catalogs WHERE server = ? ORDER BY saved_at DESC LIMIT ${CATALOGS_PER_NAME})`,
        server,
        server,
      );
    };
    const key = `catalog ${server} ${fingerprint}`;
    if (text.length < LARGE_CHARS) this.writeSoon(key, work);
    else {
      this.#unsaved.set(key, { work });
      this.#retrySoon();
    }
  }

  /** A small JSON value that is kept between runs. */
  note(key: string): unknown {
    const unsaved = this.#unsavedNotes.get(key);
    return unsaved ? parseJson(unsaved) : this.#body("SELECT body FROM notes WHERE key = ?", key);
  }

  saveNote(key: string, body: unknown): void {
    const text = JSON.stringify(body);
    this.#unsavedNotes.set(key, text);
    const save = (): void => void this.query("REPLACE INTO notes VALUES (?, ?)", key, text);
    this.writeSoon(`note ${key}`, save, () => this.#unsavedNotes.delete(key));
  }

  /** Gives the unsaved writes a last chance. */
  async close(): Promise<void> {
    await whenUnlocked(() => this.#saveUnsaved(), LIMITS.storeWaitMs).catch((error) => this.#complain(error));
    clearTimeout(this.#retry);
    this.#db?.close();
    this.#db = this.#retry = undefined;
  }

  #body(sql: string, ...values: string[]): unknown {
    const [row] = this.query<{ body: string }>(sql, ...values);
    return row && parseJson(row.body);
  }

  #current(): Database {
    const db = this.#db;
    if (db && (db.inTransaction || db.isCurrent())) return db;
    this.#db = undefined;
    db?.abandon();
    this.#db = Database.open(this.#file);
    this.#opened++;
    return this.#db;
  }

  #transaction<T>(work: () => T): T {
    this.query("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.query("COMMIT");
      return result;
    } finally {
      if (this.#db?.inTransaction) this.query("ROLLBACK");
    }
  }

  /** Throws only if the store is locked. A write that fails for another reason does not hold up the next. */
  #saveUnsaved(): void {
    for (const [key, { work, onSaved }] of this.#unsaved) {
      try {
        this.#transaction(work);
        this.#unsaved.delete(key);
        onSaved?.();
      } catch (error) {
        if (isLocked(error)) throw error;
        this.#complain(error);
      }
    }
  }

  #saveOrRetry(): void {
    try {
      this.#saveUnsaved();
    } catch {
      // Locks pass.
    }
    if (this.#unsaved.size === 0) this.#failures = 0;
    else this.#retrySoon();
  }

  #retrySoon(): void {
    const again = (): void => {
      this.#retry = undefined;
      this.#saveOrRetry();
    };
    this.#retry ??= setTimeout(again, backoff(RETRY_MS, ++this.#failures)).unref();
  }

  #complain(error: unknown): void {
    const message = messageOf(error);
    if (message !== this.#lastWarning) this.warn(message);
    this.#lastWarning = message;
  }
}
