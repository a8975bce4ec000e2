import { randomUUID } from "node:crypto";
import type { Progress } from "@modelcontextprotocol/client";
import type { JsonObject } from "../json.ts";
import type { Topic } from "../sources/catalog.ts";
import type { Connection } from "./connection.ts";

export type ChangeListener = (server: string, topic: Topic) => void;

/** One conversation with the hub: an MCP session, or everything that is sent without one under one token. */
export class Session {
  readonly id = randomUUID();
  /** By server name, the connection that this session last called. */
  readonly connections = new Map<string, Connection>();
  /** Servers that lost their state since this session last heard from them. */
  readonly lost = new Set<string>();
  /** By URI, the server whose result mentioned a resource. */
  readonly resourceLinks = new Map<string, string>();
  readonly listeners = new Set<ChangeListener>();
  ended = false;

  announce(server: string, topics: Iterable<Topic>): void {
    for (const topic of topics) for (const listener of this.listeners) listener(server, topic);
  }
}

/** Who is making one call, and where to send what the server says meanwhile. */
export interface Caller {
  session: Session;
  /** Where a face cannot tell these, the call stays within its session. */
  sender?: string;
  agent?: string;
  signal?: AbortSignal;
  /** For a caller that has only words, and needs the tool's schema to tell a number from text. */
  argumentsFor?(inputSchema: unknown): JsonObject;
  onProgress?(progress: Progress): void;
}
