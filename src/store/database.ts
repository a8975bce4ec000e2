import { closeSync, existsSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { removeLeftDrafts } from "../drafts.ts";
import { lock } from "./lock.ts";
import { makePrivateFolder } from "./secret-file.ts";

/** Step N takes the store from format N to N + 1. A released step never changes. */
const MIGRATIONS = [
  `CREATE TABLE catalogs (
     server TEXT NOT NULL, fingerprint TEXT NOT NULL, body TEXT NOT NULL, saved_at INTEGER NOT NULL,
     PRIMARY KEY (server, fingerprint)
   ) STRICT;
   CREATE TABLE notes (key TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
   CREATE TABLE credentials (
     resource TEXT NOT NULL, identity TEXT NOT NULL, issuer TEXT NOT NULL, sealed BLOB NOT NULL,
     saved_at INTEGER NOT NULL, PRIMARY KEY (resource, identity, issuer)
   ) STRICT;
   CREATE TABLE grants (
     server TEXT NOT NULL, tool TEXT NOT NULL, holder TEXT NOT NULL, definition TEXT NOT NULL,
     granted_at INTEGER NOT NULL, PRIMARY KEY (server, tool, holder)
   ) STRICT;
   CREATE TABLE tokens (
     hash TEXT PRIMARY KEY, kind TEXT NOT NULL, id TEXT NOT NULL UNIQUE, body TEXT NOT NULL,
     created_at INTEGER NOT NULL, expires_at INTEGER
   ) STRICT;
   CREATE TABLE journal (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL) STRICT;
   CREATE INDEX journal_by_kind ON journal (kind, id);`,
  `CREATE TABLE calls (
     id TEXT PRIMARY KEY, config TEXT NOT NULL, owner TEXT NOT NULL, state TEXT NOT NULL, topic TEXT NOT NULL,
     key TEXT, wakes INTEGER NOT NULL, expires_at INTEGER NOT NULL, sealed BLOB NOT NULL,
     cancelled INTEGER NOT NULL DEFAULT 0
   ) STRICT;
   CREATE INDEX calls_by_key ON calls (key) WHERE key IS NOT NULL;
   CREATE INDEX calls_open ON calls (config) WHERE (state IN ('running', 'held', 'asking') OR wakes OR key IS NOT NULL);
   CREATE INDEX calls_due ON calls (config) WHERE (state IN ('running', 'held', 'asking') OR wakes);
   CREATE INDEX calls_by_topic ON calls (config, topic) WHERE key IS NOT NULL;
   CREATE INDEX calls_by_expiry ON calls (expires_at);
   CREATE TABLE inbox (
     id TEXT PRIMARY KEY, status TEXT NOT NULL, topic TEXT NOT NULL, version INTEGER NOT NULL,
     expires_at INTEGER NOT NULL, sealed BLOB NOT NULL
   ) STRICT;
   CREATE INDEX inbox_by_status ON inbox (status, topic);
   CREATE INDEX inbox_by_expiry ON inbox (expires_at, version, id);
   CREATE TABLE watches (id TEXT PRIMARY KEY, config TEXT NOT NULL, owner TEXT NOT NULL, sealed BLOB NOT NULL) STRICT;
   CREATE TABLE files (
     id TEXT NOT NULL, conversation TEXT NOT NULL, holder TEXT NOT NULL, attached INTEGER NOT NULL,
     size INTEGER NOT NULL, saved_at INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (id, conversation)
   ) STRICT;
   CREATE INDEX files_by_conversation ON files (conversation);
   CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed BLOB NOT NULL, saved_at INTEGER NOT NULL) STRICT;
   ALTER TABLE grants ADD COLUMN label TEXT;`,
];

/** The endings of SQLite's write-ahead log and its index. */
const LOG_FILES = ["-wal", "-shm"];

const statOf = (file: string) => statSync(file, { bigint: true, throwIfNoEntry: false });

/** Tells the database, and each of its log files, from another file that has taken its name. */
function identities(file: string): string[] {
  const logs = LOG_FILES.map((ending) => statOf(file + ending));
  return [`${statOf(file)?.ino}`, ...logs.map((log) => `${log?.ino} ${log?.birthtimeNs}`)];
}

/** SQLite finds a log by its name alone, and would apply that of a deleted or replaced database to the next one. */
function removeForeignLogs(file: string, lastOpened: string[]): void {
  const [database, ...logs] = identities(file);
  if (database === lastOpened[0]) return;
  for (const [at, ending] of LOG_FILES.entries()) {
    if (logs[at] === lastOpened[at + 1]) rmSync(file + ending, { force: true });
  }
}

/** One connection to the store's file. It never waits for a lock, and throws SQLite's own errors. */
export class Database {
  readonly #file: string;
  readonly #db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #seen: ReturnType<typeof statOf>;
  /** Rows are read by the hundred, so one look at the file serves until the thread next waits. */
  #isChecked = false;

  /** Processes take turns at this, so that only one makes or upgrades the file. */
  static open(file: string): Database {
    const home = dirname(file);
    makePrivateFolder(home);
    removeLeftDrafts(home);
    const unlock = lock(join(home, "store.lock"));
    try {
      const record = join(home, "store.files");
      if (existsSync(record)) removeForeignLogs(file, readFileSync(record, "utf8").split("\n"));
      const database = new Database(file);
      try {
        // It is written in place, which needs no room on a full disk.
        writeFileSync(record, `${identities(file).join("\n")}\n`, {
          mode: 0o600,
          flag: existsSync(record) ? "r+" : "w",
        });
      } catch (error) {
        database.close();
        throw error;
      }
      return database;
    } finally {
      unlock();
    }
  }

  private constructor(file: string) {
    this.#file = file;
    // SQLite gives its journal files the mode of the database. Closing a descriptor of a file that is already open
    // would drop this process's locks on it, so only a new file is touched.
    try {
      closeSync(openSync(file, "wx", 0o600));
    } catch {
      // It exists, or SQLite is about to report the same trouble.
    }
    this.#seen = statOf(file);
    this.#db = new DatabaseSync(file);
    try {
      this.#migrate();
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  get inTransaction(): boolean {
    return this.#db.isTransaction;
  }

  /** False once the file has been deleted or replaced. Throws if it is damaged, or a newer Clawspan has upgraded it. */
  isCurrent(): boolean {
    if (this.#isChecked) return true;
    const now = statOf(this.#file);
    if (now?.ino !== this.#seen?.ino) return false;
    // SQLite would go on answering from its cache after the file was overwritten.
    if (now?.mtimeNs !== this.#seen?.mtimeNs) this.#db.exec("PRAGMA shrink_memory");
    this.#seen = now;
    this.#format();
    this.#isChecked = true;
    process.nextTick(() => {
      this.#isChecked = false;
    });
    return true;
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    const statement = this.#statements.getOrInsertComputed(sql, () => this.#db.prepare(sql));
    return statement.all(...values) as Row[];
  }

  /** Closes a file that has lost its name. If it was only moved, it gets what is still in its log. */
  abandon(): void {
    try {
      this.#db.exec("PRAGMA wal_checkpoint");
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#db.close();
  }

  #format(): number {
    const format = Number(this.all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version);
    if (format > MIGRATIONS.length) throw new Error("a newer Clawspan wrote it; upgrade Clawspan");
    return format;
  }

  #migrate(): void {
    if (this.#format() === MIGRATIONS.length) return;
    this.#db.exec("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    for (const step of MIGRATIONS.slice(this.#format())) this.#db.exec(step);
    this.#db.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
  }
}
