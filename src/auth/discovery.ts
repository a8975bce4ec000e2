import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  computeScopeUnion,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  resourceUrlFromServerUrl,
} from "@modelcontextprotocol/client";
import type { RemoteTarget } from "../config/entry.ts";
import { Fault } from "../errors.ts";
import type { Reach } from "./reach.ts";

/** A server's authorization server, and what to ask it for. */
export interface Authority {
  issuer: string;
  /** Absent for a server of 2025-03-26, whose endpoints have fixed paths. */
  metadata?: AuthorizationServerMetadata & { device_authorization_endpoint?: string; revocation_endpoint?: string };
  /** Exactly as published: some providers refuse it with a slash added. */
  resource?: string;
  scope?: string;
}

function parse(challenge: string): ReturnType<typeof extractWWWAuthenticateParams> {
  const bearer = challenge.slice(Math.max(0, challenge.search(/\bBearer\b/i)));
  return extractWWWAuthenticateParams(new Response(null, { headers: { "www-authenticate": bearer } }));
}

/** `challenges` are the server's `WWW-Authenticate` headers, oldest first, and `granted` is the scope held so far. */
export async function discover(
  { url, signIn }: RemoteTarget,
  reach: Reach,
  challenges: string[],
  granted?: string,
): Promise<Authority> {
  const parsed = challenges.map(parse);
  const resourceMetadataUrl = parsed.findLast((challenge) => challenge.resourceMetadataUrl)?.resourceMetadataUrl;
  const server = resourceUrlFromServerUrl(url);
  const published = await discoverOAuthProtectedResourceMetadata(server, { resourceMetadataUrl }, reach.fetch).catch(
    (error) => {
      // Older servers publish nothing.
      if (error instanceof Fault) throw error;
    },
  );
  const resource = signIn?.resource ?? published?.resource;
  if (
    resource &&
    !signIn?.resource &&
    !checkResourceAllowed({ requestedResource: server, configuredResource: resource })
  ) {
    const fix = 'If that is right, set it as "auth.resource".';
    throw new Fault("rejected", `its sign-in metadata is for another resource, ${resource}. ${fix}`);
  }

  const address = signIn?.authorizationServerUrl ?? published?.authorization_servers?.[0] ?? `${server.origin}/`;
  const metadata = await discoverAuthorizationServerMetadata(address, { fetchFn: reach.fetch });
  const demanded = computeScopeUnion(...parsed.map((challenge) => challenge.scope));
  const lacking = parsed.filter(({ error }) => error === "insufficient_scope").map((challenge) => challenge.scope);
  const wanted = signIn?.scopes?.join(" ") ?? demanded ?? published?.scopes_supported?.join(" ");
  return {
    issuer: metadata?.issuer ?? address,
    metadata,
    resource,
    scope: computeScopeUnion(granted, wanted, ...lacking),
  };
}
