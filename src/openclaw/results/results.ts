import { Fault } from "../../errors.ts";
import { type JsonObject, jsonIn, listOf, membersOf } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { textBlock, withBlocks } from "../../repair/blocks.ts";
import { clip, replaceStrings, roomAfter } from "../../repair/values.ts";
import { nextTurn } from "../../slices.ts";
import type { Host } from "../host.ts";
import { RESULT_TOOL } from "../turns/agent-tools.ts";
import type { Run } from "../turns/runs.ts";
import { page, pick, preview, search } from "./excerpts.ts";
import { orElse } from "./or-else.ts";
import { HANDLE, handlesIn, StoredResults } from "./stored-results.ts";
import { passesWhole, type Reader, roomIn, textIn } from "./truncation.ts";

/** Characters in a preview. The agent can ask for full pages, and most of a large result is never needed. */
const PREVIEW_CHARS = 6000;
const BASE64 = /(?=[A-Za-z]{0,99}\d)[A-Za-z\d+/]{200,}/g;
export const SWEEP_MS = 60 * 60_000;

/** A note beside a result gets the room that a model of this size has for a result. */
const NOTE_TOKENS = 16_000;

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
  readonly #sweeper: NodeJS.Timeout;

  constructor(home: string, host: Host) {
    this.#host = host;
    this.#stored = new StoredResults(home);
    this.#sweeper = setInterval(() => orElse(host, undefined, async () => this.#stored.sweep()), SWEEP_MS).unref();
  }

  /** A tool's result as the host passes it on whole, with the `note` as its last block. */
  async fitCall(result: JsonObject, run: Run, note?: string): Promise<JsonObject> {
    const whole = withBlocks(result, note ? [textBlock(note)] : []);
    return run.reads ? orElse(this.#host, whole, () => this.#fitCall(result, run, note)) : whole;
  }

  /** For a resource. The host shows the model the whole of such a result as indented JSON. */
  async fitResource(result: JsonObject, run: Run): Promise<JsonObject> {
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

  /** Resolves to a handle to the text. */
  async put(text: string, { sessionId }: Reader): Promise<string> {
    await nextTurn();
    return this.#stored.put(sessionId, text);
  }

  /** A handle that stands for the file at `path`. */
  putFile(path: string, { sessionId }: Reader): string {
    return this.#stored.putFile(sessionId, path);
  }

  /** For a text that reaches a model in a message: as it is if it fits, and otherwise a handle, or its beginning. */
  async fit(text: string, reader: Reader): Promise<string> {
    const passes = (each: string): boolean => passesWhole(reader, [each]);
    if (passes(text)) return text;
    const start = clip(text, roomIn(reader));
    const cut = start === text ? text : `${start}\n[Cut here, of ${text.length} characters.]`;
    return reader.reads ? orElse(this.#host, cut, () => this.#store(text, jsonIn(text), reader, "", passes)) : cut;
  }

  /** Has the handles in a text work in the session that the host has started in the place of theirs. */
  carry(text: string, fromSessionId: string, toSessionId: string): void {
    if (fromSessionId === toSessionId) return;
    void orElse(this.#host, undefined, async () => {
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
  async #fitCall(result: JsonObject, run: Run, note: string | undefined): Promise<JsonObject> {
    const { structuredContent, content, ...rest } = result;
    const notes = note ? [await this.fit(note, { ...run, contextTokens: NOTE_TOKENS })] : [];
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
    const aside = mirrored ? "" : ` Its structured content, as JSON, is ${await this.put(json, run)}.`;
    const summary = await this.#store(text, value, run, aside, (each) => passes([each]));
    const others = listOf(content).filter((block) => textIn(block) === undefined);
    return { ...rest, content: [textBlock(summary), ...others, ...notes.map(textBlock)] };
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
      `${await this.put(text, run)}.${aside} Page it, search it or pick JSON fields from it with ` +
      `${RESULT_TOOL}. To pass all of it to an MCP tool, or to write, give the handle as the argument's whole value.]`;
    await nextTurn();
    return within(
      PREVIEW_CHARS,
      (maxChars) => `${note}\n${preview(text, value, maxChars).replace(BASE64, "[base64…]")}`,
      passes,
    );
  }
}
