import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, rm, stat } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { dirname, join } from "node:path";
import { codeOf, Fault, messageOf } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";
import { LIMITS } from "../../limits.ts";
import { sizeText } from "../../protocol/file-reference.ts";
import { findLocalFile, type LocalFile } from "../../store/local-file.ts";
import { Refusal } from "../replies.ts";

/** Characters at the end of a name that are kept on disk. At four bytes each, that fits in any file system. */
const NAME_CHARS = 60;

/** A server that is given the path sees this name. */
function nameOnDisk(name: string): string {
  const plain = [...name.replace(/[\p{Cc}\\/:*?"<>|]/gu, "_")].slice(-NAME_CHARS).join("");
  return /^\.*$/.test(plain) ? "file" : plain;
}

/** The files that the console's pages have sent for their calls. Nothing else of this machine is in their reach. */
export class Uploads {
  readonly #hub: Hub;
  readonly #folder: string;
  readonly #files = new Map<string, { file: LocalFile; expiry?: NodeJS.Timeout }>();

  constructor(hub: Hub) {
    this.#hub = hub;
    this.#folder = join(hub.config.paths.home, "uploads");
  }

  /** Writes a request's body to a private file. Resolves to its id. */
  async receive(request: IncomingMessage, name: string): Promise<string> {
    // Node ends a body at its declared length.
    const size = Number(request.headers["content-length"]);
    if (Number.isNaN(size)) throw new Refusal(411, "An upload needs a Content-Length.");
    if (size > LIMITS.fileBytes) throw new Refusal(413, `The file is over the limit of ${sizeText(LIMITS.fileBytes)}.`);
    const id = randomUUID();
    const path = join(this.#folder, id, nameOnDisk(name));
    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await using handle = await open(path, "wx", 0o600);
      await handle.writeFile(request);
      this.#files.set(id, { file: await findLocalFile(path, name) });
    } catch (error) {
      await this.#remove(id);
      throw new Fault("usage", `The file "${name}" could not be stored: ${messageOf(error)}.`);
    }
    this.release(id, true);
    return id;
  }

  /** The file stays from here on, until it is released. */
  take(id: string): LocalFile | undefined {
    const upload = this.#files.get(id);
    clearTimeout(upload?.expiry);
    return upload?.file;
  }

  /** Removes a file: at once, or after a while if somebody may yet want it. */
  release(id: string, mayBeWanted: boolean): void {
    const upload = this.#files.get(id);
    if (!upload) return;
    clearTimeout(upload.expiry);
    upload.expiry = setTimeout(() => this.#remove(id), mayBeWanted ? LIMITS.uploadMs : 0).unref();
  }

  /** Removes what stopped hubs have left, once no held call can be waiting for it. */
  async removeLeftovers(): Promise<void> {
    try {
      for (const id of await readdir(this.#folder)) {
        const { mtimeMs } = await stat(join(this.#folder, id));
        if (mtimeMs < Date.now() - LIMITS.inboxMs) await this.#remove(id);
      }
    } catch (error) {
      if (codeOf(error) !== "ENOENT") this.#warn(error);
    }
  }

  async #remove(id: string): Promise<void> {
    this.#files.delete(id);
    await rm(join(this.#folder, id), { recursive: true, force: true }).catch((error) => this.#warn(error));
  }

  #warn(error: unknown): void {
    this.#hub.log.warn(`A file from the console could not be removed: ${messageOf(error)}.`);
  }
}
