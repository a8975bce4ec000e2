// What the console's page and its HTTP API say to each other. The page is checked without Node's types, so this
// imports none of the hub's. `api.ts` does not compile unless the hub's records fit these.

import type { InboxItem } from "../../protocol/inbox-item.ts";
import type { ServerStatus } from "../../protocol/server-status.ts";

export type Json = Record<string, unknown>;

export interface ServerCard extends ServerStatus {
  /** In bytes, for a server whose processes run here. */
  memory?: number;
  /** A sign-in that has begun, while its link works. Only the owner is shown it. */
  signIn?: { link?: string; userCode?: string };
  /** The variables that it is off for want of. */
  missingKeys?: string[];
}

export interface State {
  /** False for a key that may only look. */
  canAct: boolean;
  /** What is wrong with the config as a whole. */
  complaints: string[];
  servers: ServerCard[];
  /** It changes when any tool does. */
  toolsVersion: string;
  /** What waits for the owner, oldest first. */
  inbox: InboxItem[];
  grants: GrantEntry[];
}

/** An "Allow always". */
export interface GrantEntry {
  server: string;
  tool: string;
  holder: string;
  /** The holder in words. */
  label?: string;
  grantedAt: number;
}

export interface ServerOptions {
  /** What it runs or reaches. */
  target: string;
  /** By their dotted keys. A value that could be a key is `…`. */
  options: Json;
}

/** What the page shows of each server in the `data` of `find`. */
export interface FoundServer {
  name: string;
  description: string;
  version: string;
  publisher: string;
  runs?: string;
  deprecated: boolean;
  statusMessage?: string;
  needs: { key: string; description: string; secret: boolean; choices?: string[] }[];
  /** Why it cannot be added. */
  problem?: string;
}

/** The same for `secret list`. */
export interface StoredKey {
  name: string;
  savedAt: number;
  servers: string[];
  hiddenBy?: string;
}

export interface ToolEntry {
  server: string;
  /** With its server's prefix. */
  name: string;
  description?: string;
  inputSchema: Json;
  annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean };
}

export interface FileParameter {
  name: string;
  /** One file, a list of them, text that may come from one, or a value with a file somewhere inside it. */
  takes: "file" | "files" | "text" | "inside";
}

/** The binary content of one block of a result. */
export interface ShownFile {
  name: string;
  mimeType: string;
  /** Only if the block's own is not standard base64. */
  base64?: string;
}

export interface CallEntry {
  at: number;
  server: string;
  subject: string;
  caller?: string;
  ms: number;
  outcome: string;
  arguments?: string;
  result?: string;
}

/** A call that is held, running or uncollected. */
export interface OpenCall {
  id: string;
  server?: string;
  subject?: string;
  state: string;
  hasEnded: boolean;
  caller: string;
  startedAt: number;
  progress?: { progress?: number; total?: number };
  progressText: string;
}

export interface WatchEntry {
  id: string;
  server: string;
  subject: string;
  state: string;
  caller: string;
  note: string;
  /** Absent if its server tells of changes. */
  everySeconds?: number;
  changedAt?: number;
  expiresAt: number;
  /** Why its last look failed. */
  problem?: string;
}

export interface LogEntry {
  at: number;
  text: string;
}

export interface FormAnswer {
  action: "accept" | "decline";
  content?: Json;
}

/** `GET api/<name>`, with what it takes as the query. Any key may read these. */
export interface Reads {
  state(): State;
  options(query: { server: string }): ServerOptions;
  tools(): ToolEntry[];
  fileParameters(query: { server: string; name: string }): FileParameter[];
  /** Also one that has been answered or closed lately. */
  item(query: { id: string }): { item?: InboxItem };
  /** Those of every server, if the name is empty. */
  calls(query: { server: string }): CallEntry[];
  /** The `notes` say if some calls were left out. */
  work(): { calls: OpenCall[]; notes: string[]; watches: WatchEntry[] };
  log(query: { server: string }): LogEntry[];
}

/** `POST api/<name>`, with what it takes as JSON. These are the owner's alone. */
export interface Acts {
  /** Runs a command of the one table. `options` are named as in the code, and `data` is what `--json` prints. */
  command(body: { name: string; args: string[]; options?: Json }): {
    data: unknown;
    text: string;
    notes: string[];
    failed: boolean;
  };
  /** Stores the value of a masked field. `text` says which servers get it. */
  secret(body: { name: string; value: string }): { text: string };
  /**
   * It is given the name and the id of each file that its arguments refer to. `POST api/upload?name=<name>` takes a
   * file's bytes, and answers with `{ id }`. The `files` that come back are in step with the result's content.
   */
  call(body: { name: string; arguments: Json; files: [string, string][] }): {
    result?: Json;
    /** A server's own JSON-RPC error, in place of a result. */
    error?: { code: number; message: string; data?: unknown };
    files: (ShownFile | null)[];
  };
  /** `warning` is the one that the page showed. A `null` in the content is a field that was emptied. */
  answer(body: FormAnswer & { id: string; warning?: string }): InboxItem;
}

/** The caller of a call that is tried in the console. */
export const CONSOLE_CALLER = "console";
/** Carries the page's key. */
export const KEY_HEADER = "x-clawspan-key";
/** Carries a single-use code to `POST api/session`, which answers with `{ key }`. `DELETE` signs out. */
export const CODE_HEADER = "x-clawspan-code";
