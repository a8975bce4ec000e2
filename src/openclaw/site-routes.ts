import type { IncomingMessage, ServerResponse } from "node:http";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { resident } from "./resident.ts";
import type { Site } from "./site.ts";

export const SITE_PATH = "/clawspan";
/** Beside the site, because the host refuses routes that overlap and differ in `auth`. */
const TAB_PATH = "/clawspan-tab";

/** The handler returns at once: the host would put off a reload for as long as one runs. */
function onSite(handle: (site: Site, request: IncomingMessage, response: ServerResponse) => void) {
  return (request: IncomingMessage, response: ServerResponse): true => {
    const { bridge } = resident();
    if (bridge) handle(bridge.site, request, response);
    else response.writeHead(503, { "retry-after": "1" }).end();
    return true;
  };
}

export function registerSite(api: OpenClawPluginApi): void {
  // The host tries the longest prefix first, so the facades keep their route.
  api.registerHttpRoute({
    path: SITE_PATH,
    auth: "plugin",
    match: "prefix",
    handler: onSite((site, request, response) => site.handle(request, response)),
  });
  api.registerHttpRoute({
    path: TAB_PATH,
    auth: "gateway",
    match: "exact",
    handler: onSite((site, _request, response) => site.handleTab(response)),
  });
  api.session.controls.registerControlUiDescriptor({
    surface: "tab",
    id: "console",
    label: "Clawspan",
    description: "MCP servers, their tools, approvals and calls.",
    icon: "plug",
    group: "control",
    path: TAB_PATH,
    requiredScopes: ["operator.admin"],
  });
}
