import { LIMITS } from "../limits.ts";
import type { Store } from "./store.ts";

export interface LogLine {
  at: number;
  text: string;
}

export interface HistoryEntry {
  at: number;
  server: string;
  /** The tool, prompt or resource. */
  subject: string;
  caller?: string;
  ms: number;
  /** `ok`, `error` for the server's own, or the kind of our fault. */
  outcome: string;
  /** Only with `recordPayloads`. */
  arguments?: string;
  result?: string;
}

const CALLS = "calls";
/** Between writes. In a flood of calls, most of what is written would be deleted again by the next write. */
const FLUSH_MS = { usual: 1000, flooded: 5000 };

/** The latest calls, and the latest lines of each server's log. Entries are written in batches, off the call path. */
export class Journal {
  readonly #store: Store;
  readonly #pending = new Map<string, object[]>();
  #timer?: NodeJS.Timeout;

  constructor(store: Store) {
    this.#store = store;
  }

  record(call: HistoryEntry): void {
    this.#add(CALLS, call);
  }

  log(server: string, text: string): void {
    this.#add(`log ${server}`, { at: Date.now(), text: text.slice(0, LIMITS.quotedChars) });
  }

  calls(): HistoryEntry[] {
    return this.#read(CALLS);
  }

  lines(server: string): LogLine[] {
    return this.#read(`log ${server}`);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const save = (): void => {
      for (const [kind, entries] of this.#pending) {
        const latest = JSON.stringify(entries.slice(-LIMITS.journalEntries));
        this.#store.query("INSERT INTO journal (kind, body) SELECT ?, value FROM json_each(?)", kind, latest);
        const oldest = `SELECT id FROM journal WHERE kind = ? ORDER BY id DESC LIMIT 1 OFFSET ${LIMITS.journalEntries}`;
        this.#store.query(`DELETE FROM journal WHERE kind = ? AND id <= (${oldest})`, kind, kind);
      }
    };
    if (this.#pending.size > 0) this.#store.writeSoon("journal", save, () => this.#pending.clear());
  }

  #add(kind: string, entry: object): void {
    const entries = this.#pending.get(kind) ?? [];
    if (entries.push(entry) === 1) this.#pending.set(kind, entries);
    else if (entries.length > 2 * LIMITS.journalEntries) entries.splice(0, LIMITS.journalEntries);
    this.#timer ??= setTimeout(() => this.#flushUnlessFlooded(), FLUSH_MS.usual).unref();
  }

  #flushUnlessFlooded(): void {
    if ((this.#pending.get(CALLS)?.length ?? 0) < LIMITS.journalEntries) this.flush();
    else this.#timer = setTimeout(() => this.flush(), FLUSH_MS.flooded - FLUSH_MS.usual).unref();
  }

  /** Oldest first. */
  #read<T>(kind: string): T[] {
    this.flush();
    const rows = this.#store.query<{ body: string }>("SELECT body FROM journal WHERE kind = ? ORDER BY id", kind);
    const unsaved = (this.#pending.get(kind) ?? []) as T[];
    return [...rows.map(({ body }): T => JSON.parse(body)), ...unsaved].slice(-LIMITS.journalEntries);
  }
}
