import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/client";
import type { Authority } from "./discovery.ts";

/** What is sealed in the vault for one account. It holds all that a refresh needs, so no discovery can redirect one. */
export interface Credential {
  authority: Authority;
  client: OAuthClientInformationMixed;
  accessToken: string;
  refreshToken?: string;
  scope?: string;
  /** When to renew the token, a little before it expires. */
  renewAt?: number;
  /** The provider has refused the refresh token, so it is not offered again. */
  spent?: boolean;
}

const EARLY_MS = 60_000;

export function credentialOf(
  { authority, client }: Pick<Credential, "authority" | "client">,
  tokens: OAuthTokens,
  scope = authority.scope,
): Credential {
  const lifeMs = Number(tokens.expires_in) * 1000;
  return {
    authority,
    client,
    accessToken: tokens.access_token,
    refreshToken: tokens.refresh_token,
    scope: tokens.scope ?? scope,
    renewAt: lifeMs > 0 ? Date.now() + lifeMs - Math.min(EARLY_MS, lifeMs / 10) : undefined,
  };
}
