import { createCipheriv, createDecipheriv, hash, randomBytes, scryptSync } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../errors.ts";
import { digest } from "../json.ts";
import { exclusively } from "./lock.ts";
import { newSecret, readOrCreate } from "./secret-file.ts";
import type { Store } from "./store.ts";

/** Whose credential, for what. The issuer completes the key, and is only known once there is a credential. */
export interface Slot {
  resource: string;
  identity: string;
}

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** The form of the secret in a key file: 256 random bits. */
const RANDOM = /^[\w-]{43}$/;

/** Stretching takes some 50 ms of each command, and helps only a secret that a person has chosen. */
function keyFrom(secret: string): Buffer {
  return RANDOM.test(secret) ? hash("sha256", secret, "buffer") : scryptSync(secret, "clawspan credentials", 32);
}

/** The encrypted part of the store. A sealed value is nonce, tag and ciphertext, and opens only in its own row. */
export class Vault {
  readonly #store: Store;
  readonly #keyFile: string;
  readonly #passphrase: () => string | undefined;
  #derived?: { from: string; key: Buffer };

  constructor(store: Store, passphrase: () => string | undefined) {
    this.#store = store;
    this.#keyFile = join(store.home, "key");
    this.#passphrase = passphrase;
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
    const { issuer, sealed } = row;
    try {
      if (!this.#passphrase() && !existsSync(this.#keyFile)) throw new Error("There is no key.");
      const decipher = createDecipheriv(CIPHER, this.#key(), sealed.subarray(0, NONCE_BYTES));
      decipher.setAAD(label(slot, issuer)).setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      const plain = Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]);
      return JSON.parse(plain.toString()) as T;
    } catch {
      const cause = `the key in CLAWSPAN_KEY or ${this.#keyFile} is missing or another one, or the store is damaged`;
      throw new Fault("store", `its stored sign-in cannot be read: ${cause}. Restore the key, or sign in again.`);
    }
  }

  write(slot: Slot, issuer: string, value: unknown): void {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key(), nonce).setAAD(label(slot, issuer));
    const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
    const sealed = Buffer.concat([nonce, cipher.getAuthTag(), body]);
    const savedAt = Math.max(Date.now(), (this.stamp(slot) ?? 0) + 1);
    this.#store.query("REPLACE INTO credentials VALUES (?, ?, ?, ?, ?)", ...columns(slot), issuer, sealed, savedAt);
  }

  remove(slot: Slot): void {
    this.#store.query("DELETE FROM credentials WHERE resource = ? AND identity = ?", ...columns(slot));
  }

  /** Runs `work` while no other process changes the slot. */
  exclusively<T>(slot: Slot, work: () => Promise<T>): Promise<T> {
    return exclusively(this.#store.home, digest(slot).slice(0, 32), work);
  }

  #row(slot: Slot): { issuer: string; sealed: Uint8Array; saved_at: number } | undefined {
    const sql = "SELECT * FROM credentials WHERE resource = ? AND identity = ? ORDER BY saved_at DESC LIMIT 1";
    return this.#store.query<{ issuer: string; sealed: Uint8Array; saved_at: number }>(sql, ...columns(slot))[0];
  }

  #key(): Buffer {
    const from = this.#passphrase() || readOrCreate(this.#keyFile, newSecret());
    if (!from) throw new Fault("store", `the key file ${this.#keyFile} is empty. Restore it, or delete it.`);
    if (this.#derived?.from !== from) this.#derived = { from, key: keyFrom(from) };
    return this.#derived.key;
  }
}

/** A URL may hold a secret, so only its digest is stored. */
function columns({ resource, identity }: Slot): [string, string] {
  return [digest(resource), identity];
}

function label(slot: Slot, issuer: string): Buffer {
  return Buffer.from(JSON.stringify([...columns(slot), issuer]));
}
