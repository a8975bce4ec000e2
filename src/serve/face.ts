import type { Caller } from "../hub/caller.ts";
import type { CallResult } from "../hub/calls/routed-call.ts";
import type { Session } from "../hub/session.ts";
import type { View } from "../hub/view.ts";
import type { JsonObject } from "../json.ts";

/** What a face adds to a view to make an MCP server of it. */
export interface Face {
  view: View;
  /** For a client that pauses a server after a few JSON-RPC errors. It gets failures as results, and no logs. */
  failsSoftly?: boolean;
  /** Over HTTP it answers as a 2025 server does, so that a client of both eras opens a session. */
  needsSessions?: boolean;
  /**
   * Who is behind a request. It may take members of its own out of `params`. What it returns wins over what the
   * client itself can do.
   */
  identify(params: JsonObject, session: Session, view: View): Partial<Omit<Caller, "session">>;
  /** The result to send for a call's answer. */
  finish?(answer: CallResult, caller: Caller): JsonObject | Promise<JsonObject>;
}
