import { Fault, messageOf } from "../errors.ts";
import type { Answer } from "../hub/call.ts";
import type { Hub } from "../hub/hub.ts";
import { digest, type JsonObject, listOf, mapStrings, membersOf, parseJson, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { RESULT_TOOL } from "./agent-tools.ts";
import { fits, roomIn, textIn } from "./cut.ts";
import { page, pick, preview, search } from "./excerpts.ts";
import type { Host } from "./host.ts";
import type { Run } from "./runs.ts";
import { HANDLE, Shelf } from "./shelf.ts";

/** Characters in a preview. The agent can ask for full pages, and most of a large result is never needed. */
const PREVIEW_CHARS = 6000;
const SWEEP_MS = 60 * 60_000;

const isHandle = (value: unknown): value is string => typeof value === "string" && HANDLE.test(value);

/** The longest excerpt that the host passes on whole. How much it makes of a text depends on the text. */
function within(maxChars: number, excerpt: (maxChars: number) => string, passes: (text: string) => boolean): string {
  const text = excerpt(maxChars);
  return maxChars < 400 || passes(text) ? text : within(Math.floor(maxChars * 0.7), excerpt, passes);
}

/** Keeps whole what the host would cut, and gives the agent a handle to it. */
export class Results {
  readonly #host: Host;
  readonly #shelf: Shelf;
  readonly #sweeper: NodeJS.Timeout;

  constructor(hub: Hub, host: Host) {
    this.#host = host;
    this.#shelf = new Shelf(hub.loader.paths.home);
    this.#sweeper = setInterval(() => this.#orElse(undefined, () => this.#shelf.sweep()), SWEEP_MS).unref();
  }

  /** The result for the host: as it is if it fits, or if the agent could not read a stored one. */
  finish({ result, tool }: Answer, run: Run | undefined): JsonObject {
    if (!run?.reads) return result;
    if (Array.isArray(result.contents)) return this.#orElse(result, () => this.#finishRead(result, run));
    // An App draws from the whole result.
    const app = valueAt(tool, "_meta", "ui", "resourceUri") ?? valueAt(tool, "_meta", "ui/resourceUri");
    if (!tool || (app && this.#host.config.mcp?.apps?.enabled)) return result;
    return this.#orElse(result, () => this.#finishCall(result, run));
  }

  /** Arguments with the stored text in place of each handle. */
  expand<T>(args: T, sessionId: string | undefined): T {
    let chars = 0;
    return mapStrings(args, (value) => {
      if (!isHandle(value)) return value;
      const text = this.#shelf.get(sessionId, value);
      chars += text.length;
      if (chars <= LIMITS.messageBytes) return text;
      throw new Fault("limit", `The handles in these arguments hold more than ${LIMITS.messageBytes >> 20} MiB.`);
    });
  }

  /** For a tool that is not a facade's. Of the host's own, `write` takes a handle; another would use it as text. */
  intercept(
    toolName: string,
    params: JsonObject,
    sessionId: string | undefined,
  ): { params: JsonObject } | { block: true; blockReason: string } | undefined {
    if (toolName === RESULT_TOOL || !Object.values(params).some(isHandle)) return undefined;
    if (toolName !== "write" || !isHandle(params.content)) {
      return { block: true, blockReason: "A result's handle can go only to an MCP tool, or to write as its content." };
    }
    try {
      return { params: { ...params, content: this.#shelf.get(sessionId, params.content) } };
    } catch (error) {
      return { block: true, blockReason: messageOf(error) };
    }
  }

  /** The answer of the reading tool. */
  read(args: JsonObject, run: Run | undefined): string {
    const text = this.#shelf.get(run?.sessionId, `${args.handle}`.trim());
    const offset = Number(args.offset ?? 0);
    const paths = listOf(args.pick).map(String);
    if (args.search && paths.length > 0) throw new Fault("usage", 'Give either "search" or "pick".');
    const excerpt = (maxChars: number): string => {
      if (paths.length > 0) return pick(text, paths, offset, maxChars);
      return args.search ? search(text, `${args.search}`, offset, maxChars) : page(text, offset, maxChars);
    };
    return within(roomIn(run as Run) - 200, excerpt, (each) => fits(run as Run, [each]));
  }

  close(): void {
    clearInterval(this.#sweeper);
  }

  #finishCall(result: JsonObject, run: Run): JsonObject {
    const { structuredContent, content, ...rest } = result;
    const texts = listOf(content).flatMap((block) => textIn(block) ?? []);
    if (fits(run, texts, structuredContent)) return result;
    const json = structuredContent === undefined ? undefined : JSON.stringify(structuredContent);
    const text = texts.length > 0 ? texts.join("\n") : `${json}`;
    const mirrored = json === undefined || json === text || digest([parseJson(text)]) === digest([structuredContent]);
    const aside = mirrored ? "" : ` Its structured content, as JSON, is ${this.#shelf.put(run.sessionId, json)}.`;
    const summary = this.#store(text, run, aside, (each) => fits(run, [each]));
    const others = listOf(content).filter((block) => textIn(block) === undefined);
    return { ...rest, content: [{ type: "text", text: summary }, ...others] };
  }

  /** The host shows the model the whole of this result as indented JSON. */
  #finishRead(result: JsonObject, run: Run): JsonObject {
    const passes = (each: JsonObject): boolean => fits(run, [JSON.stringify(each, null, 2)]);
    if (passes(result)) return result;
    const [first, ...others] = listOf(result.contents).map(membersOf);
    const { text, blob, uri } = first ?? {};
    const whole = others.length > 0 ? JSON.stringify(result.contents) : `${text ?? blob}`;
    const wrap = (summary: string): JsonObject => ({ contents: [{ uri, text: summary }] });
    const aside = others.length === 0 && text === undefined ? " It is binary data in base64." : "";
    return wrap(this.#store(whole, run, aside, (summary) => passes(wrap(summary))));
  }

  #store(text: string, run: Run, aside: string, passes: (summary: string) => boolean): string {
    const note =
      `[This result is too large to show. All ${text.length} characters are stored as ` +
      `${this.#shelf.put(run.sessionId, text)}.${aside} Page it, search it or pick JSON fields from it with ` +
      `${RESULT_TOOL}. To pass all of it to an MCP tool, or to write, give the handle as the argument's whole value.]`;
    return within(PREVIEW_CHARS, (maxChars) => `${note}\n${preview(text, maxChars)}`, passes);
  }

  /** The call has run, so trouble with the disk must not turn it into a failure. */
  #orElse<T>(fallback: T, work: () => T): T {
    try {
      return work();
    } catch (error) {
      this.#host.warn(`Large results cannot be stored: ${messageOf(error)}`);
      return fallback;
    }
  }
}
