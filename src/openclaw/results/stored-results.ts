import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { FILE_PREFIX, isFileReference } from "../../protocol/file-reference.ts";
import { toEvict } from "../../store/eviction.ts";
import { makePrivateFolder } from "../../store/secret-file.ts";

const PREFIX = "clawspan-result:";
const PATTERN = `${PREFIX}[0-9a-f]{12}`;
export const HANDLE = new RegExp(`^${PATTERN}$`);

const handleTo = (reference: string): string => PREFIX + digest(reference).slice(0, 12);

export const handlesIn = (text: string): string[] => text.match(new RegExp(PATTERN, "g")) ?? [];

/** Large results, a file each. A file's name comes from the handle and the session, so no other session finds it. */
export class StoredResults {
  readonly #folder: string;
  /** By file, its session. Those from before a restart count as one session's. */
  readonly #sessions = new Map<string, string>();

  constructor(home: string) {
    this.#folder = join(home, "results");
  }

  put(sessionId: string, text: string): string {
    return this.#write(sessionId, PREFIX + randomBytes(6).toString("hex"), text);
  }

  #write(sessionId: string, handle: string, text: string): string {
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

  /** A handle that stands for a saved file. Its digits come from the reference, so no text under a random handle passes for one. */
  putFile(sessionId: string, path: string): string {
    const reference = FILE_PREFIX + path;
    return this.#write(sessionId, handleTo(reference), reference);
  }

  /** What a handle stands for in an argument: its text, or the reference to its file. */
  asArgument(sessionId: string | undefined, handle: string): string {
    const text = this.get(sessionId, handle);
    if (!isFileReference(text) || handle === handleTo(text)) return text;
    throw new Fault(
      "usage",
      `This result begins with ${FILE_PREFIX}, and would be taken for a file. It cannot be passed on.`,
    );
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

  /** Removes what has expired, and makes room for a result of `size` bytes. */
  sweep(size?: number): void {
    const files = existsSync(this.#folder) ? readdirSync(this.#folder).map((name) => join(this.#folder, name)) : [];
    const stored = files.map((file) => {
      const { size, mtimeMs } = statSync(file);
      return { file, size, savedAt: mtimeMs, group: this.#sessions.get(file) };
    });
    for (const { file } of toEvict(stored, size === undefined ? undefined : { size, count: 1 })) {
      rmSync(file, { force: true });
      this.#sessions.delete(file);
    }
  }

  #fileOf(sessionId: string | undefined, handle: string): string {
    return join(this.#folder, digest([sessionId, handle]));
  }
}
