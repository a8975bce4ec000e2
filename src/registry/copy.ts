import { hash } from "node:crypto";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { whenUnlocked } from "../store/lock.ts";
import { makePrivateFolder } from "../store/secret-file.ts";
import type { Listing } from "./server-json.ts";

/** Part of the file's name. A change to the tables, or to how words become terms, needs the next number. */
const FORMAT = 2;
const PAGE_BYTES = 4096;
/** SQLite's codes for a damaged file, and for one that is no database. */
const DAMAGED = new Set([11, 26]);

// What a search reads is apart from the entries, which are ten times as large.
const TABLES = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA max_page_count = ${LIMITS.registryBytes.copy / PAGE_BYTES};
  CREATE TABLE IF NOT EXISTS summaries (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, title TEXT NOT NULL, description TEXT NOT NULL
  ) STRICT;
  CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5 (text, tokenize = ascii, content = '', contentless_delete = 1);
  CREATE VIRTUAL TABLE IF NOT EXISTS holders USING fts5vocab (terms, instance);
  CREATE TABLE IF NOT EXISTS listings (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
  CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT`;

export type Summary = Pick<Listing, "name" | "title" | "description">;

/** A server that has a term, and how many of its terms come before that. Those of its name come first. */
export type Holder = { id: number; place: number };

/** How far a copy has got. Times are the registry's, but for `syncedAt`. */
export interface Progress {
  /** When it was last brought up to date. Absent until it has held the whole list. */
  syncedAt?: number;
  /** It has every change up to this time. */
  since?: number;
  /** The latest change that it has seen. */
  newest?: number;
  /** A reading of the list that has begun, and not ended. */
  pass?: { startedAt: number; cursor?: string };
}

/** Each registry has a file of its own. */
export function copyFile(home: string, url: string): string {
  return join(home, "registry", `${hash("sha256", url).slice(0, 16)}-${FORMAT}.db`);
}

/** Runs `work` on a copy, which is open only for so long. A damaged one is thrown away. */
export async function withCopy<T>(file: string, work: (copy: RegistryCopy) => Promise<T> | T): Promise<T> {
  const attempt = async (): Promise<T> => {
    makePrivateFolder(dirname(file));
    using db = new DatabaseSync(file);
    await whenUnlocked(() => db.exec(TABLES), LIMITS.storeWaitMs);
    return await work(new RegistryCopy(db));
  };
  return attempt()
    .catch((error) => {
      if (!DAMAGED.has(error?.errcode & 0xff)) throw error;
      for (const ending of ["", "-wal", "-shm"]) rmSync(file + ending, { force: true });
      return attempt();
    })
    .catch((error) => {
      throw error?.errcode ? new Fault("store", `${file} cannot be used: ${messageOf(error)}.`) : error;
    });
}

/** A registry's list on disk: the latest version of each server. */
export class RegistryCopy {
  readonly #db: DatabaseSync;

  constructor(db: DatabaseSync) {
    this.#db = db;
  }

  get progress(): Progress {
    return JSON.parse(`${this.#db.prepare("SELECT body FROM progress").get()?.body ?? "{}"}`);
  }

  get size(): number {
    return Number(this.#db.prepare("SELECT count(*) AS size FROM summaries").get()?.size);
  }

  get(name: string): Listing | undefined {
    const row = this.#db.prepare("SELECT body FROM summaries JOIN listings USING (id) WHERE name = ?").get(name);
    return row && JSON.parse(`${row.body}`);
  }

  holdersOf(term: string): Holder[] {
    return this.#db.prepare("SELECT doc AS id, offset AS place FROM holders WHERE term = ?").all(term) as Holder[];
  }

  /** In the order in which they were first saved. */
  summaries(ids: number[]): Summary[] {
    const sql =
      "SELECT name, title, description FROM summaries WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id";
    return this.#db.prepare(sql).all(JSON.stringify(ids)) as Summary[];
  }

  /** Saves one page together with the progress that it makes. */
  save(changes: { listing: Listing; terms: string[] }[], removed: string[], progress: Progress): void {
    const db = this.#db;
    const find = db.prepare("SELECT id FROM summaries WHERE name = ?");
    const put = db.prepare("REPLACE INTO summaries VALUES (?, ?, ?, ?)");
    const putListing = db.prepare("REPLACE INTO listings VALUES (?, ?)");
    const putTerms = db.prepare("REPLACE INTO terms (rowid, text) VALUES (?, ?)");
    const remove = db.prepare("DELETE FROM summaries WHERE name = ? RETURNING id");
    const removeListing = db.prepare("DELETE FROM listings WHERE id = ?");
    const removeTerms = db.prepare("DELETE FROM terms WHERE rowid = ?");
    // A failure ends the connection's work, and closing it rolls back.
    db.exec("BEGIN IMMEDIATE");
    for (const id of removed.flatMap((name) => remove.get(name)?.id ?? [])) {
      removeListing.run(id);
      removeTerms.run(id);
    }
    const ids = changes.map(({ listing }) => {
      const { name, title, description } = listing;
      const { lastInsertRowid: id } = put.run(find.get(name)?.id ?? null, name, title, description);
      putListing.run(id, JSON.stringify(listing));
      return id;
    });
    // Any other statement in between would have FTS5 write out what it has gathered.
    for (const [at, id] of ids.entries()) putTerms.run(id, `${changes[at]?.terms.join(" ")}`);
    db.prepare("REPLACE INTO progress VALUES (0, ?)").run(JSON.stringify(progress));
    db.exec("COMMIT");
  }
}
