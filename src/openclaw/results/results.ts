import { Fault, messageOf } from "../../errors.ts";
import type { CallResult } from "../../hub/calls/routed-call.ts";
import { type JsonObject, listOf, membersOf } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { appUriOf } from "../../protocol/apps.ts";
import { textBlock } from "../../repair/blocks.ts";
import { replaceStrings, roomAfter } from "../../repair/values.ts";
import { nextTurn } from "../../slices.ts";
import type { ConversationFiles } from "../files/conversation-files.ts";
import { type FileUser, fileUserOf } from "../files/file-user.ts";
import type { Pictures } from "../files/pictures.ts";
import { fileNote, type ResultFile, separateFiles } from "../files/result-files.ts";
import type { Host } from "../host.ts";
import { RESULT_TOOL } from "../turns/agent-tools.ts";
import type { Run } from "../turns/runs.ts";
import { jsonIn, page, pick, preview, search } from "./excerpts.ts";
import { withExactNumbers } from "./numbers.ts";
import { HANDLE, handlesIn, StoredResults } from "./stored-results.ts";
import { passesWhole, type Reader, roomIn, textIn } from "./truncation.ts";

/** Characters in a preview. The agent can ask for full pages, and most of a large result is never needed. */
const PREVIEW_CHARS = 6000;
const BASE64 = /(?=[A-Za-z]{0,99}\d)[A-Za-z\d+/]{200,}/g;
const SWEEP_MS = 60 * 60_000;

/** The note on a result's files gets the room that a model of this size has for a result. */
const NOTE_TOKENS = 16_000;

function withBlocks(result: JsonObject, blocks: JsonObject[]): JsonObject {
  return blocks.length > 0 ? { ...result, content: [...listOf(result.content), ...blocks] } : result;
}

const isHandle = (value: unknown): value is string => typeof value === "string" && HANDLE.test(value);

/** The longest excerpt that the host passes on whole. How much it makes of a text depends on the text. */
function within(maxChars: number, excerpt: (maxChars: number) => string, passes: (text: string) => boolean): string {
  const text = excerpt(maxChars);
  return maxChars < 400 || passes(text) ? text : within(Math.floor(maxChars * 0.7), excerpt, passes);
}

/** Keeps whole what the host would cut, and gives the agent a handle to it. */
export class Results {
  readonly #host: Host;
  readonly #stored: StoredResults;
  readonly #files: ConversationFiles;
  readonly #pictures: Pictures;
  readonly #sweeper: NodeJS.Timeout;

  constructor(home: string, host: Host, files: ConversationFiles, pictures: Pictures) {
    this.#host = host;
    this.#stored = new StoredResults(home);
    this.#files = files;
    this.#pictures = pictures;
    const sweep = async (): Promise<void> => {
      this.#stored.sweep();
      await files.sweep();
    };
    this.#sweeper = setInterval(() => this.#orElse(undefined, sweep), SWEEP_MS).unref();
  }

