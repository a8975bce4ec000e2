import { type Config, ConfigLoader } from "../config/loader.ts";
import type { ConfigSource } from "../config/reading.ts";
import { isVariableName, type StoredValues } from "../config/variables.ts";
import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { Cipher, KEY_VARIABLE } from "./cipher.ts";
import { Store } from "./store.ts";

interface Row {
  name: string;
  sealed: Uint8Array;
  saved_at: number;
}

const labelOf = (name: string): string => `secret ${name}`;

/** The error does not quote the name, since people give the value in its place. */
export function requireSecretName(name: string): void {
  if (!isVariableName(name) || name.length > LIMITS.secret.nameChars) {
    const rule = `up to ${LIMITS.secret.nameChars} capital letters, digits and _`;
    throw new Fault("usage", `A secret's name has ${rule}, as in SEARCH_KEY.`);
  }
  if (name === KEY_VARIABLE) throw new Fault("usage", `${name} opens the store, so it cannot be kept there.`);
}

/** The values that `secret set` keeps encrypted, for `${NAME}`. */
export class StoredSecrets implements StoredValues {
  readonly store: Store;
  readonly cipher: Cipher;
  /** As they were last read, so that a store which is locked for a moment turns no server off. */
  #known: Row[] = [];

  /** From here on, `loader` fills in these values. */
  constructor(store: Store, loader: ConfigLoader) {
    this.store = store;
    this.cipher = new Cipher(store.home, () => loader.unstored(KEY_VARIABLE));
    loader.fallsBackOn(this);
  }

  has(name: string): boolean {
    return this.#tryRows().some((row) => row.name === name);
  }

  get(name: string): string | undefined {
    const row = this.#tryRows().find((each) => each.name === name);
    if (!row) return undefined;
    const value = this.#open(row);
    if (value !== undefined) return value;
    const remedy = `Restore the key, or run \`clawspan secret set ${name}\``;
    throw new Fault("store", `the stored value of ${name} cannot be read: ${this.cipher.trouble}. ${remedy}`);
  }

  stamp(): string {
    const rows = this.#tryRows().map(({ name, saved_at }) => `${name} ${saved_at}`);
    return rows.length > 0 ? [this.cipher.stamp, ...rows].join() : "";
  }

  /** By name. One that does not open has no `value`. */
  all(): { name: string; value?: string; savedAt: number }[] {
    return this.#rows().map((row) => ({ name: row.name, value: this.#open(row), savedAt: row.saved_at }));
  }

  /** Belongs inside a write of the store. */
  put(name: string, value: string): void {
    requireSecretName(name);
    if (!value.trim()) throw new Fault("usage", "The value is empty. Nothing was stored.");
    if (/[\0\uFFFD]/.test(value)) throw new Fault("usage", "The value is not UTF-8 text. Nothing was stored.");
    if (Buffer.byteLength(value) > LIMITS.secret.bytes)
      throw new Fault("usage", `The value is over ${LIMITS.secret.bytes >> 10} KiB. Nothing was stored.`);
    const sql = `INSERT INTO secrets VALUES (?, ?, ?) ON CONFLICT DO UPDATE
                   SET sealed = excluded.sealed, saved_at = max(excluded.saved_at, saved_at + 1)`;
    this.store.query(sql, name, this.cipher.seal(value, labelOf(name)), Date.now());
  }

  /** Resolves to whether there was one. */
  remove(name: string): Promise<boolean> {
    return this.store.write(() => this.store.query("DELETE FROM secrets WHERE name = ? RETURNING 1", name).length > 0);
  }

  #open({ name, sealed }: Row): string | undefined {
    return this.cipher.open<string>(sealed, labelOf(name));
  }

  /** To read a config makes no store. */
  #rows(): Row[] {
    this.#known = this.store.exists ? this.store.query<Row>("SELECT * FROM secrets ORDER BY name") : [];
    return this.#known;
  }

  #tryRows(): Row[] {
    return this.store.tryRead(() => this.#rows()) ?? this.#known;
  }
}

export interface LoadedConfig {
  config: Config;
  loader: ConfigLoader;
  secrets: StoredSecrets;
}

/** Runs `work` on a config as a hub would read it, stored values included. */
export async function withLoader<T>(loader: ConfigLoader, work: (loaded: LoadedConfig) => T | Promise<T>): Promise<T> {
  const store = new Store(loader.paths.home);
  try {
    if (store.exists) await store.ready();
    const secrets = new StoredSecrets(store, loader);
    return await work({ config: await loader.load(), loader, secrets });
  } finally {
    await store.close();
  }
}

export function withConfig<T>(paths: ConfigSource, work: (loaded: LoadedConfig) => T | Promise<T>): Promise<T> {
  return withLoader(new ConfigLoader(paths), work);
}

export function loadConfig(paths: ConfigSource): Promise<Config> {
  return withConfig(paths, ({ config }) => config);
}
