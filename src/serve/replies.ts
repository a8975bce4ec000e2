import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../errors.ts";
import { parseJson } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import { CODE } from "../protocol/messages.ts";
import { type Piece, parseRequest } from "../protocol/verbatim.ts";
import { beforeParsing, pauseIfBusy } from "../slices.ts";
import { StoreFault } from "../store/store.ts";
import type { Backlog } from "./backlog.ts";

export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** An HTTP error that ends a request before it reaches the hub. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: number;

  constructor(status: number, message: string, code = -32000) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

const ERROR_HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  405: { allow: "GET, POST, DELETE" },
  413: { connection: "close" },
  503: { "retry-after": "1" },
};

/** Sends text that is JSON already. */
export function sendText(response: ServerResponse, status: number, pieces: Piece[]): void {
  let length = 0;
  // Short text shares a write with its headers. Long text is encoded just once.
  const body = pieces.map((piece) => {
    const encoded = typeof piece === "string" && piece.length >= 16_384 ? Buffer.from(piece) : piece;
    length += Buffer.byteLength(encoded);
    return encoded;
  });
  const headers = { "content-type": "application/json", "content-length": `${length}` };
  response.writeHead(status, status === 200 ? headers : { ...ERROR_HEADERS[status], ...headers });
  const last = body.pop();
  for (const piece of body) response.write(piece);
  response.end(last);
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  sendText(response, status, [JSON.stringify(body)]);
}

function refusalOf(error: unknown): Refusal {
  if (error instanceof StoreFault) return new Refusal(503, `Clawspan's store cannot be used: ${error.reason}.`);
  return error instanceof Refusal ? error : new Refusal(500, "Internal error.", -32603);
}

/** The answer to a request whose handler has thrown. */
export function replyToError(
  error: unknown,
  log: Log,
): { status: number; headers: Record<string, string>; body: object } {
  if (!(error instanceof Refusal)) log.warn(`A request failed: ${messageOf(error)}`);
  const { status, code, message } = refusalOf(error);
  return {
    status,
    headers: { ...ERROR_HEADERS[status] },
    body: { jsonrpc: "2.0", id: null, error: { code, message } },
  };
}

/** Runs a request's handler, so that whatever it throws becomes that request's answer and nothing else. */
export function answer(response: ServerResponse, log: Log, handle: () => Promise<void>): void {
  const fail = (error: unknown): void => {
    const { status, body } = replyToError(error, log);
    if (response.headersSent) response.destroy();
    else sendJson(response, status, body);
  };
  try {
    handle().catch(fail);
  } catch (error) {
    fail(error);
  }
}

const tooLarge = (): Refusal => new Refusal(413, `The body is over the limit of ${LIMITS.messageBytes >> 20} MiB.`);

async function parseInSteps(chunks: Buffer[], size: number): Promise<unknown> {
  beforeParsing(size);
  const bytes = Buffer.concat(chunks.splice(0));
  await pauseIfBusy();
  const body = parseRequest(bytes);
  await pauseIfBusy();
  if (body === undefined) throw new Refusal(400, "The body is not valid JSON.", CODE.parse);
  return body;
}

export function readJson(request: IncomingMessage, backlog?: Backlog): Promise<unknown> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers["content-length"]) > LIMITS.messageBytes) throw tooLarge();
    const chunks: Buffer[] = [];
    const releases: (() => void)[] = [];
    let size = 0;
    const refuse = (refusal: Refusal): void => {
      request.off("data", take).off("end", parse);
      for (const release of releases) release();
      reject(refusal);
    };
    const take = (chunk: Buffer): void => {
      size += chunk.length;
      // A body of one chunk is never held, and may be the cancellation that makes room.
      if (chunks.length > 0 && backlog?.isFull) {
        refuse(new Refusal(503, "The request did not run: this token is sending or has yet to read too much."));
      } else if (size > LIMITS.messageBytes) refuse(tooLarge());
      else if (chunks.push(chunk) > 1 && backlog) releases.push(backlog.hold(chunk.length));
    };
    const parse = (): void => {
      for (const release of releases) release();
      const body = chunks.length === 1 ? parseJson((chunks[0] as Buffer).toString()) : undefined;
      resolve(body ?? parseInSteps(chunks, size));
    };
    request.on("data", take).on("end", parse);
    request.on("error", () => refuse(new Refusal(400, "The body broke off.")));
  });
}

/** Turns a response into an event stream that keeps itself alive. */
export function openStream(response: ServerResponse, keepAliveMs: number): void {
  response.writeHead(200, {
    "content-type": "text/event-stream",
    "cache-control": "no-cache, no-transform",
    "x-accel-buffering": "no",
  });
  response.flushHeaders();
  const timer = setInterval(() => response.writableEnded || response.write(":\n\n"), keepAliveMs).unref();
  response.once("close", () => clearInterval(timer));
}
