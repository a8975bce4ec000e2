import { AsyncLocalStorage } from "node:async_hooks";
import { resolveCommandAuthorization } from "openclaw/plugin-sdk/command-auth-native";
import { resolveGatewayPort } from "openclaw/plugin-sdk/core";
import type { OpenClawConfig, OpenClawPluginApi, OpenClawPluginServiceContext } from "openclaw/plugin-sdk/plugin-entry";
import { resolveConfiguredSecretInputString } from "openclaw/plugin-sdk/secret-input-runtime";
import { deliveryContextFromSession, getSessionEntry } from "openclaw/plugin-sdk/session-store-runtime";
import type { SecretRef } from "../config/variables.ts";
import type { JsonObject } from "../json.ts";
import { lazy } from "../lazy.ts";
import type { LogSink } from "../log.ts";

const loadRuntime = lazy(() => import("openclaw/plugin-sdk/agent-harness-runtime"));

export type Sandbox = NonNullable<
  Awaited<ReturnType<Awaited<ReturnType<typeof loadRuntime>>["resolveSandboxContext"]>>
>;

export type HostEntries = Record<string, JsonObject>;

/** Where a message goes, on a channel. */
export interface Route {
  channel: string;
  to: string;
  accountId?: string;
  threadId?: string | number;
}

/** What the hub needs from the gateway, through whichever copy of the plugin is the current one. */
export class Host implements LogSink {
  api: OpenClawPluginApi;
  service?: OpenClawPluginServiceContext;
  #asService = AsyncLocalStorage.snapshot();

  constructor(api: OpenClawPluginApi) {
    this.api = api;
  }

  /** Follows a new copy of the plugin. It must be called from the start of that copy's service. */
  follow(api: OpenClawPluginApi, service: OpenClawPluginServiceContext): void {
    this.api = api;
    this.service = service;
    this.#asService = AsyncLocalStorage.snapshot();
  }

  get config(): OpenClawConfig {
    return this.api.runtime.config.current() as OpenClawConfig;
  }

  get entries(): HostEntries {
    return this.config.mcp?.servers ?? {};
  }

  /** Where the gateway reaches itself. */
  get origin(): string {
    const { config } = this;
    return `${config.gateway?.tls?.enabled ? "https" : "http"}://127.0.0.1:${resolveGatewayPort(config)}`;
  }

  /** What this copy of the plugin was allowed. While it starts in a reload, `config` is still the one before. */
  get #hooks(): { allowConversationAccess?: boolean; allowPromptInjection?: boolean } | undefined {
    return this.api.config.plugins?.entries?.clawspan?.hooks;
  }

  /** Whether the hooks that follow and limit a turn are on. */
  get seesTurns(): boolean {
    const hooks = this.#hooks;
    return !!hooks?.allowConversationAccess && hooks.allowPromptInjection !== false;
  }

  /** What the host's config keeps the plugin from doing. */
  get complaints(): string[] {
    if (this.#hooks?.allowConversationAccess) return [];
    return [
      "Senders are not told apart, agents see each other's servers, and there are no questions in chat, " +
        "server list in the prompt or result handles: " +
        'plugins.entries.clawspan.hooks.allowConversationAccess is off. "clawspan setup" turns it on.',
    ];
  }

  isOwner({ channel, senderId, accountId }: { channel?: string; senderId?: string; accountId?: string }): boolean {
    const ctx = { Provider: channel, Surface: channel, SenderId: senderId, AccountId: accountId };
    return !!senderId && resolveCommandAuthorization({ ctx, cfg: this.config, commandAuthorized: true }).senderIsOwner;
  }

  /** What the user has switched off in one session. */
  toolOverrides(agentId: string | undefined, sessionKey: string): unknown {
    return getSessionEntry({ agentId, sessionKey })?.toolOverrides;
  }

  lastRoute(agentId: string | undefined, sessionKey: string): Partial<Route> | undefined {
    return deliveryContextFromSession(getSessionEntry({ agentId, sessionKey }));
  }

  /** A request to the gateway, as the plugin. From inside a turn, it would otherwise go as that turn's agent. */
  request<T>(method: string, params: object, options: { timeoutMs?: number; expectFinal?: boolean } = {}): Promise<T> {
    const { timeoutMs, expectFinal } = options;
    return this.#asService(async () =>
      (await loadRuntime()).callGatewayTool<T>(method, { timeoutMs }, params, { expectFinal }),
    );
  }

  async isBusy(sessionKey: string): Promise<boolean> {
    return (await loadRuntime()).resolveActiveEmbeddedRunSessionId(sessionKey) !== undefined;
  }

  async sandboxOf(agentId: string, sessionKey: string, workspaceDir: string): Promise<Sandbox | undefined> {
    const { resolveSandboxContext } = await loadRuntime();
    return (await resolveSandboxContext({ config: this.config, agentId, sessionKey, workspaceDir })) ?? undefined;
  }

  info(message: string): void {
    this.api.logger.info(`clawspan: ${message}`);
  }

  warn(message: string): void {
    this.api.logger.warn(`clawspan: ${message}`);
  }

  /** The draft has its variables expanded, so `edit` must never move a value that it did not write. */
  async editEntries(edit: (entries: HostEntries) => void): Promise<void> {
    await this.api.runtime.config.mutateConfigFile({
      afterWrite: { mode: "auto" },
      mutate(draft) {
        draft.mcp ??= {};
        draft.mcp.servers ??= {};
        edit(draft.mcp.servers);
      },
    });
  }

  /**
   * Has the host load the plugin afresh, by an edit that changes nothing: this hook is on unless it is set to false. A
   * reload that is asked for by command can leave chat channels unable to put questions.
   */
  async requestReload(): Promise<void> {
    await this.api.runtime.config.mutateConfigFile({
      afterWrite: { mode: "auto" },
      mutate(draft) {
        const hooks = draft.plugins?.entries?.clawspan?.hooks;
        if (!hooks || hooks.allowPromptInjection === false) throw new Error("its hooks are restricted");
        if (hooks.allowPromptInjection) delete hooks.allowPromptInjection;
        else hooks.allowPromptInjection = true;
      },
    });
  }

  async resolveSecret(ref: SecretRef, path: string): Promise<string> {
    const value = { provider: "default", ...ref };
    const resolved = await resolveConfiguredSecretInputString({ config: this.config, env: process.env, value, path });
    if (resolved.value) return resolved.value;
    if (ref.source === "store")
      throw new Error(`OpenClaw's store did not give ${ref.id}; save it in the Control UI, under Settings → Secrets`);
    throw new Error(`OpenClaw could not resolve this SecretRef; check secrets.providers.${value.provider}`);
  }
}
