import { Fault, messageOf } from "../errors.ts";
import { SESSION_ENDED } from "../hub/caller.ts";
import { InFlight } from "../in-flight.ts";
import { isObject, type JsonObject } from "../json.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, type Id, isId, keyOfId, RpcError } from "../protocol/messages.ts";
import { type Piece, verbatim } from "../protocol/verbatim.ts";

export interface Request extends Message {
  id: Id;
  method: string;
}

/** The way back to a client, for all that belongs to one request. */
export interface Reply {
  send(message: Message): void;
  /** Without a response, the request was cancelled. */
  end(response?: Message): void;
}

/** One request while it is being answered. */
export class Exchange {
  readonly id: Id;
  readonly send: (message: Message) => void;
  readonly #abort = new AbortController();
  #cancelled?: { reason: unknown };
  #onCancel?: (reason: unknown) => void;

  constructor(id: Id, send: (message: Message) => void) {
    this.id = id;
    this.send = send;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** For one listener. It stands in for `signal`, which is costly to make for every call. */
  whenCancelled(listener: (reason: unknown) => void): void {
    if (this.#cancelled) listener(this.#cancelled.reason);
    else this.#onCancel = listener;
  }

  cancel(reason: unknown): void {
    this.#cancelled = { reason };
    this.#abort.abort(reason);
    this.#onCancel?.(reason);
  }
}

export interface Handler {
  handle(method: string, params: JsonObject, exchange: Exchange): Promise<JsonObject>;
}

export function isMessage(value: unknown): value is Message {
  if (!isObject(value) || value.jsonrpc !== "2.0") return false;
  const { id, method, params } = value;
  const identified = isId(id);
  if (method === undefined) return isObject(value.error) || (identified && isObject(value.result));
  return typeof method === "string" && (identified || id === undefined) && isObject(params ?? {});
}

export function isRequest(message: Message): message is Request {
  return message.method !== undefined && message.id !== undefined;
}

/** A message between what frames it, as pieces to write in turn. To join a large one would copy it. */
export function encode(message: Message, before = "", after = ""): Piece[] {
  const result = message.result && verbatim(message.result);
  if (result) return [`${before}{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},"result":`, ...result, `}${after}`];
  const { id, method, params, result: plain, error } = message;
  return [before + JSON.stringify({ jsonrpc: "2.0", id, method, params, result: plain, error }) + after];
}

/** Whether a client loses nothing but a glimpse by missing it. */
export function isFleeting({ method }: Message): boolean {
  return method === "notifications/progress" || method === "notifications/message";
}

export function errorOf(error: unknown): NonNullable<Message["error"]> {
  if (error instanceof RpcError) return { code: error.code, message: error.message, data: error.data };
  const notFound = error instanceof Fault && error.kind === "not-found";
  return { code: notFound ? CODE.invalidParams : CODE.internal, message: messageOf(error) };
}

/** The requests of one client that have no answer yet. Each gets exactly one, unless it is cancelled. */
export class Requests {
  readonly #open = new InFlight<{ exchange: Exchange; reply: Reply }>();

  get size(): number {
    return this.#open.size;
  }

  has(id: unknown): boolean {
    return this.#open.get(keyOfId(id)) !== undefined;
  }

  async run({ id, method, params }: Request, reply: Reply, handler: Handler, key = keyOfId(id)): Promise<void> {
    const send = (message: Message): void => void (this.#open.get(key) === open && reply.send(message));
    const open = { exchange: new Exchange(id, send), reply };
    this.#open.set(key, open);
    let response: Message;
    try {
      response = { id, result: await handler.handle(method, params ?? {}, open.exchange) };
    } catch (error) {
      response = { id, error: errorOf(error) };
    }
    if (this.#open.get(key) !== open) return;
    this.#open.take(key);
    try {
      reply.end(response);
    } catch (error) {
      // A result can parse and still nest too deeply to be written.
      reply.end({ id, error: { code: CODE.internal, message: `The result cannot be sent: ${messageOf(error)}.` } });
    }
  }

  cancel(key: unknown, response?: Message, reason?: unknown): void {
    const open = this.#open.take(keyOfId(key));
    open?.reply.end(response);
    open?.exchange.cancel(reason);
  }

  close(): void {
    const error = { code: -32000, message: "The session ended before the answer came. The outcome is unknown." };
    for (const key of this.#open.keys()) {
      const id = this.#open.get(key)?.exchange.id;
      this.cancel(key, typeof key === "object" ? undefined : { id, error }, SESSION_ENDED);
    }
  }
}
