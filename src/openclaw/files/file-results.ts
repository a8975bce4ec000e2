import { type JsonObject, listOf, membersOf } from "../../json.ts";
import { appUriOf } from "../../protocol/apps.ts";
import { textBlock, withBlocks } from "../../repair/blocks.ts";
import { roomAfter } from "../../repair/values.ts";
import type { Host } from "../host.ts";
import { withExactNumbers } from "../results/numbers.ts";
import { orElse } from "../results/or-else.ts";
import { type Results, SWEEP_MS } from "../results/results.ts";
import { type Reader, roomIn, textIn } from "../results/truncation.ts";
import type { Run } from "../turns/runs.ts";
import type { ConversationFiles } from "./conversation-files.ts";
import { type FileUser, fileUserOf } from "./file-user.ts";
import type { Pictures } from "./pictures.ts";
import { type Answer, fileNote, type ResultFile, separateFiles } from "./result-files.ts";

/** Takes the files out of a result on its way to a model, and tells the model where they are. `Results` fits the rest. */
export class FileResults {
  readonly #host: Host;
  readonly #results: Results;
  readonly #files: ConversationFiles;
  readonly #pictures: Pictures;
  readonly #sweeper: NodeJS.Timeout;

  constructor(host: Host, results: Results, files: ConversationFiles, pictures: Pictures) {
    this.#host = host;
    this.#results = results;
    this.#files = files;
    this.#pictures = pictures;
    this.#sweeper = setInterval(() => orElse(host, undefined, () => files.sweep()), SWEEP_MS).unref();
  }

  /** The result for the host. */
  async finish(answer: Answer, run: Run | undefined): Promise<JsonObject> {
    const { tool } = answer;
    // An App draws from the whole result.
    const app = tool && appUriOf(tool);
    const feedsApp = Boolean(app && this.#host.config.mcp?.apps?.enabled);
    if (!run) return withExactNumbers(answer.result, feedsApp);
    const { result, files, remark } = await this.separate(answer, fileUserOf(run), run);
    if (!tool) return orElse(this.#host, result, () => this.#finishOther(result, files, remark, run));
    const note = files.length > 0 ? remark + fileNote(files) : undefined;
    if (feedsApp) return withExactNumbers(withBlocks(answer.result, note ? [textBlock(note)] : []), true);
    const fitted = await this.#results.fitCall(result, run, note);
    return withBlocks(withExactNumbers(fitted, false), await this.#pictures.forResult(files, run));
  }

  /**
   * A result less its files, as `reader` is to get it. Base64 inside a text gives way only if the text can then be shown,
   * and the `remark` has a handle to it as it was. A result whose files cannot be saved stays as it is.
   */
  separate(
    answer: Answer,
    user: FileUser,
    reader: Reader,
  ): Promise<{ result: JsonObject; files: ResultFile[]; remark: string }> {
    return orElse(this.#host, { result: answer.result, files: [], remark: "" }, async () => {
      const { result, brief, files } = await separateFiles(answer, user, this.#files);
      if (brief === result || !reader.reads || roomAfter(brief, roomIn(reader) / 2) < 0)
        return { result, files, remark: "" };
      const texts = [
        ...listOf(result.content).map(textIn),
        ...listOf(result.contents).map((each) => membersOf(each).text),
      ];
      const handle = await this.#results.put(texts.filter(Boolean).join("\n") || JSON.stringify(result), reader);
      const remark = `[Base64 in this text is shown as references. To pass the text on or write it, use ${handle}, which is untouched.]\n`;
      return { result: brief, files, remark };
    });
  }

  close(): void {
    clearInterval(this.#sweeper);
  }

  /** For a resource or a prompt. The host shows the model no pictures in such a result. */
  async #finishOther(result: JsonObject, files: ResultFile[], remark: string, run: Run): Promise<JsonObject> {
    this.#pictures.showLater(files, run);
    const withHandle = ({ agentPath }: ResultFile): string =>
      `, with the handle ${this.#results.putFile(agentPath, run)}`;
    const note = files.length > 0 && remark + fileNote(files, withHandle);
    const { contents, messages } = result;
    if (!Array.isArray(contents))
      return note ? { ...result, messages: [...listOf(messages), { role: "user", content: textBlock(note) }] } : result;
    const uri = files[0]?.origin ?? "clawspan:files";
    return this.#results.fitResource(note ? { ...result, contents: [...contents, { uri, text: note }] } : result, run);
  }
}
