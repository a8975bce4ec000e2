import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  computeScopeUnion,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  resourceUrlFromServerUrl,
} from "@modelcontextprotocol/client";
import type { RemoteTarget } from "../config/server-config.ts";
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

function isPage({ ok, headers }: Response): boolean {
  return !ok || /html/.test(`${headers.get("content-type")}`);
}

function unreadable(): Fault {
  const fix = 'If that lasts, set "auth.authorizationServerUrl", "auth.resource" and "auth.scopes".';
  return new Fault("unreachable", `its sign-in metadata cannot be read. Try again later. ${fix}`);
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
  const unclear: Response[] = [];
  // Only a plain refusal says that there is nothing to find.
  const fetchFn: Reach["fetch"] = async (address, init) => {
    const reply = await reach.fetch(address, init);
    if (reply.status < 400) unclear.push(reply);
    return reply;
  };
  const readPublished = () =>
    discoverOAuthProtectedResourceMetadata(server, { resourceMetadataUrl }, fetchFn).then(
      (found) => {
        unclear.length = 0;
        return found;
      },
      (error) => {
        if (error instanceof Fault) throw error;
        // Older servers publish nothing, and some answer every unknown path with a web page.
        if (parsed.at(-1)?.resourceMetadataUrl || !unclear.every(isPage)) throw unreadable();
      },
    );
  const allConfigured = signIn?.authorizationServerUrl && signIn.resource && signIn.scopes;
  const published = allConfigured ? undefined : await readPublished();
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
  const metadata = await discoverAuthorizationServerMetadata(address, { fetchFn });
  if (!metadata && !allConfigured && unclear.length > 0) throw unreadable();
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
