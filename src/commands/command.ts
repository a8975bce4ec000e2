import type { Face } from "../advice.ts";
import type { Caller } from "../hub/caller.ts";
import type { Server } from "../hub/catalog/server.ts";
import type { Hub } from "../hub/hub.ts";
import type { JsonObject } from "../json-values.ts";
import type { Terminal } from "./terminal.ts";

export interface Output {
  /** What `--json` prints. */
  data: unknown;
  text: string;
  /** Remarks beside the output proper, which a shell sends to stderr. */
  notes?: string[];
  failed?: boolean;
  /** The id of an inbox item that a chat is to be shown in the place of `text`. */
  item?: string;
  /** Colours one line of `text`, after it has been made printable. */
  paint?(line: string, index: number): string;
}

/** Brings the host's list of servers up to date, and tells how some prefixes have fared. */
export type Publish = (prefixes: string[]) => Promise<{ entries: string[]; refused: string[]; unwritten?: string }>;

/** Who writes in a session, and through which account of which channel. */
export interface Sender {
  channel?: string;
  accountId?: string;
  id?: string;
  /** The key of the entry of a `toolsBySender` that is theirs. */
  keyIn(toolsBySender: JsonObject): string | undefined;
}

/** What the turn of the person who sends a command in chat would have. */
export interface Reach {
  sender: Sender;
  /** Takes the server's own name for a tool, or that of one which OpenClaw adds, such as `prompts_get`. */
  mayCall(server: Server, tool: string): boolean;
  /** Whether they may call anything of a server. */
  has(server: Server): boolean;
}

export interface Context {
  hub: Hub;
  caller: Caller;
  /** A phone has no room for tables. */
  face: Face;
  /** The hub was opened for this command, and ends with it. */
  fleeting: boolean;
  /** Set in a group chat, whose readers are shown only the calls and watches of that conversation. */
  group?: string;
  /** Set in the console: its address in the owner's browser, which may have come through a forwarded port. */
  siteUrl?: string;
  /** Set in chat. */
  reach?: Reach;
  /** Set in a gateway. */
  publish?: Publish;
  /** Absent in chat. */
  terminal?: Terminal;
}

export type Command = (context: Context, args: string[], options: JsonObject) => Promise<Output>;
