import { join } from "node:path";
import { Fault } from "../errors.ts";
import { digest } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Cipher } from "./cipher.ts";
import { isLocked, lock, whenUnlocked } from "./lock.ts";
import type { Store } from "./store.ts";

/** Whose credential, for what. The issuer completes the key, and is only known once there is a credential. */
export interface Slot {
  resource: string;
  identity: string;
}

/** The credentials in the store. */
export class Vault {
  readonly #store: Store;
  readonly #cipher: Cipher;

  constructor(store: Store, cipher: Cipher) {
    this.#store = store;
    this.#cipher = cipher;
  }

  /** Changes whenever the slot is written, by any process. */
  stamp(slot: Slot): number | undefined {
    return this.#row(slot)?.saved_at;
  }

  hasAnyFor(resource: string): boolean {
    return this.#store.query("SELECT 1 FROM credentials WHERE resource = ? LIMIT 1", digest(resource)).length > 0;
  }

  read<T>(slot: Slot): T | undefined {
    const row = this.#row(slot);
    if (!row) return undefined;
    const value = this.#cipher.open<T>(row.sealed, label(slot, row.issuer));
    if (value !== undefined) return value;
    throw new Fault(
      "store",
      `its stored sign-in cannot be read: ${this.#cipher.trouble}. Restore the key, or sign in again.`,
    );
  }

  write(slot: Slot, issuer: string, value: unknown): void {
    const sealed = this.#cipher.seal(value, label(slot, issuer));
    const savedAt = Math.max(Date.now(), (this.stamp(slot) ?? 0) + 1);
    this.#store.query("REPLACE INTO credentials VALUES (?, ?, ?, ?, ?)", ...columns(slot), issuer, sealed, savedAt);
  }

  remove(slot: Slot): void {
    this.#store.query("DELETE FROM credentials WHERE resource = ? AND identity = ?", ...columns(slot));
  }

  /** Runs `work` while no other process changes the slot. */
  async exclusively<T>(slot: Slot, work: () => Promise<T>): Promise<T> {
    const file = join(this.#store.home, "locks", digest(slot).slice(0, 32));
    const unlock = await whenUnlocked(() => lock(file), LIMITS.lockWaitMs).catch((error) => {
      throw isLocked(error) ? new Fault("unreachable", "another process is stuck renewing its token.") : error;
    });
    return work().finally(unlock);
  }

  #row(slot: Slot): { issuer: string; sealed: Uint8Array; saved_at: number } | undefined {
    const sql = "SELECT * FROM credentials WHERE resource = ? AND identity = ? ORDER BY saved_at DESC LIMIT 1";
    return this.#store.query<{ issuer: string; sealed: Uint8Array; saved_at: number }>(sql, ...columns(slot))[0];
  }
}

/** A URL may hold a secret, so only its digest is stored. */
function columns({ resource, identity }: Slot): [string, string] {
  return [digest(resource), identity];
}

function label(slot: Slot, issuer: string): string {
  return JSON.stringify([...columns(slot), issuer]);
}