  /** The result for the host. Its binary data becomes files, and a text that the host would cut becomes a handle. */
  async finish(answer: CallResult, run: Run | undefined): Promise<JsonObject> {
    const { tool } = answer;
    // An App draws from the whole result.
    const app = tool && appUriOf(tool);
    const feedsApp = Boolean(app && this.#host.config.mcp?.apps?.enabled);
    if (!run) return withExactNumbers(answer.result, feedsApp);
    const { result, files, remark } = await this.separate(answer, fileUserOf(run), run);
    if (!tool) return this.#orElse(result, () => this.#finishOther(result, files, remark, run));
    const note = files.length > 0 ? [textBlock(remark + fileNote(files))] : [];
    if (feedsApp) return withExactNumbers(withBlocks(answer.result, note), true);
    const fitted = run.reads
      ? this.#orElse(withBlocks(result, note), () => this.#finishCall(result, note, run))
      : withBlocks(result, note);
    return withBlocks(withExactNumbers(await fitted, false), await this.#pictures.forResult(files, run));
  }

  /**
   * A result less its files, as `reader` is to get it. Base64 inside a text gives way only if the text can then be shown,
   * and the `remark` has a handle to it as it was. A result whose files cannot be saved stays as it is.
   */
  separate(
    answer: CallResult,
    user: FileUser,
    reader: Reader,
  ): Promise<{ result: JsonObject; files: ResultFile[]; remark: string }> {
    return this.#orElse({ result: answer.result, files: [], remark: "" }, async () => {
      const { result, brief, files } = await separateFiles(answer, user, this.#files);
      if (brief === result || !reader.reads || roomAfter(brief, roomIn(reader) / 2) < 0)
        return { result, files, remark: "" };
      const texts = [
        ...listOf(result.content).map(textIn),
        ...listOf(result.contents).map((each) => membersOf(each).text),
      ];
      const handle = await this.#put(texts.filter(Boolean).join("\n") || JSON.stringify(result), reader);
      const remark = `[Base64 in this text is shown as references. To pass the text on or write it, use ${handle}, which is untouched.]\n`;
      return { result: brief, files, remark };
    });
  }

  /** For a text that reaches a model in a message: as it is if it fits, and otherwise a handle, or its beginning. */
  async fit(text: string, reader: Reader): Promise<string> {
    const passes = (each: string): boolean => passesWhole(reader, [each]);
    if (passes(text)) return text;
    const cut = `${text.slice(0, roomIn(reader))}\n[Cut here, of ${text.length} characters.]`;
    return reader.reads ? this.#orElse(cut, () => this.#store(text, jsonIn(text), reader, "", passes)) : cut;
  }

  /** Has the handles in a text work in the session that the host has started in the place of theirs. */
  carry(text: string, fromSessionId: string, toSessionId: string): void {
    if (fromSessionId === toSessionId) return;
    void this.#orElse(undefined, async () => {
      for (const handle of handlesIn(text)) this.#stored.move(handle, fromSessionId, toSessionId);
    });
  }

  /** Arguments with the stored text in place of each handle. */
  expand<T>(args: T, sessionId: string | undefined): T {
    let chars = 0;
    return replaceStrings(args, (value) => {
      if (!isHandle(value)) return value;
      const text = this.#stored.asArgument(sessionId, value);
      chars += text.length;
      if (chars <= LIMITS.messageBytes) return text;
      throw new Fault("limit", `The handles in these arguments hold more than ${LIMITS.messageBytes >> 20} MiB.`);
    });
  }

  /** For a tool that is not a facade's. Of the host's own, `write` takes a handle; another would use it as text. */
  expandForHost(toolName: string, params: JsonObject, sessionId: string | undefined): JsonObject {
    if (toolName === RESULT_TOOL || !Object.values(params).some(isHandle)) return params;
    if (toolName === "write" && isHandle(params.content))
      return { ...params, content: this.#stored.asArgument(sessionId, params.content) };
    throw new Fault("usage", "A result's handle can go only to an MCP tool, or to write as its content.");
  }

  /** The answer of the reading tool. */
  read(args: JsonObject, run: Run | undefined): string {
    const text = this.#stored.get(run?.sessionId, `${args.handle}`.trim());
    const offset = Number(args.offset ?? 0);
    const paths = listOf(args.pick).map(String);
    if (args.search && paths.length > 0) throw new Fault("usage", 'Give either "search" or "pick".');
    const ofText = (maxChars: number): string =>
      args.search ? search(text, `${args.search}`, offset, maxChars) : page(text, offset, maxChars);
    const excerpt = paths.length > 0 ? pick(text, paths, offset) : ofText;
    return within(roomIn(run as Run) - 200, excerpt, (each) => passesWhole(run as Run, [each]));
  }

  close(): void {
    clearInterval(this.#sweeper);
  }

  /** Each step on a large result costs about as much as to parse it, so each gets a turn of its own. */
  async #finishCall(result: JsonObject, note: JsonObject[], run: Run): Promise<JsonObject> {
    const { structuredContent, content, ...rest } = result;
    const notes = await Promise.all(
      note.map(({ text }) => this.fit(`${text}`, { ...run, contextTokens: NOTE_TOKENS })),
    );
    const passes = (texts: string[], structured?: unknown): boolean =>
      passesWhole(run, [...texts, ...notes], structured);
    const texts = listOf(content)
      .map(textIn)
      .filter((text) => text !== undefined);
    if (passes(texts, structuredContent)) return withBlocks(result, notes.map(textBlock));
    await nextTurn();
    const json = structuredContent === undefined ? undefined : JSON.stringify(structuredContent);
    await nextTurn();
    const text = texts.length > 0 ? texts.join("\n") : `${json}`;
    const value = text === json ? structuredContent : jsonIn(text);
    await nextTurn();
    const mirrored = json === undefined || json === text || JSON.stringify(value) === json;
    const aside = mirrored ? "" : ` Its structured content, as JSON, is ${await this.#put(json, run)}.`;
    const summary = await this.#store(text, value, run, aside, (each) => passes([each]));
    const others = listOf(content).filter((block) => textIn(block) === undefined);
    return { ...rest, content: [textBlock(summary), ...others, ...notes.map(textBlock)] };
  }

  /** For a resource or a prompt. The host shows the model the whole of such a result as indented JSON, with no pictures. */
  async #finishOther(given: JsonObject, files: ResultFile[], remark: string, run: Run): Promise<JsonObject> {
    this.#pictures.showLater(files, run);
    const note = files.length > 0 && remark + this.#noteWithHandles(files, run);
    if (!Array.isArray(given.contents)) {
      return note
        ? { ...given, messages: [...listOf(given.messages), { role: "user", content: textBlock(note) }] }
        : given;
    }
    const result = note
      ? { ...given, contents: [...given.contents, { uri: files[0]?.origin ?? "clawspan:files", text: note }] }
      : given;
    const passes = (each: JsonObject): boolean => passesWhole(run, [JSON.stringify(each, null, 2)]);
    if (!run.reads || (roomAfter(result, roomIn(run)) >= 0 && passes(result))) return result;
    await nextTurn();
    const contents = listOf(result.contents);
    const { text, uri } = membersOf(contents[0]);
    const isText = contents.length === 1 && typeof text === "string";
    const whole = isText ? text : JSON.stringify(contents);
    const wrap = (summary: string): JsonObject => ({ contents: [{ uri, text: summary }] });
    const value = isText ? jsonIn(whole) : contents;
    return wrap(await this.#store(whole, value, run, "", (summary) => passes(wrap(summary))));
  }

  #noteWithHandles(files: ResultFile[], { sessionId }: Run): string {
    return fileNote(files, ({ agentPath }) => `, with the handle ${this.#stored.putFile(sessionId, agentPath)}`);
  }

  /** `value` is that of the text, if it is JSON. */
  async #store(
    text: string,
    value: unknown,
    run: Reader,
    aside: string,
    passes: (summary: string) => boolean,
  ): Promise<string> {
    const note =
      `[This result is too large to show. All ${text.length} characters are stored as ` +
      `${await this.#put(text, run)}.${aside} Page it, search it or pick JSON fields from it with ` +
      `${RESULT_TOOL}. To pass all of it to an MCP tool, or to write, give the handle as the argument's whole value.]`;
    await nextTurn();
    return within(
      PREVIEW_CHARS,
      (maxChars) => `${note}\n${preview(text, value, maxChars).replace(BASE64, "[base64…]")}`,
      passes,
    );
  }

  async #put(text: string, { sessionId }: Reader): Promise<string> {
    await nextTurn();
    return this.#stored.put(sessionId, text);
  }

  /** The call has run, so trouble with the disk must not turn it into a failure. */
  async #orElse<T>(fallback: T, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      this.#host.warn(`A large result or its files cannot be stored: ${messageOf(error)}`);
      return fallback;
    }
  }
}
