import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { SITE_PATH } from "../config/paths.ts";
import { onBridge } from "./shared-state.ts";

/** Beside the site, because the host refuses routes that overlap and differ in `auth`. */
const TAB_PATH = "/clawspan-tab";

export function registerSite(api: OpenClawPluginApi): void {
  // The host tries the longest prefix first, so the facades keep their route.
  api.registerHttpRoute({
    path: SITE_PATH,
    auth: "plugin",
    match: "prefix",
    handler: onBridge(({ site }, request, response) => site.handle(request, response)),
  });
  api.registerHttpRoute({
    path: TAB_PATH,
    auth: "gateway",
    match: "exact",
    handler: onBridge(({ site }, request, response) => site.handleTab(request, response)),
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
