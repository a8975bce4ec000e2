import type { Bridge } from "./bridge.ts";

/**
 * OpenClaw loads the plugin twice, once for routes and once for hooks, and again on each reload. What must be shared
 * between those copies, or outlive them, lives here.
 */
export interface Resident {
  bridge?: Bridge;
}

const KEY = Symbol.for("clawspan.resident");

export function resident(): Resident {
  const holder = globalThis as { [KEY]?: Resident };
  holder[KEY] ??= {};
  return holder[KEY];
}
