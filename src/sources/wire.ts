import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { isObject, isWholeNumber, type JsonObject, membersOf, nestsTooDeep, parseJson } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { EDGE_BYTES } from "../lines.ts";
import type { Message } from "../protocol.ts";
import { CODE, isId } from "../protocol.ts";
import { beforeParsing } from "../slices.ts";
import { parseResult } from "../verbatim.ts";

export type TransportName = "stdio" | "streamable-http" | "sse" | "gateway";

export interface SendOptions {
  /** The call that a request is part of. */
  call?: number;
  /** The definition of the tool that it calls. */
  tool?: Tool;
}

/** Carries messages to one server and back. */
export interface Wire {
  readonly name: TransportName;
  /** Whether the other end can remember anything between calls. */
  readonly stateful: boolean;
  /** Why the other end went away, if it did. */
  readonly failure?: Fault;
  readonly pid?: number;
  /** What a process last wrote to stderr, ready to append to an error. */
  readonly lastWords?: string;
  /** The protocol version that the handshake tries, and then the one that it agreed on. */
  version?: string;
  /** `call` is the one on whose stream the message came. */
  onmessage?: (message: Message, call?: number) => void;
  /** The answer to a request came, but cannot be delivered. */
  onlost?: (id: number, fault: Fault) => void;
  onclose?: () => void;
  start(): Promise<void>;
  /** Fails with a `Fault` if the message was refused, or if a request's answer can no longer come. */
  send(message: Message, options?: SendOptions): Promise<void> | undefined;
  /** Nobody waits for this request any more. */
  release?(id: number): void;
  /** Resolves once nothing of it is left, and is harmless when called twice. */
  close(): Promise<void>;
}

export function tooLarge(): Fault {
  return new Fault("limit", `it sent a message over the limit of ${LIMITS.messageBytes >> 20} MiB.`);
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : nestsTooDeep(value) ? "" : (JSON.stringify(value) ?? "");
}

function toMessage(value: unknown): Message | undefined {
  if (!isObject(value)) return undefined;
  // Some servers leave out `jsonrpc`. A line of a JSON log may have an id and a result too, but has more besides.
  if (!("jsonrpc" in value) && !Object.keys(value).every((key) => /^(id|result|error)$/.test(key))) return undefined;
  const { method, params, result, error } = value;
  const id = isId(value.id) ? value.id : undefined;
  if (error) {
    const { code, message, data }: JsonObject = isObject(error) ? error : { message: error };
    const known = isWholeNumber(code) ? Number(code) : CODE.internal;
    return { jsonrpc: "2.0", id, error: { code: known, message: textOf(message ?? error), data } };
  }
  if (id !== undefined && "result" in value) {
    if (result === null || isObject(result)) return { jsonrpc: "2.0", id, result: result ?? {} };
    return { jsonrpc: "2.0", id, result: { content: [{ type: "text", text: textOf(result) }] } };
  }
  return typeof method === "string" ? { jsonrpc: "2.0", id, method, params: membersOf(params) } : undefined;
}

// Every serializer puts an answer's id first or last, so its two ends say what it is and where its result lies.
const VERSION = String.raw`"jsonrpc"\s*:\s*"2\.0"`;
const ID = String.raw`"id"\s*:\s*"?(\d+)"?`;
const HEAD = new RegExp(
  String.raw`^\s*\{\s*(?:${VERSION}\s*,\s*)?(?:${ID}\s*,\s*)?(?:${VERSION}\s*,\s*)?"(result|error)"\s*:`,
);
const TAIL = new RegExp(String.raw`(?:,\s*${VERSION}\s*)?(?:,\s*${ID}\s*)?(?:,\s*${VERSION}\s*)?\}\s*$`);
/** From this length on, an answer is worth passing on as it came. */
const LARGE_CHARS = 4096;

function idIn(start: RegExpExecArray | null, end: RegExpExecArray | null): number | undefined {
  const found = start && (start[1] ?? end?.[1]);
  return found ? Number(found) : undefined;
}

/** The id of an answer of which only the two ends were kept. */
export function idAtEdges(head: string, tail: string): number | undefined {
  return idIn(HEAD.exec(head), TAIL.exec(tail));
}

function largeAnswer(text: string, bytes?: Buffer): Message | undefined {
  const start = HEAD.exec(text.slice(0, EDGE_BYTES));
  const end = TAIL.exec(text.slice(-EDGE_BYTES));
  const id = idIn(start, end);
  if (start?.[2] !== "result" || !end || id === undefined) return undefined;
  const [before, after] = [start[0], end[0]];
  const ownBytes = bytes?.subarray(bytes.indexOf(before) + Buffer.byteLength(before), bytes.lastIndexOf(after));
  const result = parseResult(text.slice(before.length, -after.length), ownBytes);
  return result && { jsonrpc: "2.0", id, result };
}

/** The JSON-RPC messages in a line, body or event: none if it holds something else. `bytes` are those of the text. */
export function parseMessages(text: string, bytes?: Buffer): Message[] {
  // A parse that fails costs as much as a whole call, and many bodies and lines are no JSON at all.
  if (!/^\s*[[{]/.test(text)) return [];
  beforeParsing(text.length);
  const large = text.length >= LARGE_CHARS && largeAnswer(text, bytes);
  if (large) return [large];
  const value = parseJson(text.trimStart());
  return (Array.isArray(value) ? value : [value]).map(toMessage).filter((message) => message !== undefined);
}
