import type { Cipher } from "../../store/cipher.ts";
import type { RowOwner } from "../../store/owner.ts";
import type { Store } from "../../store/store.ts";
import type { WatchRecord } from "./record.ts";

/** The stored watches of one config. Each row has one owner, which looks. Writes need a transaction. */
export class WatchStore {
  readonly #store: Store;
  readonly #cipher: Cipher;
  readonly #owner: RowOwner;

  constructor(store: Store, cipher: Cipher, owner: RowOwner) {
    this.#store = store;
    this.#cipher = cipher;
    this.#owner = owner;
  }

  /** Oldest first. */
  heads(): { id: string; owner: string }[] {
    return this.#store.query("SELECT id, owner FROM watches WHERE config = ? ORDER BY rowid", this.#owner.config);
  }

  /** The other hubs that have rows. */
  others(): string[] {
    const sql = "SELECT DISTINCT owner FROM watches WHERE config = ?";
    const owners = this.#store.query<{ owner: string }>(sql, this.#owner.config).map(({ owner }) => owner);
    return owners.filter((owner) => !this.#owner.is(owner));
  }

  read(id: string): WatchRecord | undefined {
    const sql = "SELECT sealed FROM watches WHERE id = ? AND config = ?";
    const [row] = this.#store.query<{ sealed: Uint8Array }>(sql, id, this.#owner.config);
    return row && this.#cipher.open(row.sealed, `watch ${id}`);
  }

  add(record: WatchRecord): void {
    const values = [record.id, this.#owner.config, this.#owner.claim(), this.#sealed(record)];
    this.#store.query("INSERT INTO watches VALUES (?, ?, ?, ?)", ...values);
  }

  /** One that has been removed meanwhile stays so. */
  update(record: WatchRecord): void {
    this.#store.query("UPDATE watches SET sealed = ? WHERE id = ?", this.#sealed(record), record.id);
  }

  /** Takes all the rows of a hub that has gone. */
  takeOver(owner: string): void {
    const sql = "UPDATE watches SET owner = ? WHERE owner = ?";
    this.#store.query(sql, this.#owner.claim(), owner);
  }

  remove(id: string): void {
    this.#store.query("DELETE FROM watches WHERE id = ?", id);
  }

  #sealed(record: WatchRecord): Uint8Array {
    return this.#cipher.seal(record, `watch ${record.id}`);
  }
}
