import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, Fault } from "../errors.ts";
import { digest } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { makePrivateFolder } from "../store/secret-file.ts";

const PREFIX = "clawspan-result:";
export const HANDLE = new RegExp(`^${PREFIX}[0-9a-f]{12}$`);

/** Large results, a file each. A file's name comes from the handle and the session, so no other session finds it. */
export class Shelf {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = join(home, "results");
  }

  put(sessionId: string, text: string): string {
    const handle = PREFIX + randomBytes(6).toString("hex");
    const file = this.#fileOf(sessionId, handle);
    makePrivateFolder(this.#folder);
    this.sweep(Buffer.byteLength(text));
    try {
      writeFileSync(file, text, { mode: 0o600 });
    } catch (error) {
      rmSync(file, { force: true });
      throw error;
    }
    return handle;
  }

  get(sessionId: string | undefined, handle: string): string {
    const file = this.#fileOf(sessionId, handle);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs < LIMITS.storedResults.ms) return readFileSync(file, "utf8");
    throw new Fault("not-found", "This conversation has no stored result with that handle. It may have expired.");
  }

  /** Removes what has expired, and then enough to make room for `incoming` bytes. */
  sweep(incoming = 0): void {
    let bytes = incoming;
    this.#newestFirst().forEach(({ file, size, mtimeMs }, newer) => {
      bytes += size;
      if (
        bytes > LIMITS.storedResults.bytes ||
        newer + 1 >= LIMITS.storedResults.files ||
        Date.now() - mtimeMs >= LIMITS.storedResults.ms
      )
        rmSync(file);
    });
  }

  #newestFirst(): { file: string; size: number; mtimeMs: number }[] {
    try {
      const files = readdirSync(this.#folder).map((name) => join(this.#folder, name));
      return files.map((file) => ({ ...statSync(file), file })).sort((a, b) => b.mtimeMs - a.mtimeMs);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return [];
      throw error;
    }
  }

  #fileOf(sessionId: string | undefined, handle: string): string {
    return join(this.#folder, digest([sessionId, handle]));
  }
}
