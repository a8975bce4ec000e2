import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { isFacadeUrl } from "../../config/paths.ts";
import type { JsonObject } from "../../json.ts";

// A list request names no sender. So for a server at which each sender has their own account, and so their own tools,
// the host is asked to open one MCP session for each sender, at an address that says whose it is.

/** Ends the URL of such a server's entry. */
export const PER_SENDER = "?per-sender";

export function perSenderKeys(entries: Record<string, JsonObject> = {}): string[] {
  const isPerSender = (key: string): boolean =>
    isFacadeUrl(entries[key]?.url) && `${entries[key]?.url}`.endsWith(PER_SENDER);
  return Object.keys(entries).filter(isPerSender).sort();
}

/** Takes the URL of a request to a facade. */
export function senderIn(url: string): string | undefined {
  const [, encoded] = url.split(`${PER_SENDER}=`);
  return encoded ? Buffer.from(encoded, "base64url").toString() : undefined;
}

/** The host takes these only while it loads the plugin. Returns the keys of their entries. */
export function registerSenderFacades(api: OpenClawPluginApi): string[] {
  const keys = perSenderKeys(api.config.mcp?.servers);
  for (const serverName of keys) {
    api.registerMcpServerConnectionResolver({
      serverName,
      resolve({ messageChannel, requesterSenderId }) {
        const { url, headers } = api.runtime.config.current().mcp?.servers?.[serverName] ?? {};
        // The host masks each value of this URL in its logs, so the sender's plain name cannot be one.
        const sender = Buffer.from(`${messageChannel}:${requesterSenderId}`).toString("base64url");
        return url
          ? { url: url.replace(PER_SENDER, `$&=${sender}`), headers: headers as Record<string, string> }
          : null;
      },
    });
  }
  return keys;
}
