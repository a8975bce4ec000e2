import { randomUUID } from "node:crypto";
import { Fault, messageOf } from "../../errors.ts";
import { parseFileReference } from "../../protocol/file-reference.ts";
import type { LocalFile } from "../../store/local-file.ts";
import type { Host } from "../host.ts";
import type { Run } from "../turns/runs.ts";
import type { ConversationFiles } from "./conversation-files.ts";
import { fileUserOf } from "./file-user.ts";
import { Workspace } from "./workspace.ts";

interface Pending {
  toolCallId?: string;
  path: string;
  placeholder: string;
  source: LocalFile;
}

/**
 * Has the host's `write` copy a file. That tool writes only text, so it writes a placeholder, wherever its own rules let
 * it. Before the model hears of that, the file which holds the placeholder gets the bytes.
 */
export class FileWrites {
  readonly #host: Host;
  readonly #files: ConversationFiles;
  readonly #pending = new WeakMap<Run, Set<Pending>>();

  constructor(host: Host, files: ConversationFiles) {
    this.#host = host;
    this.#files = files;
  }

  /** Resolves to the content for `write`. */
  async begin(reference: string, path: string, run: Run | undefined, toolCallId: string | undefined): Promise<string> {
    // A script could use the file before its bytes are there.
    if (!run?.isEmbedded || run.calls === "in scripts")
      throw new Fault("usage", "In this run, write cannot copy a file.");
    const user = fileUserOf(run);
    const source = await this.#files.find(user, parseFileReference(reference).name);
    const workspace = await Workspace.of(this.#host, user);
    if (await workspace.isSameFile(path, source)) throw new Fault("usage", "That would copy a file onto itself.");
    const placeholder = `Clawspan has yet to copy a file here. ${randomUUID()}`;
    this.#pending.getOrInsert(run, new Set()).add({ toolCallId, path, placeholder, source });
    return placeholder;
  }

  /** For the end of each call to a tool of the host's. Resolves to what the model is to be told in place of its answer. */
  async finish(run: Run, toolCallId: string, hasFailed: boolean): Promise<string[]> {
    const all = this.#pending.get(run) ?? new Set();
    const told: string[] = [];
    // Under Tool Search, the id of the inner call holds that of the outer one.
    for (const pending of all.values().filter((each) => each.toolCallId?.includes(toolCallId))) {
      all.delete(pending);
      if (hasFailed) continue;
      const { path, placeholder, source } = pending;
      const workspace = await Workspace.of(this.#host, fileUserOf(run));
      const failure = await workspace
        .fill(path, placeholder, source)
        .then((isFilled) => !isFilled && "it does not hold what write put there.", messageOf);
      told.push(
        failure
          ? `The copy failed, and ${path} may now hold a placeholder: ${failure}`
          : `Wrote ${source.size} bytes to ${path}.`,
      );
    }
    return told;
  }
}
