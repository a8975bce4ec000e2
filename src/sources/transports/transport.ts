import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Message } from "../../protocol/messages.ts";
import type { Sandbox } from "../process/sandbox/sandbox.ts";

export type TransportName = "stdio" | "streamable-http" | "sse" | "gateway";

export interface SendOptions {
  /** The call that a request is part of. */
  call?: number;
  /** The definition of the tool that it calls. */
  tool?: Tool;
}

/** Carries messages to one server and back. */
export interface Transport {
  readonly name: TransportName;
  /** Whether the other end can remember anything between calls. */
  readonly stateful: boolean;
  /** Whether it answered `initialize` with a stream, on which it could also ask. */
  readonly streams?: boolean;
  /** Why the other end went away, if it did. */
  readonly failure?: Fault;
  readonly pid?: number;
  readonly sandbox?: Sandbox;
  readonly sessionId?: string;
  /** What a process last wrote to stderr, ready to append to an error. */
  readonly lastWords?: string;
  /** The protocol version that the handshake tries, and then the one that it agreed on. */
  version?: string;
  /** `call` is the one on whose stream the message came. */
  onmessage?: (message: Message, call?: number) => void;
  /** The answer to a request came, but cannot be delivered. */
  onlost?: (id: number, fault: Fault) => void;
  onclose?: () => void;
  /** Notifications may have been missed. */
  ongap?: () => void;
  start(): Promise<void>;
  /** Goes on in a session that is open already, with no handshake. */
  joinSession?(id: string): void;
  /** Fails with a `Fault` if the message was refused, or if a request's answer can no longer come. */
  send(message: Message, options?: SendOptions): Promise<void> | undefined;
  /** Nobody waits for this request any more. */
  release?(id: number): void;
  /** Resolves once nothing of it is left, and is harmless when called twice. A remote session can be left open. */
  close(keepSession?: boolean): Promise<void>;
}

export function tooLarge(bytes: number = LIMITS.messageBytes): Fault {
  return new Fault("limit", `it sent a message over the limit of ${bytes >> 20} MiB.`);
}
