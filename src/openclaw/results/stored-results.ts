import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { makePrivateFolder } from "../../store/secret-file.ts";

const PREFIX = "clawspan-result:";
const PATTERN = `${PREFIX}[0-9a-f]{12}`;
export const HANDLE = new RegExp(`^${PATTERN}$`);

export const handlesIn = (text: string): string[] => text.match(new RegExp(PATTERN, "g")) ?? [];

interface Stored {
  file: string;
  size: number;
  mtimeMs: number;
}

/** Large results, a file each. A file's name comes from the handle and the session, so no other session finds it. */
export class StoredResults {
  readonly #folder: string;
  /** By file, its session. Those from before a restart count as one session's. */
  readonly #sessions = new Map<string, string>();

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
    this.#sessions.set(file, sessionId);
    return handle;
  }

  get(sessionId: string | undefined, handle: string): string {
    const file = this.#fileOf(sessionId, handle);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs < LIMITS.storedResults.ms) return readFileSync(file, "utf8");
    throw new Fault("not-found", "This conversation has no stored result with that handle. It may have expired.");
  }

  move(handle: string, fromSessionId: string, toSessionId: string): void {
    const [from, to] = [this.#fileOf(fromSessionId, handle), this.#fileOf(toSessionId, handle)];
    if (!existsSync(from)) return;
    renameSync(from, to);
    this.#sessions.delete(from);
    this.#sessions.set(to, toSessionId);
  }

  /** Removes what has expired. Then, until there is room for `incoming` bytes, the oldest of the session with the most. */
  sweep(incoming = 0): void {
    const { ms, bytes, files } = LIMITS.storedResults;
    const remove = ({ file }: Stored): void => {
      rmSync(file, { force: true });
      this.#sessions.delete(file);
    };
    const { expired = [], kept = [] } = Object.groupBy(this.#newestFirst(), ({ mtimeMs }) =>
      Date.now() - mtimeMs >= ms ? "expired" : "kept",
    );
    expired.forEach(remove);
    const groups = [...Map.groupBy(kept, ({ file }) => this.#sessions.get(file)).values()];
    const sizeOf = (group: Stored[]): number => group.reduce((sum, { size }) => sum + size, 0);
    for (let [size, count] = [sizeOf(kept) + incoming, kept.length]; count > 0 && (size > bytes || count >= files);) {
      const weigh = size > bytes ? sizeOf : (group: Stored[]): number => group.length;
      const oldest = groups.reduce((most, group) => (weigh(group) > weigh(most) ? group : most)).pop();
      if (!oldest) break;
      remove(oldest);
      [size, count] = [size - oldest.size, count - 1];
    }
  }

  #newestFirst(): Stored[] {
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
