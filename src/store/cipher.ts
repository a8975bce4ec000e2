import { createCipheriv, createDecipheriv, createHmac, hash, randomBytes, scryptSync } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { stampOf } from "../config/files.ts";
import { Fault } from "../errors.ts";
import { digest, parseJson } from "../json.ts";
import { newSecret, readOrCreate } from "./secret-file.ts";

export const KEY_VARIABLE = "CLAWSPAN_KEY";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** The form of the secret in a key file: 256 random bits. */
const RANDOM = /^[\w-]{43}$/;

/** Stretching takes some 50 ms of each command, and helps only a secret that a person has chosen. */
function keyFrom(secret: string): Buffer {
  return RANDOM.test(secret) ? hash("sha256", secret, "buffer") : scryptSync(secret, "clawspan credentials", 32);
}

/** Encrypts what the store must not show. A sealed value is nonce, tag and ciphertext, and opens only under its label. */
export class Cipher {
  readonly #keyFile: string;
  readonly #passphrase: () => string | undefined;
  #inFile?: string;
  #derived?: { from: string; key: Buffer };

  constructor(home: string, passphrase: () => string | undefined) {
    this.#keyFile = join(home, "key");
    this.#passphrase = passphrase;
  }

  /** Why a sealed value may not open. */
  get trouble(): string {
    return `the key in ${KEY_VARIABLE} or ${this.#keyFile} is missing or another one, or the store is damaged`;
  }

  /** Changes when the key file does. */
  get stamp(): string {
    return stampOf(this.#keyFile);
  }

  seal(value: unknown, label: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key(), nonce).setAAD(Buffer.from(label));
    const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), body]);
  }

  /** Undefined if it does not open. */
  open<T>(sealed: Uint8Array, label: string): T | undefined {
    if (!this.#inFile && !this.#passphrase() && !existsSync(this.#keyFile)) return undefined;
    try {
      const decipher = createDecipheriv(CIPHER, this.#key(), sealed.subarray(0, NONCE_BYTES));
      decipher.setAAD(Buffer.from(label)).setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      const plain = Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]);
      return parseJson(plain.toString()) as T;
    } catch {
      return undefined;
    }
  }

  /** A digest from which a short value cannot be guessed without the key. */
  digest(value: unknown): string {
    return createHmac("sha256", this.#key()).update(digest(value)).digest("hex");
  }

  #key(): Buffer {
    const from = this.#passphrase() || this.#readKeyFile();
    if (!from) throw new Fault("store", `the key file ${this.#keyFile} is empty. Restore it, or delete it.`);
    if (this.#derived?.from !== from) this.#derived = { from, key: keyFrom(from) };
    return this.#derived.key;
  }

  /** Rows are opened by the hundred, so one reading serves until the thread next waits. */
  #readKeyFile(): string {
    if (this.#inFile === undefined) {
      this.#inFile = readOrCreate(this.#keyFile, newSecret());
      process.nextTick(() => {
        this.#inFile = undefined;
      });
    }
    return this.#inFile;
  }
}
