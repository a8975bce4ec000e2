import { Fault } from "../../errors.ts";
import { type JsonObject, membersOf } from "../../json-values.ts";
import { FILE_PREFIX, isFileReference } from "../../protocol/file-reference.ts";
import { Recent } from "../../recent.ts";
import { textBlock } from "../../repair/blocks.ts";
import { replaceStrings } from "../../repair/values.ts";
import type { LocalFile } from "../../store/local-file.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../host.ts";
import type { Run } from "../turns/runs.ts";
import { ConversationFiles } from "./conversation-files.ts";
import { type FileUser, fileUserOf } from "./file-user.ts";
import { FileWrites } from "./file-writes.ts";
import { Pictures } from "./pictures.ts";
import { HOW_TO_PASS } from "./result-files.ts";

const PROMPT_LINE =
  `${HOW_TO_PASS}, or ${FILE_PREFIX}<its media:// reference>. Never type out its bytes. ` +
  "It becomes what the parameter takes; if asked which, end the value with ?as=base64, ?as=data-uri, ?as=text or ?as=path.";

/** The end of a call to any tool, as the host tells it. */
export interface ToolAnswer {
  toolCallId: string;
  isError?: boolean;
  result: { content: unknown[] };
}

/** A model passes an attachment's `media://` reference as it was shown it. */
export function withMediaAsFiles<T>(args: T): T {
  return replaceStrings(args, (text) => (/^media:\/\/(in|out)bound\//.test(text) ? FILE_PREFIX + text : text));
}

/** What the hooks of a turn do about files. */
export class TurnFiles {
  readonly stored: ConversationFiles;
  readonly pictures: Pictures;
  readonly #writes: FileWrites;
  /** By session key, the guest whose turn it is. A cron job is no person, and may pass on what another run has saved. */
  readonly #guests = new Recent<FileUser>();

  constructor(store: Store, host: Host) {
    this.stored = new ConversationFiles(store, host);
    this.pictures = new Pictures(host);
    this.#writes = new FileWrites(host, this.stored);
  }

  /** Resolves to the line for the turn's prompt, if it needs one. */
  async begin(run: Run | undefined): Promise<string | undefined> {
    if (!run) return undefined;
    if (run.person.guest && run.person.sender) this.#guests.set(run.sessionKey, fileUserOf(run));
    else this.#guests.delete(run.sessionKey);
    if (!this.stored.anyIn(fileUserOf(run))) return undefined;
    if (!run.parent) await this.stored.showOnlyTo(fileUserOf(run));
    return run.servers.length > 0 ? PROMPT_LINE : undefined;
  }

  /** For each message that goes in a transcript. A model's has its reply, and the arguments of its calls. */
  beforeWrite(message: unknown, sessionKey = ""): void {
    const guest = this.#guests.get(sessionKey);
    const { role, content } = membersOf(message);
    if (guest && role === "assistant") this.stored.hideNamed(guest, JSON.stringify(content).replace(/\\./g, " "));
  }

  finderFor(run: Run): (name: string) => Promise<LocalFile> {
    return (name) => this.stored.find(fileUserOf(run), name);
  }

  /** The arguments for a tool of the host's. It throws if the call must not run. */
  async forHost(toolName: string, params: JsonObject, run: Run | undefined, toolCallId?: string): Promise<JsonObject> {
    if (!Object.values(params).flat().some(isFileReference)) return params;
    const { content, path } = params;
    if (toolName !== "write" || !isFileReference(content))
      throw new Fault("usage", `${FILE_PREFIX} is only for an MCP tool, or the content of write. Give the path alone.`);
    return { ...params, content: await this.#writes.begin(content, `${path}`, run, toolCallId) };
  }

  /** Resolves to the blocks that the model is to get, if they differ. */
  async afterTool(
    { toolCallId, isError = false, result: { content } }: ToolAnswer,
    run: Run,
  ): Promise<unknown[] | undefined> {
    const written = await this.#writes.finish(run, toolCallId, isError);
    if (written.length > 0) return written.map(textBlock);
    const pictures = await this.pictures.forAnswer(
      content.map((block) => `${membersOf(block).text}`),
      run,
    );
    return pictures.length > 0 ? [...content, ...pictures] : undefined;
  }
}
