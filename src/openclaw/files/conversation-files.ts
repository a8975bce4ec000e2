import { hash, randomBytes } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { codeOf, Fault, messageOf } from "../../errors.ts";
import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { Recent } from "../../recent.ts";
import { hiddenFolder, type StoredFile, StoredFiles } from "../../store/files.ts";
import { findLocalFile, isInside, type LocalFile } from "../../store/local-file.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../host.ts";
import { nameForFile } from "./file-names.ts";
import { chatOf, type FileUser } from "./file-user.ts";
import { Workspace } from "./workspace.ts";

/** The folder of one saved file, in OpenClaw's media store or in a workspace. */
const SAVED = /\bclawspan[\\/]+([0-9a-f]{24})\b/;
/** Each copy that OpenClaw makes of an attachment has the id of the original in its name. */
const ATTACHMENT_ID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=[^\\/]*$)/;
/** The parts of a workspace that hold every conversation's files. */
const OF_CONVERSATIONS = /^media\/(inbound|clawspan)\//i;

/** The id of a saved file, however the rest of its path is spelled. */
const SAVED_IDS = /(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])/g;

const OWNER = "owner";
const newId = (): string => randomBytes(12).toString("hex");

const attachmentId = (path: string): string => ATTACHMENT_ID.exec(path)?.[0] ?? basename(path).replace(/^input-/, "");

/** What OpenClaw tells of a message that it is about to answer. */
export interface Inbound {
  SessionKey?: string;
  OriginatingChannel?: string;
  OriginatingTo?: string;
  media?: { path?: string; contentType?: string; fileName?: string }[];
}

export interface Content {
  /** The server's name or URI for it, and its word for the type. */
  name: string;
  label?: string;
  size: number;
  /** Its first bytes. */
  head: Buffer;
  bytes: Iterable<Buffer> | AsyncIterable<Buffer>;
}

export interface SavedFile extends StoredFile {
  mimeType: string;
  /** As the agent's tools find it. */
  agentPath: string;
}

/** `place` tells a file from the others of its result. */
export type Save = (content: Content, place: string) => Promise<SavedFile>;

function mayUse(user: FileUser, { conversation, holder }: StoredFile): boolean {
  // A group, and a main session that several chats share, is one conversation of several people.
  return conversation === user.conversation && (!user.guest || holder === user.holder || holder === user.chat);
}

/** Each conversation's attachments, and the files that its tools have returned. */
export class ConversationFiles {
  readonly #host: Host;
  readonly #store: Store;
  readonly #rows: StoredFiles;
  /** By conversation, for whom its files were last put in place. */
  readonly #viewers = new Recent<string>();

  constructor(store: Store, host: Host) {
    this.#host = host;
    this.#store = store;
    this.#rows = new StoredFiles(store);
  }

  async attach({ SessionKey: conversation, OriginatingChannel, OriginatingTo, media = [] }: Inbound): Promise<void> {
    const holder = chatOf({ channel: OriginatingChannel, to: OriginatingTo });
    const files = media.flatMap(({ path, contentType: mimeType, fileName }) =>
      conversation && path && isAbsolute(path)
        ? {
            id: attachmentId(path),
            conversation,
            holder,
            path,
            mimeType,
            size: 0,
            folders: [],
            name: fileName ?? basename(path).replace(/---[\w-]{36}/, ""),
          }
        : [],
    );
    if (files.length === 0) return;
    await this.#rows.add(files).catch((error) => this.#host.warn(`An attachment cannot be noted: ${messageOf(error)}`));
  }

  anyIn({ conversation }: FileUser): boolean {
    return this.#store.tryRead(() => this.#rows.anyIn(conversation)) === true;
  }

