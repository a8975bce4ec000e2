import type { Secrets } from "../config/secrets.ts";
import { Fault, messageOf } from "../errors.ts";
import { InFlight } from "../in-flight.ts";
import { type JsonObject, nestsTooDeep, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, type Id, keyOfId, META, RpcError } from "../protocol/messages.ts";
import { Deadline } from "../time.ts";
import { tooSlow } from "./pending-calls.ts";
import { redactMessage } from "./redaction.ts";
import type { SendOptions, Transport } from "./transports/transport.ts";

export interface RequestOptions extends SendOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** The requester checks the nesting of each item itself, so that one item cannot cost the list. */
  isList?: boolean;
  /** For `subscriptions/listen`. */
  onAcknowledged?(): void;
}

/** Takes what a server sends of its own accord. `call` is the one on whose stream it came. */
export interface Handlers {
  onRequest(method: string, params: JsonObject, withdrawn: AbortSignal, call?: number): Promise<JsonObject>;
  onNotification(method: string, params: JsonObject, call?: number): void;
}

interface Pending {
  method: string;
  options: RequestOptions;
  resolve(result: JsonObject): void;
  reject(error: unknown): void;
  /** Removes its timer and its listener. */
  disarm?(): void;
}

/** A request that opens a conversation is never cancelled: the server may not be ready for anything else. */
const OPENING = /^(initialize|server\/discover)$/;

/**
 * The client's half of JSON-RPC on one transport. It stands in for the SDK's client, which spends more on validating a
 * message than a whole relayed call may cost.
 */
export class RpcClient {
  readonly transport: Transport;
  /** What every request carries in `_meta`, from 2026 on. */
  envelope?: JsonObject;
  /** How many messages the server has sent. */
  heard = 0;
  closed = false;
  onclose?: () => void;

  readonly #handlers: Handlers;
  readonly #log: Log;
  readonly #pending = new InFlight<Pending, number>();
  /** The server's requests that are being answered. */
  readonly #serving = new Map<unknown, AbortController>();
  #nextId = 1;

  constructor(transport: Transport, handlers: Handlers, log: Log, secrets: Secrets) {
    this.transport = transport;
    this.#handlers = handlers;
    this.#log = log;
    transport.onmessage = (message, call) => {
      try {
        this.#receive(redactMessage(message, secrets), call);
      } catch (error) {
        log.warn(`one of its messages could not be handled: ${messageOf(error)}`);
      }
    };
    transport.onlost = (id, fault) => this.#take(id)?.reject(fault);
    transport.onclose = () => {
      this.closed = true;
      this.onclose?.();
      for (const id of this.#pending.keys()) this.#take(id)?.reject(this.closedFault);
      for (const serving of this.#serving.values()) serving.abort();
    };
  }

  get closedFault(): Fault {
    return (
      this.transport.failure ??
      new Fault("outcome-unknown", "Clawspan ended its connection, and any work that it was doing.")
    );
  }

  /** Rejects with the server's own `RpcError`, or with a `Fault`. */
  request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      if (this.closed) throw new Fault("session-lost", "its connection ended before the call was sent.");
      const { timeoutMs, signal } = options;
      signal?.throwIfAborted();
      const id = this.#nextId++;
      const pending: Pending = { method, options, resolve, reject };
      this.#pending.set(id, pending);
      if (timeoutMs !== undefined || signal) {
        const deadline = timeoutMs ? new Deadline(timeoutMs, () => this.#giveUp(id, tooSlow(timeoutMs))) : undefined;
        const abort = (): void => this.#giveUp(id, signal?.reason);
        signal?.addEventListener("abort", abort);
        pending.disarm = () => {
          deadline?.clear();
          signal?.removeEventListener("abort", abort);
        };
      }
      const sent = this.envelope && !params._meta ? { ...params, _meta: this.envelope } : params;
      const fail = (error: unknown): void => this.#take(id)?.reject(error);
      try {
        this.transport.send({ jsonrpc: "2.0", id, method, params: sent }, options)?.catch(fail);
      } catch (error) {
        fail(error);
      }
    });
  }

