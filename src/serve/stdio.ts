import {
  INVALID_REQUEST,
  type JSONRPCMessage,
  PARSE_ERROR,
  parseJSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/server";
import { serveStdio as serveEras } from "@modelcontextprotocol/server/stdio";
import type { View } from "../hub/view.ts";
import { valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { readLines } from "../lines.ts";
import { settlesWithin } from "../time.ts";
import { relayChanges } from "./changes.ts";
import { createServer } from "./mcp-server.ts";

/** This process's standard streams. Unlike the SDK's transport, a bad or oversized line costs only itself. */
class StandardStreams implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  /** Resolves when the client has gone. */
  readonly done = Promise.withResolvers<void>();
  readonly #unanswered = new Set<unknown>();
  #onAnswered?: () => void;

  async start(): Promise<void> {
    const tooLong = `The message is over the limit of ${LIMITS.messageBytes >> 20} MiB.`;
    readLines(
      process.stdin,
      (line) => this.#receive(line),
      () => this.#refuse(null, INVALID_REQUEST, tooLong),
    );
    process.stdout.on("error", () => this.done.resolve());
    process.stdin.on("error", () => this.done.resolve());
    process.stdin.on("end", async () => {
      // A script that pipes its requests in still gets its answers.
      const answered = new Promise<void>((resolve) => {
        this.#onAnswered = resolve;
      });
      if (this.#unanswered.size > 0) await settlesWithin(answered, LIMITS.discoveryWaitMs + LIMITS.closeStepMs);
      this.done.resolve();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    process.stdout.write(`${JSON.stringify(message)}\n`);
    if (!("method" in message)) this.#unanswered.delete(message.id);
    if (this.#unanswered.size === 0) this.#onAnswered?.();
  }

  async close(): Promise<void> {
    process.stdin.destroy();
    this.done.resolve();
    this.onclose?.();
  }

  #receive(line: string): void {
    let value: unknown;
    let messages: JSONRPCMessage[] = [];
    try {
      value = JSON.parse(line);
      messages = [value].flat().map(parseJSONRPCMessage);
    } catch {
      if (value === undefined) this.#refuse(null, PARSE_ERROR, "The line is not valid JSON.");
      else this.#refuse(valueAt(value, "id") ?? null, INVALID_REQUEST, "The line is not a JSON-RPC 2.0 message.");
    }
    for (const message of messages) {
      if ("method" in message && message.method !== "subscriptions/listen") {
        if ("id" in message) this.#unanswered.add(message.id);
        else if (message.method === "notifications/cancelled") this.#unanswered.delete(message.params?.requestId);
      }
      this.onmessage?.(message);
    }
  }

  #refuse(id: unknown, code: number, message: string): void {
    void this.send({ jsonrpc: "2.0", id, error: { code, message } } as JSONRPCMessage);
  }
}

/** Serves one client of either era. `done` resolves when that client has gone. */
export function serveStdio(view: View): { done: Promise<void>; close(): Promise<void> } {
  const session = view.hub.openSession();
  const transport = new StandardStreams();
  const handle = serveEras(
    async () => {
      const server = await createServer({ view, identify: () => ({}) }, session);
      server.onclose = relayChanges(view, session, server);
      return server;
    },
    { transport },
  );
  return { done: transport.done.promise, close: () => handle.close() };
}
