import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { isObject, type JsonObject, nestsTooDeep, parseJson } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { CODE } from "../protocol.ts";

export type TransportName = "stdio" | "streamable-http" | "sse" | "gateway";

/** A request has a method and an id, a notification only a method, and an answer a result or an error. */
export interface Message {
  jsonrpc: "2.0";
  id?: string | number;
  method?: string;
  params?: JsonObject;
  result?: JsonObject;
  error?: { code: number; message: string; data?: unknown };
}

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
  const id = typeof value.id === "number" || typeof value.id === "string" ? value.id : undefined;
  if (error) {
    const { code, message, data }: JsonObject = isObject(error) ? error : { message: error };
    const known = Number.isInteger(code) ? (code as number) : CODE.internal;
    return { jsonrpc: "2.0", id, error: { code: known, message: textOf(message ?? error), data } };
  }
  if (id !== undefined && "result" in value) {
    if (result === null || isObject(result)) return { jsonrpc: "2.0", id, result: result ?? {} };
    return { jsonrpc: "2.0", id, result: { content: [{ type: "text", text: textOf(result) }] } };
  }
  return typeof method === "string"
    ? { jsonrpc: "2.0", id, method, params: isObject(params) ? params : {} }
    : undefined;
}

/** The JSON-RPC messages in a line, body or event: none if it holds something else. */
export function parseMessages(text: string): Message[] {
  const value = parseJson(text.trimStart());
  return (Array.isArray(value) ? value : [value]).map(toMessage).filter((message) => message !== undefined);
}

/** The id of an answer of which only the two ends were kept. Every serializer puts it first or last. */
export function idAtEdges(head: string, tail: string): number | undefined {
  const version = String.raw`"jsonrpc"\s*:\s*"2\.0"`;
  const id = String.raw`"id"\s*:\s*"?(\d+)"?`;
  const answer = String.raw`^\s*\{\s*(?:${version}\s*,\s*)?(?:${id}\s*,\s*)?(?:${version}\s*,\s*)?"(?:result|error)"`;
  const start = new RegExp(answer).exec(head);
  const found = start && (start[1] ?? new RegExp(String.raw`,\s*${id}\s*(?:,\s*${version}\s*)?\}\s*$`).exec(tail)?.[1]);
  return found ? Number(found) : undefined;
}
