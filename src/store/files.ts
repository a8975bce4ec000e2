import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { LIMITS } from "../limits.ts";
import { toEvict } from "./eviction.ts";
import type { Store } from "./store.ts";

/** A file that a tool has returned, or that a person has sent. */
export interface StoredFile {
  id: string;
  conversation: string;
  /** Whose it is: a person's, a cron job's, or for an attachment, its chat's. */
  holder: string;
  path: string;
  name: string;
  size: number;
  mimeType?: string;
  /** Those that were made for it, and go when it does. An attachment has none: it is the chat's to delete. */
  folders: string[];
  /** The secret name that those have while someone who may not have it is talking. */
  hiddenAs?: string;
}

export const hiddenFolder = ({ hiddenAs }: StoredFile, folder: string): string => join(dirname(folder), `${hiddenAs}`);

const parsed = ({ body }: { body: string }): StoredFile => JSON.parse(body);

/** Which conversation has which files. */
export class StoredFiles {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Of any conversation. */
  withId(id: string): StoredFile[] {
    const isKept = "(attached OR saved_at > ?)";
    const since = Date.now() - LIMITS.storedResults.ms;
    return this.#store
      .query<{ body: string }>(`SELECT body FROM files WHERE id = ? AND ${isKept}`, id, since)
      .map(parsed);
  }

  savedIn(conversation: string): StoredFile[] {
    const sql = "SELECT body FROM files WHERE conversation = ? AND NOT attached";
    return this.#store.query<{ body: string }>(sql, conversation).map(parsed);
  }

  anyIn(conversation: string): boolean {
    return this.#store.query("SELECT 1 FROM files WHERE conversation = ? LIMIT 1", conversation).length > 0;
  }

  async add(files: StoredFile[]): Promise<void> {
    await this.#store.write(() => {
      for (const file of files) {
        const { id, conversation, holder, folders, size } = file;
        const values = [id, conversation, holder, Number(folders.length === 0), size * folders.length, Date.now()];
        this.#store.query("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", ...values, JSON.stringify(file));
      }
      const latest = `SELECT rowid FROM files WHERE attached ORDER BY rowid DESC LIMIT 1 OFFSET ${LIMITS.attachments}`;
      this.#store.query(`DELETE FROM files WHERE attached AND rowid <= (${latest})`);
    });
    await this.sweep();
  }

  /** Deletes what has expired, and what is over the limits. */
  async sweep(): Promise<void> {
    const rows = this.#store.query<{ id: string; group: string; size: number; savedAt: number }>(
      'SELECT id, conversation AS "group", size, saved_at AS savedAt FROM files WHERE NOT attached',
    );
    const ids = JSON.stringify(toEvict(rows).map(({ id }) => id));
    if (ids === "[]") return;
    const isEvicted = "NOT attached AND id IN (SELECT value FROM json_each(?))";
    const evicted = this.#store.query<{ body: string }>(`SELECT body FROM files WHERE ${isEvicted}`, ids).map(parsed);
    for (const folder of evicted.flatMap((file) => file.folders.flatMap((each) => [each, hiddenFolder(file, each)])))
      await rm(folder, { recursive: true, force: true });
    await this.#store.write(() => this.#store.query(`DELETE FROM files WHERE ${isEvicted}`, ids));
  }
}
