import type { Answer } from "../hub/call.ts";
import type { Caller, Session } from "../hub/session.ts";
import type { View } from "../hub/view.ts";
import type { JsonObject } from "../json.ts";

/** What a face adds to a view to make an MCP server of it. */
export interface Face {
  view: View;
  /**
   * Who is behind a request. It may take members of its own out of `params`. What it returns wins over what the
   * client itself can do.
   */
  identify(params: JsonObject, session: Session): Partial<Omit<Caller, "session">>;
  /** The result to send for a call's answer. */
  finish?(answer: Answer, caller: Caller): JsonObject | Promise<JsonObject>;
}