  async notify(method: string, params?: JsonObject): Promise<void> {
    if (!this.closed) await this.transport.send({ jsonrpc: "2.0", method, params });
  }

  /** In a session that another process began, an id that it used may still get its answer. */
  skipEarlierIds(): void {
    this.#nextId = Date.now();
  }

  /** Cancels the requests of one call. */
  abandon(call: number, reason: Fault): void {
    if (this.closed) return;
    for (const id of this.#pending.keys()) if (this.#pending.get(id)?.options.call === call) this.#giveUp(id, reason);
  }

  #take(id: number): Pending | undefined {
    const pending = this.#pending.take(id);
    if (!pending) return undefined;
    pending.disarm?.();
    this.transport.release?.(id);
    return pending;
  }

  #giveUp(requestId: number, reason: unknown): void {
    const pending = this.#take(requestId);
    pending?.reject(reason);
    if (!pending || OPENING.test(pending.method)) return;
    const params = { requestId, reason: "The client no longer waits for it.", _meta: this.envelope };
    this.notify("notifications/cancelled", params).catch((error) => this.#log.debug(messageOf(error)));
  }

  #receive(message: Message, call: number | undefined): void {
    const { id, method, params = {} } = message;
    this.heard++;
    if (method === undefined) this.#settle(message);
    // A server that logs to stdout may print the very request that it was sent.
    else if (id !== undefined && this.#pending.get(id as number)?.method === method && method !== "ping") return;
    else if (id !== undefined)
      this.#serve(id, method, params, call).catch((error) => this.#log.debug(messageOf(error)));
    else if (nestsTooDeep(params))
      this.#log.warn(`its ${method} nests more than ${LIMITS.nesting} levels, and was dropped.`);
    else if (method === "notifications/cancelled") this.#withdraw(params.requestId);
    else if (method === "notifications/subscriptions/acknowledged") {
      this.#pending.get(Number(valueAt(params, "_meta", META.subscription)))?.options.onAcknowledged?.();
    } else this.#handlers.onNotification(method, params, call);
  }

  #settle({ id, result, error }: Message): void {
    // Some servers send a number back as a string. An error with no id is about the only request, if that
    // is the handshake or the server could not read it.
    const [only] = id === undefined && this.#pending.size === 1 ? this.#pending.keys() : [];
    const unread = error?.code === CODE.parse || error?.code === CODE.invalidRequest;
    const isAboutOnly = only !== undefined && (unread || OPENING.test(`${this.#pending.get(only)?.method}`));
    const pending = this.#take(isAboutOnly ? only : Number(id));
    if (!pending) this.#log.debug(`nobody waits for its answer to request ${id}${error ? `: ${error.message}` : ""}`);
    else if (nestsTooDeep(pending.options.isList ? error : (error ?? result))) {
      pending.reject(new Fault("limit", `its answer nests more than ${LIMITS.nesting} levels, which is the limit.`));
    } else if (error) pending.reject(new RpcError(error.code, error.message, error.data));
    else pending.resolve(result ?? {});
  }

  #withdraw(id: unknown): void {
    this.#serving.get(keyOfId(id))?.abort();
    // This is how a 2026 server ends a subscription over stdio.
    if (this.#pending.get(id as number)?.options.onAcknowledged) {
      this.#take(id as number)?.reject(new Fault("outcome-unknown", "it ended the subscription."));
    }
  }

  async #serve(id: Id, method: string, params: JsonObject, call: number | undefined): Promise<void> {
    const withdrawn = new AbortController();
    const answer: Message = { jsonrpc: "2.0", id };
    this.#serving.set(keyOfId(id), withdrawn);
    try {
      if (nestsTooDeep(params)) throw new RpcError(CODE.invalidParams, `It nests more than ${LIMITS.nesting} levels.`);
      answer.result = method === "ping" ? {} : await this.#handlers.onRequest(method, params, withdrawn.signal, call);
    } catch (error) {
      const { code, data } = error instanceof RpcError ? error : { code: CODE.internal, data: undefined };
      answer.error = { code, message: messageOf(error), data };
    }
    this.#serving.delete(keyOfId(id));
    if (!withdrawn.signal.aborted) await this.transport.send(answer);
  }
}
