import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { isObject } from "../json.ts";
import { LIMITS } from "../limits.ts";

export type TransportName = "stdio" | "streamable-http" | "sse" | "gateway";

/** A transport of ours. `close` resolves once nothing of it is left, and is harmless when called twice. */
export interface Wire extends Transport {
  readonly name: TransportName;
  /** Whether the other end can remember anything between calls. */
  readonly stateful: boolean;
  /** Why the other end went away, if it did. */
  readonly failure?: Fault;
  readonly pid?: number;
}

const STREAM = Symbol("stream");

/** Marks a message with the call on whose stream it came. The mark passes through the SDK, and no server can forge it. */
export function markStream(message: JSONRPCMessage, call: unknown): void {
  Object.assign(message, { [STREAM]: call });
}

export function streamOf(message: object): unknown {
  return STREAM in message ? message[STREAM] : undefined;
}

export function tooLarge(): Fault {
  return new Fault("limit", `it sent a message over the limit of ${LIMITS.messageBytes >> 20} MiB.`);
}

function toMessage(value: unknown): JSONRPCMessage | undefined {
  if (!isObject(value)) return undefined;
  const { id, method, params, result, error } = value;
  // The SDK drops a message with a stray or null member, so each is rebuilt from the members that count.
  const head = id === undefined || id === null ? { jsonrpc: "2.0" } : { jsonrpc: "2.0", id };
  if (typeof method === "string" && "jsonrpc" in value) {
    return { ...head, method, ...(isObject(params) && { params }) } as JSONRPCMessage;
  }
  if (isObject(error) && "id" in value) {
    const code = Number.isInteger(error.code) ? error.code : -32603;
    return { ...head, error: { ...error, code, message: `${error.message}` } } as JSONRPCMessage;
  }
  return "id" in head && "result" in value ? ({ ...head, result: result ?? {} } as JSONRPCMessage) : undefined;
}

/** The JSON-RPC messages in a line, body or event: none if it holds something else. */
export function parseMessages(text: string): JSONRPCMessage[] {
  try {
    return [JSON.parse(text)].flat().flatMap((value) => toMessage(value) ?? []);
  } catch {
    return [];
  }
}
