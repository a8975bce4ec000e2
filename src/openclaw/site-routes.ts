import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { resident } from "./resident.ts";

export const SITE_PATH = "/clawspan";

export function registerSite(api: OpenClawPluginApi): void {
  // The host tries the longest prefix first, so the facades keep their route.
  api.registerHttpRoute({
    path: SITE_PATH,
    auth: "plugin",
    match: "prefix",
    // It returns at once: the host would put off a reload for as long as a handler runs.
    handler: (request, response) => {
      const { bridge } = resident();
      if (bridge) bridge.site.handle(request, response);
      else response.writeHead(503, { "retry-after": "1" }).end();
      return true;
    },
  });
}
