import type { JsonObject } from "../json.ts";
import { isRawNumber, numberOf, type RawNumber } from "../parse-json.ts";

// The words of MCP that both directions use.

export const MODERN_VERSION = "2026-07-28";
/** Newest first. */
export const LEGACY_VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
export const LATEST_LEGACY_VERSION = LEGACY_VERSIONS[0] as string;

export function eraOf(version: string): "modern" | "legacy" {
  return version === MODERN_VERSION ? "modern" : "legacy";
}

/** Keys in `_meta`. */
export const META = {
  version: "io.modelcontextprotocol/protocolVersion",
  capabilities: "io.modelcontextprotocol/clientCapabilities",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  subscription: "io.modelcontextprotocol/subscriptionId",
  task: "io.modelcontextprotocol/related-task",
  /** Ours: the OpenClaw session that a call to the gateway runs in. Its arguments may name no other. */
  sessionKey: "clawspan/sessionKey",
} as const;

export const EXTENSION = {
  tasks: "io.modelcontextprotocol/tasks",
  apps: "io.modelcontextprotocol/ui",
  skills: "io.modelcontextprotocol/skills",
} as const;

export const CODE = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  /** What 2025 used for a resource that does not exist. */
  resourceNotFound: -32002,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
  urlElicitationRequired: -32042,
  userRejected: -1,
} as const;

/** The capability of a client that takes both kinds of question. */
export const ELICITATION = { form: {}, url: {} };

/** Least severe first. */
export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

export type Id = string | number | RawNumber;

export function isId(value: unknown): value is Id {
  return typeof value === "string" || numberOf(value) !== undefined;
}

/** The same for two readings of one id, as a key in a map. */
export function keyOfId(id: unknown): unknown {
  return isRawNumber(id) ? `\0${id}` : id;
}

/** A request has a method and an id, a notification only a method, and an answer a result or an error. */
export interface Message {
  jsonrpc?: "2.0";
  id?: Id;
  method?: string;
  params?: JsonObject;
  result?: JsonObject;
  error?: { code: number; message: string; data?: unknown };
}

/** A JSON-RPC error, which travels as one. */
export class RpcError extends Error {
  readonly code: number;
  readonly data?: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

export function methodNotFound(method: string): RpcError {
  return new RpcError(CODE.methodNotFound, `Method not found: ${method}`);
}

/** Whether a result is a tool's own error. Some servers write the flag as text or as a number. */
export function isFailure({ isError }: JsonObject): boolean {
  return isError !== "false" && Boolean(numberOf(isError) ?? isError);
}

/** Text as it travels in an `Mcp-*` header. */
export function toHeader(text: string): string {
  const plain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !/^=\?base64\?.*\?=$/.test(text);
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/** Nothing if its base64 or UTF-8 is malformed, since a proxy may have read that in another way. */
export function fromHeader(value: string): string | undefined {
  const [, encoded] = /^=\?base64\?(.*)\?=$/.exec(value) ?? [];
  if (encoded === undefined) return value;
  const text = Buffer.from(encoded, "base64").toString();
  return Buffer.from(text).toString("base64") === encoded ? text : undefined;
}

/** What a 2026 request repeats in its `Mcp-Name` header. */
export function nameHeaderOf(method: string, params: JsonObject | undefined): unknown {
  if (/^tasks\/(get|update|cancel)$/.test(method)) return params?.taskId;
  return method === "resources/read"
    ? params?.uri
    : /^(tools\/call|prompts\/get)$/.test(method)
      ? params?.name
      : undefined;
}