  /**
   * Runs `work`, which may save any number of files. If it fails, none of them stays. An outcome that may be told again
   * has a `resultId`, and then gets the files that it got before.
   */
  async saving<T>(user: FileUser, resultId: string | undefined, work: (save: Save) => Promise<T>): Promise<T> {
    const workspace = await Workspace.of(this.#host, user);
    const files: StoredFile[] = [];
    const key = [resultId, user.conversation, user.holder, workspace.isConfined && workspace.folder];
    // An expired file must be gone before another takes its id.
    if (resultId) await this.sweep();
    try {
      const result = await work(async (content, place) => {
        const id = resultId ? digest([...key, place]).slice(0, 24) : newId();
        const earlier = resultId && (await this.#savedAs(id));
        if (earlier) return earlier;
        const file = await this.#save(user, content, files, id);
        if (!workspace.isConfined) return file;
        file.folders.push(join(workspace.folder, "media/clawspan", id));
        file.agentPath = await workspace.receive(file.path, `media/clawspan/${id}/${file.name}`);
        return file;
      });
      await this.#rows.add(files);
      return result;
    } catch (error) {
      for (const folder of files.flatMap(({ folders }) => folders)) await rm(folder, { recursive: true, force: true });
      throw error;
    }
  }

  /** The file that a turn names, if it may have it. */
  async find(user: FileUser, name: string): Promise<LocalFile> {
    const isMedia = name.startsWith("media://");
    const id = SAVED.exec(name)?.[1] ?? attachmentId(isMedia ? percentDecode(name) : name);
    const own = (await this.#store.read(() => this.#rows.withId(id))).find((file) => mayUse(user, file));
    const workspace = user.mayRead && !isMedia ? await Workspace.of(this.#host, user) : undefined;
    const way = await workspace?.wayTo(name);
    // The agent may have changed the copy in its workspace, and a server may be able to open only that one.
    const isOwnCopy = own && way?.includes(id) && (!workspace?.isSandbox || own.folders.length > 0);
    if (workspace && way !== undefined && (isOwnCopy || !(own || OF_CONVERSATIONS.test(way)))) {
      const file = await this.#inWorkspace(user, workspace, way).catch((error) =>
        own ? undefined : Promise.reject(error),
      );
      if (file) return own ? { ...file, name: own.name, mimeType: own.mimeType } : file;
    }
    if (own) {
      const hiddenPath = own.hiddenAs && join(hiddenFolder(own, dirname(own.path)), own.name);
      return { ...(await findLocalFile(own.path, own.name)), mimeType: own.mimeType, hiddenPath };
    }
    const places = `this conversation's attachments and the files that its tools returned in the last ${LIMITS.storedResults.ms / 3_600_000} hours`;
    throw new Fault(
      "usage",
      `"${name}" is refused. You can pass ${user.mayRead ? "files in your workspace, " : ""}${places}.`,
    );
  }

  /**
   * For a turn that begins. It can read all the paths in its conversation, and OpenClaw sends any file that its reply
   * names. So the files that it may not have are moved away, until the turn of someone who may.
   */
  async showOnlyTo(user: FileUser): Promise<void> {
    const viewer = user.guest ? user.holder : OWNER;
    if (this.#viewers.get(user.conversation) === viewer) return;
    for (const file of await this.#store.read(() => this.#rows.savedIn(user.conversation))) {
      for (const folder of file.folders) {
        const [from, to] = mayUse(user, file)
          ? [hiddenFolder(file, folder), folder]
          : [folder, hiddenFolder(file, folder)];
        await rename(from, to).catch((error) => codeOf(error) === "ENOENT" || Promise.reject(error));
      }
    }
    this.#viewers.set(user.conversation, viewer);
  }

  /**
   * For what a guest's turn has just said, before the host acts on it. A guest may know a path from another
   * conversation. Each file that is named and is not theirs is moved away, until its conversation's next turn.
   */
  hideNamed({ holder }: FileUser, said: string): void {
    const ids = new Set(percentDecode(said).toLowerCase().match(SAVED_IDS));
    for (const file of [...ids].flatMap((id) => this.#rows.withId(id))) {
      if (file.holder === holder) continue;
      this.#viewers.delete(file.conversation);
      for (const folder of file.folders.filter(existsSync)) renameSync(folder, hiddenFolder(file, folder));
    }
  }

  sweep(): Promise<void> {
    return this.#rows.sweep();
  }

  async #savedAs(id: string): Promise<SavedFile | undefined> {
    const [file] = (await this.#store.read(() => this.#rows.withId(id))) as SavedFile[];
    const paths = file ? [file.path, join(hiddenFolder(file, dirname(file.path)), file.name)] : [];
    return paths.some(existsSync) ? file : undefined;
  }

  async #inWorkspace(user: FileUser, workspace: Workspace, way: string): Promise<LocalFile> {
    if (!workspace.isSandbox) {
      const file = await findLocalFile(join(workspace.folder, way));
      if (isInside(this.#store.home, file.path)) throw new Fault("usage", `"${way}" is refused: it is Clawspan's own.`);
      return file;
    }
    // A server cannot open a sandbox's file, and a process in there could swap it.
    const bytes = await workspace.read(way);
    const files: StoredFile[] = [];
    const { path } = await this.#save(user, { name: way, size: bytes.length, head: bytes, bytes: [bytes] }, files);
    await this.#rows.add(files);
    return { ...(await findLocalFile(path, basename(way))), digest: hash("sha256", bytes) };
  }

  /** OpenClaw sends any type of file from its store of outbound media, whatever the agent may read. */
  async #save(
    { conversation, holder, guest }: FileUser,
    content: Content,
    files: StoredFile[],
    id = newId(),
  ): Promise<SavedFile> {
    const { name, mimeType } = await nameForFile(content.name, content.label, content.head);
    const folder = join(this.#host.api.runtime.state.resolveStateDir(), "media/outbound/clawspan", id);
    const path = join(folder, name);
    const file = {
      id,
      conversation,
      holder,
      path,
      name,
      mimeType,
      size: content.size,
      folders: [folder],
      hiddenAs: newId(),
      agentPath: path,
    };
    files.push(file);
    if (this.#viewers.get(conversation) !== (guest ? holder : OWNER)) this.#viewers.delete(conversation);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(path, content.bytes, { mode: 0o600 });
    return file;
  }
}
