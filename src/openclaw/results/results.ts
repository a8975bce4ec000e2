import { Fault, messageOf } from "../../errors.ts";
import type { CallResult } from "../../hub/calls/routed-call.ts";
import { isObject, type JsonObject, listOf, membersOf, valueAt } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { FILE_PREFIX } from "../../protocol/file-reference.ts";
import { textBlock } from "../../repair/blocks.ts";
import { mapItems, mapMembers, roomAfter } from "../../repair/values.ts";
import { nextTurn } from "../../slices.ts";
import type { ConversationFiles } from "../files/conversation-files.ts";
import { type FileUser, fileUserOf } from "../files/file-user.ts";
import type { Pictures } from "../files/pictures.ts";
import { fileNote, type ResultFile, type Separated, separateFiles } from "../files/result-files.ts";
import type { Host } from "../host.ts";
import { RESULT_TOOL } from "../turns/agent-tools.ts";
import type { Run } from "../turns/runs.ts";
import { jsonIn, page, pick, preview, search } from "./excerpts.ts";
import { withExactNumbers } from "./numbers.ts";
import { HANDLE, handlesIn, StoredResults } from "./stored-results.ts";
import { passesWhole, type Reader, roomIn, textIn } from "./truncation.ts";

/** Characters in a preview. The agent can ask for full pages, and most of a large result is never needed. */
const PREVIEW_CHARS = 6000;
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
    const app = valueAt(tool, "_meta", "ui", "resourceUri") ?? valueAt(tool, "_meta", "ui/resourceUri");
    const feedsApp = Boolean(app && this.#host.config.mcp?.apps?.enabled);
    const isRead = Array.isArray(answer.result.contents);
    if (!run || !(tool || isRead)) return withExactNumbers(answer.result, feedsApp);
    const { result, files } = await this.separate(answer, fileUserOf(run));
    if (isRead) return this.#orElse(result, () => this.#finishRead(result, files, run));
    const note = files.length > 0 ? [textBlock(fileNote(files))] : [];
    if (feedsApp) return withExactNumbers(withBlocks(answer.result, note), true);
    const fitted = run.reads
      ? this.#orElse(withBlocks(result, note), () => this.#finishCall(result, note, run))
      : withBlocks(result, note);
    return withBlocks(withExactNumbers(await fitted, false), await this.#pictures.forResult(files, run));
  }

  /** A result whose files cannot be saved stays as it is. */
  separate(answer: CallResult, user: FileUser): Promise<Separated> {
    return this.#orElse({ result: answer.result, files: [] }, () => separateFiles(answer, user, this.#files));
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
    const expanded = (value: unknown): unknown => {
      if (Array.isArray(value)) return mapItems(value, expanded);
      if (!isHandle(value)) return isObject(value) ? mapMembers(value, expanded) : value;
      const text = this.#stored.get(sessionId, value);
      chars += text.length;
      if (chars <= LIMITS.messageBytes) return text;
      throw new Fault("limit", `The handles in these arguments hold more than ${LIMITS.messageBytes >> 20} MiB.`);
    };
    return expanded(args) as T;
  }

  /** For a tool that is not a facade's. Of the host's own, `write` takes a handle; another would use it as text. */
  expandForHost(toolName: string, params: JsonObject, sessionId: string | undefined): JsonObject {
    if (toolName === RESULT_TOOL || !Object.values(params).some(isHandle)) return params;
    if (toolName === "write" && isHandle(params.content))
      return { ...params, content: this.#stored.get(sessionId, params.content) };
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

  /** The host shows the model the whole of this result as indented JSON. */
  async #finishRead(given: JsonObject, files: ResultFile[], run: Run): Promise<JsonObject> {
    const result =
      files.length > 0
        ? { ...given, contents: [...listOf(given.contents), await this.#noteOfRead(files, run)] }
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

  /** A handle to a file holds the reference to it. No picture fits in this result, whatever the run. */
  async #noteOfRead(files: ResultFile[], run: Run): Promise<JsonObject> {
    this.#pictures.showLater(files, run);
    const handles = new Map<ResultFile, string>();
    for (const file of files) handles.set(file, await this.#put(FILE_PREFIX + file.agentPath, run));
    return {
      uri: files[0]?.origin ?? "clawspan:files",
      text: fileNote(files, (file) => `, with the handle ${handles.get(file)}`),
    };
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
    return within(PREVIEW_CHARS, (maxChars) => `${note}\n${preview(text, value, maxChars)}`, passes);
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
