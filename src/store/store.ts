import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Fault, messageOf } from "../errors.ts";
import { makePrivateFolder } from "./secret-file.ts";

/** Step N takes the store from format N to N + 1. A released step never changes. */
const MIGRATIONS = [
  `CREATE TABLE catalogs (
     server TEXT NOT NULL, fingerprint TEXT NOT NULL, body TEXT NOT NULL, saved_at INTEGER NOT NULL,
     PRIMARY KEY (server, fingerprint)
   ) STRICT;
   CREATE TABLE notes (key TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;`,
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
  readonly #home: string;
  readonly #file: string;
  #db?: DatabaseSync;

  constructor(home: string) {
    this.#home = home;
    this.#file = join(home, "clawspan.db");
  }

  catalog(server: string, fingerprint: string): unknown {
    return this.#body("SELECT body FROM catalogs WHERE server = ? AND fingerprint = ?", server, fingerprint);
  }

  saveCatalog(server: string, fingerprint: string, body: unknown): void {
    this.#use((db) => {
      db.prepare("REPLACE INTO catalogs VALUES (?, ?, ?, ?)").run(
        server,
        fingerprint,
        JSON.stringify(body),
        Date.now(),
      );
      db.prepare(
        `DELETE FROM catalogs WHERE server = :server AND fingerprint NOT IN
           (SELECT fingerprint FROM catalogs WHERE server = :server ORDER BY saved_at DESC LIMIT ${CATALOGS_PER_NAME})`,
      ).run({ server });
    });
  }

  /** A small JSON value that a face keeps between runs. */
  note(key: string): unknown {
    return this.#body("SELECT body FROM notes WHERE key = ?", key);
  }

  saveNote(key: string, body: unknown): void {
    this.#use((db) => db.prepare("REPLACE INTO notes VALUES (?, ?)").run(key, JSON.stringify(body)));
  }

  close(): void {
    this.#db?.close();
    this.#db = undefined;
  }

  #body(query: string, ...values: string[]): unknown {
    return this.#use((db) => {
      const row = db.prepare(query).get(...values);
      return row && JSON.parse(`${row.body}`);
    });
  }

  #use<T>(work: (db: DatabaseSync) => T): T {
    try {
      this.#db ??= this.#open();
      return work(this.#db);
    } catch (error) {
      throw new Fault("unreachable", `The store ${this.#file} cannot be used: ${messageOf(error)}.`);
    }
  }

  #open(): DatabaseSync {
    makePrivateFolder(this.#home);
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
