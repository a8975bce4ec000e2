import {
  checkResourceAllowed,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  resourceUrlFromServerUrl,
} from "@modelcontextprotocol/client";
import { setCommand } from "../advice.ts";
import type { RemoteTarget, SignInOptions } from "../config/server-config.ts";
import { Fault } from "../errors.ts";
import { MetadataReader, type ProviderMetadata, unreadable } from "./metadata.ts";
import { type Reach, stayingSecure } from "./reach.ts";

/** A server's authorization server, and what to ask it for. */
export interface Authority {
  issuer: string;
  /** Absent for a server of 2025-03-26, whose endpoints have fixed paths. */
  metadata?: ProviderMetadata;
  /** Exactly as published: some providers refuse it with a slash added. */
  resource?: string;
  /** The resource is never left out, whatever the provider says. */
  needsResource?: boolean;
  /** The provider refused the resource, so its tokens are not asked for this server alone. */
  refusedResource?: boolean;
  scope?: string;
  /** Whether `offline_access` may be added to the scope. */
  offline?: boolean;
  /** Whether its tokens are to be bound to a key. */
  dpop?: boolean;
  /** The company's provider, where the person signs in, and whose word this one takes. */
  identityProvider?: Authority;
}

function parse(challenge: string): ReturnType<typeof extractWWWAuthenticateParams> {
  const ours = challenge.slice(Math.max(0, challenge.search(/(?<=^|,\s*)(Bearer|DPoP)\b/i)));
  return extractWWWAuthenticateParams(new Response(null, { headers: { "www-authenticate": `Bearer ${ours}` } }));
}

function takesOnlyDpop(challenge = ""): boolean {
  const schemes = challenge.replace(/"[^"]*"/g, "").match(/(?<=^|,\s*)(Bearer|DPoP)(?=[\s,]|$)/gi);
  return !!schemes?.every((scheme) => /dpop/i.test(scheme));
}

/** The one of a server's published resources that covers its address. GitLab publishes several. */
function resourceOf(server: URL, published: string[]): string | undefined {
  const requestedResource = server.origin + server.pathname.replace(/\/?$/, "/");
  const own = published.find(
    (each) =>
      URL.canParse(each) &&
      checkResourceAllowed({ requestedResource, configuredResource: stayingSecure(each, server) }),
  );
  if (own || published.length === 0) return own;
  const fix = `If that is right, use ${setCommand({ "auth.resource": `${published[0]}` })}.`;
  throw new Fault("rejected", `its sign-in metadata is for another resource, ${published[0]}. ${fix}`);
}

function hasOffline(metadata?: ProviderMetadata): boolean {
  return !!metadata?.scopes_supported?.includes("offline_access");
}

async function findIdentityProvider(
  { url, scopes = [] }: NonNullable<SignInOptions["identityProvider"]>,
  reach: Reach,
): Promise<Authority> {
  const metadata = await new MetadataReader(reach).provider(url, true);
  const scope = computeScopeUnion("openid", ...scopes);
  if (metadata) return { issuer: metadata.issuer, metadata, scope, offline: hasOffline(metadata) };
  throw new Fault("unreachable", `its "auth.identityProvider.url", ${url}, publishes no OpenID metadata.`);
}

/** `challenges` are the server's `WWW-Authenticate` headers, oldest first, and `granted` is the scope held so far. */
export async function discover(
  { url, signIn }: RemoteTarget,
  reach: Reach,
  challenges: string[],
  granted?: string,
): Promise<Authority> {
  const parsed = challenges.map(parse);
  const server = resourceUrlFromServerUrl(url);
  const named = parsed.findLast((challenge) => challenge.resourceMetadataUrl)?.resourceMetadataUrl;
  const reader = new MetadataReader(reach);
  const allConfigured = signIn?.authorizationServerUrl && signIn.resource !== undefined && signIn.scopes;
  const published = allConfigured
    ? undefined
    : await reader.resource(server, named && stayingSecure(named.href, server));
  if (!published && !allConfigured && parsed.at(-1)?.resourceMetadataUrl) throw unreadable();
  const resource = signIn?.resource ?? resourceOf(server, published?.resources ?? []);

  const address = signIn?.authorizationServerUrl ?? stayingSecure(published?.provider ?? `${server.origin}/`, server);
  const metadata = await reader.provider(address, !!signIn?.authorizationServerUrl);
  if (!metadata && !allConfigured && reader.unsure) throw unreadable();
  const demanded = computeScopeUnion(...parsed.map((challenge) => challenge.scope));
  const lacking = parsed.filter(({ error }) => error === "insufficient_scope").map((challenge) => challenge.scope);
  const wanted = signIn?.scopes?.join(" ") ?? demanded ?? published?.scopes?.join(" ");
  return {
    issuer: metadata?.issuer ?? address,
    metadata,
    resource: resource || undefined,
    scope: computeScopeUnion(granted, wanted, ...lacking),
    offline: hasOffline(metadata),
    dpop: signIn?.dpop ?? (published?.needsDpop || takesOnlyDpop(challenges.at(-1))),
    identityProvider: signIn?.identityProvider && (await findIdentityProvider(signIn.identityProvider, reach)),
  };
}
