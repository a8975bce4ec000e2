import { randomUUID } from "node:crypto";
import { pipeline, type Readable, type Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from "node:zlib";
import { createParser, type ParserCallbacks } from "eventsource-parser";
import { Fault, messageOf } from "../../errors.ts";
import { decode, GrowingBytes, type JsonText, LONG_BYTES, partOf } from "../../growing-bytes.ts";
import { LIMITS } from "../../limits.ts";
import type { Message } from "../../protocol/messages.ts";
import { parseMessages } from "../../protocol/parse.ts";
import type { HttpResponse } from "./http.ts";
import { tooLarge } from "./transport.ts";

const [LF, CR, BRACE] = [10, 13, 123];
/** An event that has no blank line after it is taken as it is after this much silence, if it is no larger than this. */
const UNENDED = { ms: 200, bytes: 4 * 1024 * 1024 };
/** The parser would copy a long line of data, so it gets a stand-in. */
const STAND_IN = randomUUID();

/** A body that stops short, as an empty one does, is no error to these. Its reader finds out what is missing. */
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map<string, () => Transform>([
  ["gzip", unzip],
  ["x-gzip", unzip],
  ["deflate", unzip],
  ["br", () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  ["zstd", () => createZstdDecompress({ finishFlush: constants.ZSTD_e_flush })],
]);

/** We ask for no compression, but some servers and CDNs apply it anyway. undici's interceptor would tax every request. */
function decoded({ body, headers }: HttpResponse): Readable {
  const coding = headers["content-encoding"];
  const decoder = coding && DECODERS.get(`${coding}`.toLowerCase());
  return decoder ? pipeline(body, decoder(), () => {}) : body;
}

export function isEventStream(reply: HttpResponse): boolean {
  return reply.statusCode === 200 && /^text\/event-stream/i.test(`${reply.headers["content-type"]}`);
}

/** Resolves to the error that cut the body short, if any. `onChunk` can throw one. */
function readBody(reply: HttpResponse, onChunk: (chunk: Buffer) => void): Promise<unknown> {
  const body = decoded(reply);
  return new Promise((resolve) => {
    if (body.destroyed) resolve(body.errored);
    body.on("error", resolve).on("close", () => resolve(body.errored));
    body.on("data", (chunk: Buffer) => {
      try {
        onChunk(chunk);
      } catch (error) {
        body.destroy(error as Error);
      }
    });
  });
}

export async function readWhole(reply: HttpResponse, maxBytes: number = LIMITS.messageBytes): Promise<JsonText> {
  const body = new GrowingBytes();
  const error = await readBody(reply, (chunk) => {
    if (body.size + chunk.length > maxBytes) throw tooLarge(maxBytes);
    body.add(chunk);
  });
  if (!error) return body.takeText();
  throw error instanceof Fault ? error : new Fault("outcome-unknown", `its answer broke off: ${messageOf(error)}.`);
}

export async function readText(reply: HttpResponse, maxBytes?: number): Promise<string> {
  return decode(await readWhole(reply, maxBytes));
}

interface EventCallbacks extends Pick<ParserCallbacks, "onId" | "onRetry"> {
  onEvent(event: { event?: string; data: JsonText }): void;
}

/** If some lines begin with a long one of data: that data, and the lines that follow. */
function longDataIn(lines: JsonText): [data: JsonText, rest: JsonText] | undefined {
  const [field] = (lines.length >= LONG_BYTES && /^data: ?/.exec(partOf(lines, 0, 6))) || [];
  if (!field) return undefined;
  const end = Math.min(
    lines.length,
    ...["\n", "\r"].map((lineEnd) => lines.indexOf(lineEnd)).filter((at) => at !== -1),
  );
  if (end < LONG_BYTES || end > LIMITS.messageBytes) return undefined;
  return [lines.slice(field.length, end), lines.slice(end)];
}

/** Resolves when the stream ends or is cut, which mean the same to every reader. */
export async function readEvents(reply: HttpResponse, callbacks: EventCallbacks): Promise<void> {
  let long: JsonText | undefined;
  const parser = createParser({
    ...callbacks,
    maxBufferSize: LIMITS.messageBytes,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw tooLarge();
    },
    onEvent(event) {
      if (!long) return callbacks.onEvent(event);
      const line = long;
      long = undefined;
      const data = event.data === STAND_IN ? line : event.data.replace(STAND_IN, () => decode(line));
      callbacks.onEvent({ ...event, data });
    },
  });
  // The parser would hold a very long line twice, in pieces and joined, so it gets none before its end.
  const unfed = new GrowingBytes();
  const feed = (): void => {
    const lines = unfed.takeText();
    const found = long ? undefined : longDataIn(lines);
    long ??= found?.[0];
    parser.feed(found ? `data:${STAND_IN}${decode(found[1])}` : decode(lines));
  };
  const takeUnended = (): void => {
    const line = unfed.take();
    if (parseMessages(line.toString().replace(/^data:/, "")).length === 0) unfed.add(line);
    else Promise.try(() => parser.feed(`${line}\n\n`)).catch((error) => reply.body.destroy(error));
  };
  let silence: NodeJS.Timeout | undefined;
  let isFirst = true;
  const error = await readBody(reply, (chunk) => {
    clearTimeout(silence);
    // Some servers write bare JSON under the content type of a stream.
    if (isFirst && chunk[0] === BRACE) unfed.add(Buffer.from("data:"));
    isFirst = false;
    // A last line that may be a whole message stays here, in case nothing follows it.
    const brace =
      chunk.at(-1) === LF && chunk.at(-2) === LF ? null : /\}\r?\n?$/.exec(chunk.subarray(-3).toString("latin1"));
    const from = -1 - (brace?.[0].length ?? 0);
    const end = Math.max(chunk.lastIndexOf(LF, from), chunk.lastIndexOf(CR, from)) + 1;
    if (end > 0) {
      unfed.add(chunk.subarray(0, end));
      feed();
    }
    if (end < chunk.length) unfed.add(chunk.subarray(end));
    if (unfed.size > LIMITS.messageBytes) throw tooLarge();
    if (brace && unfed.size <= UNENDED.bytes) silence = setTimeout(takeUnended, UNENDED.ms);
  });
  clearTimeout(silence);
  if (error instanceof Fault) throw error;
  if (error) return;
  // Some servers end the stream without the blank line that ends its last event.
  feed();
  parser.feed("\n\n");
}

/** The messages in a whole body, which some servers write one to a line, or as events under another content type. */
export function messagesIn(json: JsonText): Message[] {
  const messages = parseMessages(json);
  if (messages.length > 0) return messages;
  const body = decode(json);
  if (/^\{.*\}\r?\n\{/.test(body))
    return (body.match(/^.*"jsonrpc".*$/gm) ?? []).flatMap((line) => parseMessages(line));
  if (!body.includes("data:")) return messages;
  createParser({ onEvent: ({ data }) => messages.push(...parseMessages(data)) }).feed(`${body}\n\n`);
  return messages;
}
