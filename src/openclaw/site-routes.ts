import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export function registerSite(_api: OpenClawPluginApi): void {}
