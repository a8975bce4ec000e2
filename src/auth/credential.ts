import type { OAuthTokens } from "@modelcontextprotocol/client";
import type { Authority } from "./discovery.ts";
import type { DpopKey } from "./dpop.ts";

/** Us, as one provider knows us. */
export interface Client {
  client_id: string;
  client_secret?: string;
  token_endpoint_auth_method?: string;
  /** The way of sending the secret that worked, where it is not the one that the provider announced. */
  provenMethod?: string;
  dpopKey?: DpopKey;
}

/** What is sealed in the vault for one account. It holds all that a refresh needs, so no discovery can redirect one. */
export interface Credential {
  authority: Authority;
  client: Client;
  accessToken: string;
  /** The access token works only with a proof by the client's DPoP key. */
  bound?: boolean;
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
    bound: tokens.token_type.toLowerCase() === "dpop",
    refreshToken: tokens.refresh_token,
    scope: tokens.scope ?? scope,
    renewAt: lifeMs > 0 ? Date.now() + lifeMs - Math.min(EARLY_MS, lifeMs / 10) : undefined,
  };
}
