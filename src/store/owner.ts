import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Paths } from "../config/paths.ts";
import { digest } from "../json.ts";
import { lock, tryLock } from "./lock.ts";

/** This hub as the owner of rows in the store. It holds a lock for as long as it lives, so that others can tell. */
export class RowOwner {
  /** Names its config. Only a hub with the same one sees its rows. */
  readonly config: string;
  readonly #home: string;
  readonly #id = randomUUID();
  #unlock?: () => void;

  constructor({ home, config, hostConfig }: Paths) {
    this.config = digest([config, hostConfig]);
    this.#home = home;
  }

  /** The name to put in a row. */
  claim(): string {
    this.#unlock ??= lock(this.#fileOf(this.#id));
    return this.#id;
  }

  is(owner: string): boolean {
    return owner === this.#id;
  }

  hasGone(owner: string): boolean {
    if (this.is(owner)) return false;
    const unlock = tryLock(this.#fileOf(owner));
    if (!unlock) return false;
    unlock();
    rmSync(this.#fileOf(owner), { force: true });
    return true;
  }

  close(): void {
    if (!this.#unlock) return;
    this.#unlock();
    this.#unlock = undefined;
    rmSync(this.#fileOf(this.#id), { force: true });
  }

  #fileOf(owner: string): string {
    return join(this.#home, "locks", `hub-${owner}`);
  }
}
