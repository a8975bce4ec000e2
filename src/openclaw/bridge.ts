import type {
  OpenClawPluginApi,
  OpenClawPluginServiceContext,
  PluginCommandContext,
} from "openclaw/plugin-sdk/plugin-entry";
import { acceptCommands } from "../cli/control-server.ts";
import { carryOutProposals } from "../cli/proposals.ts";
import type { Publish } from "../commands/command.ts";
import { upgradeNotice } from "../config/upgrade.ts";
import type { Hub } from "../hub/hub.ts";
import { loadEverything } from "../lazy.ts";
import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";
import { answerChatCommand, type ChatReply, isOwner } from "./chat/commands.ts";
import { InboxChat } from "./chat/inbox-chat.ts";
import { HostMessenger } from "./chat/messenger.ts";
import { EntrySync } from "./facades/entry-sync.ts";
import { Facades } from "./facades/facades.ts";
import { SenderReload } from "./facades/sender-reload.ts";
import type { Host } from "./host.ts";
import { GatewaySite } from "./site.ts";
import { Agents } from "./turns/agents.ts";
import { proposalTeller } from "./turns/proposal-message.ts";
import { containUncaughtErrors } from "./uncaught-errors.ts";

/** How long the hub waits for the next copy of the plugin. A reload takes a second; after a disable, none comes. */
const HANDOVER_MS = 10_000;

/** The hub inside the gateway. It outlives a reload of the plugin, because the host's MCP sessions do. */
export class Bridge {
  readonly agents: Agents;
  readonly facades: Facades;
  readonly inbox: InboxChat;
  readonly site: GatewaySite;
  readonly #hub: Hub;
  readonly #host: Host;
  readonly #entries: EntrySync;
  readonly #senderReload: SenderReload;
  readonly #commands: Promise<() => Promise<void>>;
  readonly #stopCatching: () => void;
  readonly #publish: Publish = (keys) => this.#entries.publish(keys);
  readonly #onClosing: () => void;
  #closed = false;
  #handover?: NodeJS.Timeout;
  /** Set by the first reload, after which the files that this hub came from are gone. */
  #loaded?: Promise<void>;

  constructor(hub: Hub, host: Host, onClosing: () => void) {
    this.#onClosing = onClosing;
    this.#hub = hub;
    this.#host = host;
    this.#stopCatching = containUncaughtErrors(host);
    this.agents = new Agents(hub, host);
    this.facades = new Facades(hub, this.agents);
    this.inbox = new InboxChat(hub, new HostMessenger(host));
    this.site = new GatewaySite(hub, host, this.#publish);
    this.#entries = new EntrySync(hub, host, this.facades);
    this.#senderReload = new SenderReload(host);
    carryOutProposals(hub);
    this.#commands = acceptCommands(hub, "gateway", this.#publish);
  }

  /** Settles once shell commands can find this hub. */
  get ready(): Promise<unknown> {
    return this.#commands;
  }

  resume(api: OpenClawPluginApi, service: OpenClawPluginServiceContext, perSenderKeys: string[]): void {
    clearTimeout(this.#handover);
    this.#host.follow(api, service);
    this.agents.runs.hostTools.forget();
    this.#hub.calls.serve(this.#host.seesTurns ? this.agents.conversations : undefined);
    this.#hub.proposals.tellWith(this.#host.seesTurns ? proposalTeller(this.agents.wakes) : undefined);
    this.agents.watches.start();
    for (const complaint of this.#host.complaints) this.#host.warn(complaint);
    this.#entries.start();
    this.inbox.start();
    this.#senderReload.start(perSenderKeys);
  }

  async detach(): Promise<void> {
    void this.inbox.stop();
    this.#entries.stop();
    this.#senderReload.stop();
    clearTimeout(this.#handover);
    this.#handover = setTimeout(() => this.close(), HANDOVER_MS).unref();
    // With no copy of the plugin, no hook would keep a woken turn to its tools.
    this.#hub.calls.serve(undefined);
    this.#hub.proposals.tellWith(undefined);
    this.agents.watches.stop();
    this.#loaded ??= loadEverything();
    await this.#loaded;
  }

  async chat(name: string, context: PluginCommandContext): Promise<ChatReply> {
    const parts = { hub: this.#hub, publish: this.#publish, inbox: this.inbox, people: this.agents.runs.people };
    const reply = await answerChatCommand(parts, this.#host, name, context, [
      ...this.#host.complaints,
      ...this.inbox.complaints,
      ...this.#entries.complaints,
      ...this.#senderReload.complaints,
    ]);
    const notice = upgradeNotice(this.#hub.config.paths, true);
    return notice && isOwner(context) ? { ...reply, text: `${reply.text}\n\n${notice}` } : reply;
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#onClosing();
    clearTimeout(this.#handover);
    this.#entries.stop();
    this.#senderReload.stop();
    this.agents.close();
    // Before the sessions end, which would count as their callers leaving.
    this.#hub.watches.close();
    this.#hub.calls.close();
    await settlesWithin(this.inbox.stop(), LIMITS.closeStepMs);
    await Promise.allSettled([
      this.facades.close(),
      this.site.close(),
      this.#commands.then((stop) => stop()),
      this.#hub.close(),
    ]);
    this.#stopCatching();
  }
}
