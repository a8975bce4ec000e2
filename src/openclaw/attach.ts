import type { OpenClawPluginApi, OpenClawPluginServiceContext } from "openclaw/plugin-sdk/plugin-entry";
import { ConfigLoader } from "../config/loader.ts";
import { findPaths } from "../config/paths.ts";
import { Hub } from "../hub/hub.ts";
import { Bridge } from "./bridge.ts";
import { Host } from "./host.ts";
import { sharedState } from "./shared-state.ts";

/** A digest of the source and its libraries, which the bundler fills in. */
declare const BUILD: string;

/** Hands the running hub to a new copy of the plugin, or starts one if there is none of this build. */
export async function attach(api: OpenClawPluginApi, service: OpenClawPluginServiceContext): Promise<void> {
  const shared = sharedState();
  if (!shared.bridge || shared.build !== BUILD) {
    await shared.bridge?.close();
    const host = new Host(api);
    const loader = new ConfigLoader(findPaths({ hostState: service.stateDir }), (ref, path) =>
      host.resolveSecret(ref, path),
    );
    const hub = await Hub.open(loader, host);
    shared.bridge = new Bridge(hub, host, () => {
      shared.bridge = undefined;
    });
    shared.build = BUILD;
    await shared.bridge.ready;
    hub.stayCurrent("gateway");
  }
  shared.bridge?.resume(api, service, shared.perSenderKeys ?? []);
}
