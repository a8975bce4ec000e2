import type { IncomingMessage, ServerResponse } from "node:http";
import type { Bridge } from "./bridge.ts";

/**
 * OpenClaw loads the plugin twice, once for routes and once for hooks, and again on each reload. What must be shared
 * between those copies, or outlive them, lives here.
 */
export interface SharedState {
  bridge?: Bridge;
  /** The build that the bridge is of. */
  build?: string;
  /** The entries for which the loaded plugin has the host open a session for each sender. */
  perSenderKeys?: string[];
}

const KEY = Symbol.for("clawspan.resident");

/** A route's handler. It returns at once: the host would put off a reload for as long as one runs. */
export function onBridge(handle: (bridge: Bridge, request: IncomingMessage, response: ServerResponse) => void) {
  return (request: IncomingMessage, response: ServerResponse): true => {
    const { bridge } = sharedState();
    if (bridge) handle(bridge, request, response);
    else response.writeHead(503, { "retry-after": "1" }).end();
    return true;
  };
}

export function sharedState(): SharedState {
  const holder = globalThis as { [KEY]?: SharedState };
  holder[KEY] ??= {};
  return holder[KEY];
}
