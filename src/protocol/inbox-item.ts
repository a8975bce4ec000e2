import type { JsonObject } from "../json-values.ts";

// An item of the inbox, as chat, the console and the terminal show it. The console's page uses this too.

export const DECISIONS = { once: "Allow once", always: "Allow always", deny: "Deny" } as const;
export const RERUN = { once: "Run it again", deny: "Leave it" } as const;
export const WATCH = { once: "Allow the watch", deny: DECISIONS.deny } as const;
export const PROPOSAL = { once: "Add it", deny: "Do not add it" } as const;

/** By the word that `answer` takes, the decisions of each kind of item that asks for one. */
export const DECISIONS_OF: Partial<Record<InboxItem["kind"], { deny: string } & Record<string, string>>> = {
  approval: DECISIONS,
  host: DECISIONS,
  proposal: PROPOSAL,
  rerun: RERUN,
  watch: WATCH,
};

export interface InboxItem {
  id: string;
  /**
   * `host`: a confined server wants to reach the host in `subject`. `proposal`: a server is to be added.
   * `rerun`: a server stopped waiting for an answer, and the owner decides whether the call runs again. `watch`: an
   * agent wants to poll a tool that is not free to be polled. `sign-in` and `outage` are incidents, which end by
   * themselves. An outage is only told of, and is not listed. So is a `watch-end`, an incident that is closed from the
   * start: a watch has ended, and its own conversation cannot be told. A `tool-change` is closed from the start too.
   */
  kind:
    | "approval"
    | "host"
    | "proposal"
    | "question"
    | "rerun"
    | "watch"
    | "watch-end"
    | "tool-change"
    | "sign-in"
    | "outage";
  server: string;
  /** The tool, prompt or resource of the call, and its arguments. */
  subject?: string;
  arguments?: unknown;
  /** Who is asking, in words. */
  caller?: string;
  /** As in `elicitation/create`. For an incident, only a `message`. */
  params: JsonObject & { message: string };
  /** What the owner must know before they answer. It can come later than the item. */
  warning?: string;
  /** The variables that a proposed server gets and that are not set. `secret set` gives each. */
  missingKeys?: string[];
  askedAt: number;
  /** Its caller is asking the owner in place, so no message need be sent. */
  inPlace?: boolean;
  /** Whose own account a sign-in is about. */
  sender?: string;
  /** An `answered` item is `closed` once there is something to tell of what came of it. */
  status: "open" | "answered" | "closed";
  /** The answer in words, and where it was given. */
  answered?: { words: string; place: string };
  /** What came of it, or why it no longer waits. It may quote a server. */
  ending?: string;
}
