import type { Tool } from "@modelcontextprotocol/client";
import type { JsonObject } from "../../json-values.ts";
import type { CallRequest } from "../../protocol/call-request.ts";
import type { Caller } from "../caller.ts";
import type { Naming } from "../catalog/naming.ts";
import type { Server } from "../catalog/server.ts";
import type { Subscription } from "../pool/subscriptions.ts";
import type { WrittenFile } from "./written-files.ts";

/** A request, and the server that it is for. */
export interface RoutedCall {
  server: Server;
  /** As the caller sent it, with the name that the caller knows. */
  request: CallRequest;
  naming: Naming;
  caller: Caller;
  /** Its arguments are those that were shown for approval, and go out as they are. */
  settled?: boolean;
  /** What `resources/subscribe` sets up. */
  subscription?: Subscription;
}

export interface CallResult {
  result: JsonObject;
  /** The server's definition of the tool that was called. */
  tool?: Tool;
  /** What a local server has just written, for a caller that cannot reach its folder. */
  written?: WrittenFile[];
  /** The id of the call, if it goes on in the background and this result only says so. */
  runningAs?: string;
}
