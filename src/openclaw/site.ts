import type { Hub } from "../hub/hub.ts";
import type { Host } from "./host.ts";

/** The hub's web pages and its token endpoint, on the gateway's port. */
export class Site {
  constructor(_hub: Hub, _host: Host) {}

  async close(): Promise<void> {}
}
