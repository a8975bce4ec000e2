import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { Fault, messageOf } from "../errors.ts";
import { parseJson } from "../json.ts";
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
];

/** Several configs can share the store and name a server alike. */
const CATALOGS_PER_NAME = 8;

function migrate(db: DatabaseSync): void {
  const format = (): number => Number(db.prepare("PRAGMA user_version").get()?.user_version);
  if (format() === MIGRATIONS.length) return;
  if (format() > MIGRATIONS.length) throw new Error("a newer Clawspan wrote it; upgrade Clawspan");
  db.exec("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
  for (const step of MIGRATIONS.slice(format())) db.exec(step);
  db.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
}

/** The SQLite file that every Clawspan process of one user shares. It opens on first use. */
export class Store {
  readonly home: string;
  readonly #file: string;
  readonly #statements = new Map<string, StatementSync>();
  #db?: DatabaseSync;

  constructor(home: string) {
    this.home = home;
    this.#file = join(home, "clawspan.db");
  }

  /** Runs one statement, and returns its rows. */
  query<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    try {
      this.#db ??= this.#open();
      const statement = this.#statements.get(sql) ?? this.#db.prepare(sql);
      this.#statements.set(sql, statement);
      return statement.all(...values) as Row[];
    } catch (error) {
      throw new Fault("store", `The store ${this.#file} cannot be used: ${messageOf(error)}. Nothing was deleted.`);
    }
  }

  catalog(server: string, fingerprint: string): unknown {
    return this.#body("SELECT body FROM catalogs WHERE server = ? AND fingerprint = ?", server, fingerprint);
  }

  saveCatalog(server: string, fingerprint: string, body: unknown): void {
    this.query("REPLACE INTO catalogs VALUES (?, ?, ?, ?)", server, fingerprint, JSON.stringify(body), Date.now());
    this.query(
      `DELETE FROM catalogs WHERE server = ? AND fingerprint NOT IN
         (SELECT fingerprint FROM catalogs WHERE server = ? ORDER BY saved_at DESC LIMIT ${CATALOGS_PER_NAME})`,
      server,
      server,
    );
  }

  /** A small JSON value that is kept between runs. */
  note(key: string): unknown {
    return this.#body("SELECT body FROM notes WHERE key = ?", key);
  }

  saveNote(key: string, body: unknown): void {
    this.query("REPLACE INTO notes VALUES (?, ?)", key, JSON.stringify(body));
  }

  close(): void {
    this.#statements.clear();
    this.#db?.close();
    this.#db = undefined;
  }

  #body(sql: string, ...values: string[]): unknown {
    const [row] = this.query<{ body: string }>(sql, ...values);
    return row && parseJson(row.body);
  }

  #open(): DatabaseSync {
    makePrivateFolder(this.home);
    // SQLite gives its journal files the mode of the database. Closing a descriptor of a file that is already open
    // would drop this process's locks on it, so only a new file is touched.
    try {
      closeSync(openSync(this.#file, "wx", 0o600));
    } catch {
      // It exists, or SQLite is about to report the same trouble.
    }
    const db = new DatabaseSync(this.#file, { timeout: 2000 });
    try {
      migrate(db);
      return db;
    } catch (error) {
      db.close();
      throw error;
    }
  }
}
