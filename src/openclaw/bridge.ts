import type { OpenClawPluginApi, PluginCommandContext } from "openclaw/plugin-sdk/plugin-entry";
import { loadEveryChunk } from "../chunks.ts";
import { acceptCommands } from "../cli/control-server.ts";
import { ConfigLoader } from "../config/loader.ts";
import { findPaths } from "../config/paths.ts";
import { Hub } from "../hub/hub.ts";
import { Agents } from "./agents.ts";
import { answerChatCommand, type ChatReply } from "./chat.ts";
import { EntrySync } from "./entry-sync.ts";
import { Facades } from "./facades.ts";
import { Host } from "./host.ts";
import { resident } from "./resident.ts";
import { SenderReload } from "./sender-reload.ts";
import { Site } from "./site.ts";
import { catchStrays } from "./strays.ts";

/** A digest of the source and its libraries, which the bundler fills in. */
declare const BUILD: string;

/** How long the hub waits for the next copy of the plugin. A reload takes a second; after a disable, none comes. */
const HANDOVER_MS = 10_000;

/** The hub inside the gateway. It outlives a reload of the plugin, because the host's MCP sessions do. */
export class Bridge {
  readonly build = BUILD;
  readonly agents: Agents;
  readonly facades: Facades;
  readonly site: Site;
  readonly #hub: Hub;
  readonly #host: Host;
  readonly #entries: EntrySync;
  readonly #senderReload: SenderReload;
  readonly #stopCommands: () => Promise<void>;
  readonly #stopCatching: () => void;
  #handover?: NodeJS.Timeout;
  /** Set by the first reload, after which the files that this hub came from are gone. */
  #loaded?: Promise<void>;

  constructor(hub: Hub, host: Host, stopCommands: () => Promise<void>) {
    this.#hub = hub;
    this.#host = host;
    this.#stopCommands = stopCommands;
    this.#stopCatching = catchStrays(host);
    this.agents = new Agents(hub, host);
    this.facades = new Facades(hub, this.agents);
    this.site = new Site(hub, host);
    this.#entries = new EntrySync(hub, host, this.facades);
    this.#senderReload = new SenderReload(host);
  }

  resume(api: OpenClawPluginApi): void {
    clearTimeout(this.#handover);
    this.#host.api = api;
    for (const complaint of this.#host.complaints) this.#host.warn(complaint);
    this.#entries.start();
    this.#senderReload.start();
  }

  async detach(): Promise<void> {
    this.#entries.stop();
    this.#senderReload.stop();
    clearTimeout(this.#handover);
    this.#handover = setTimeout(() => this.close(), HANDOVER_MS).unref();
    this.#loaded ??= loadEveryChunk();
    await this.#loaded;
  }

  chat(name: string, context: PluginCommandContext): Promise<ChatReply> {
    return answerChatCommand(this.#hub, this.#host.api, name, context, [
      ...this.#host.complaints,
      ...this.#entries.complaints,
      ...this.#senderReload.complaints,
    ]);
  }

  async close(): Promise<void> {
    if (resident().bridge !== this) return;
    resident().bridge = undefined;
    clearTimeout(this.#handover);
    this.#entries.stop();
    this.#senderReload.stop();
    this.agents.close();
    await Promise.allSettled([this.facades.close(), this.site.close(), this.#stopCommands(), this.#hub.close()]);
    this.#stopCatching();
  }
}

/** Hands the running hub to a new copy of the plugin, or starts one if there is none of this build. */
export async function attach(api: OpenClawPluginApi, hostState: string): Promise<void> {
  const shared = resident();
  if (shared.bridge?.build !== BUILD) {
    await shared.bridge?.close();
    const host = new Host(api);
    const loader = new ConfigLoader(findPaths({ hostState }), (ref, path) => host.resolveSecret(ref, path));
    const hub = await Hub.open(loader, host);
    shared.bridge = new Bridge(hub, host, await acceptCommands(hub, "gateway"));
    hub.stayCurrent();
  }
  shared.bridge.resume(api);
}
