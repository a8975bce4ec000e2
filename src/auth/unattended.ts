import { readFileSync } from "node:fs";
import { requestJwtAuthorizationGrant } from "@modelcontextprotocol/client";
import { expandHome } from "../config/paths.ts";
import { Fault, messageOf } from "../errors.ts";
import { type Credential, credentialOf } from "./credential.ts";
import type { Authority } from "./discovery.ts";
import { reasonOf } from "./faults.ts";
import { knownId, type Party, Provider } from "./provider.ts";
import { mendedFetch } from "./replies.ts";

// The grants that take no person: client credentials, workload identity, and enterprise-managed authorization.

const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const JWT = /^eyJ[\w-]+(\.[\w-]*){2,4}$/;

/** A file is read each time, since platforms replace such tokens within the hour. */
function jwtIn({ secrets }: Party, option: string, jwtOrFile: string): string {
  try {
    const jwt = (jwtOrFile.startsWith("eyJ") ? jwtOrFile : readFileSync(expandHome(jwtOrFile), "utf8")).trim();
    if (!JWT.test(jwt)) throw new Error("it holds something else");
    secrets.addPassing(jwt, "token");
    return jwt;
  } catch (error) {
    throw new Fault("usage", `its "${option}" is neither a JWT nor a file with one: ${messageOf(error)}.`);
  }
}

async function redeem(party: Party, authority: Authority, assertion: string): Promise<Credential> {
  // An assertion may stand for the client too, so none is registered.
  const provider = new Provider(party, authority, { client_id: knownId(party, authority) ?? "" });
  return credentialOf(provider, await provider.grant({ grant_type: JWT_BEARER, assertion, scope: authority.scope }));
}

/**
 * Has the company's identity provider vouch for a person at a server's provider (SEP-990). The refresh token of such a
 * credential is the identity provider's, so that the company is asked again at each renewal.
 */
export async function signInByIdentity(
  party: Party,
  authority: Authority,
  { id_token, refresh_token }: { id_token?: string; refresh_token?: string },
): Promise<Credential> {
  const tokenEndpoint = authority.identityProvider?.metadata?.token_endpoint;
  const client = party.options.identityProvider;
  if (!id_token || !tokenEndpoint || !client) {
    throw new Fault("unauthorized", "its identity provider gave no ID token, so it needs sign-in.");
  }
  party.secrets.addPassing(id_token, "token");
  const { jwtAuthGrant } = await requestJwtAuthorizationGrant({
    tokenEndpoint,
    clientId: client.clientId,
    clientSecret: client.clientSecret,
    idToken: id_token,
    audience: authority.issuer,
    resource: authority.resource ?? party.reach.server.origin + party.reach.server.pathname,
    scope: authority.scope,
    fetchFn: mendedFetch(party.reach, ["access_token", "issued_token_type"]),
  }).catch((error) => {
    throw error instanceof Fault ? error : new Fault("rejected", `its identity provider refused: ${reasonOf(error)}.`);
  });
  party.secrets.addPassing(jwtAuthGrant, "token");
  return { ...(await redeem(party, authority, jwtAuthGrant)), refreshToken: refresh_token };
}

export async function signInAlone(party: Party, authority: Authority): Promise<Credential> {
  const { assertion, identityProvider } = party.options;
  if (assertion) return redeem(party, authority, jwtIn(party, "auth.assertion", assertion));
  if (identityProvider?.idToken) {
    const id_token = jwtIn(party, "auth.identityProvider.idToken", identityProvider.idToken);
    return signInByIdentity(party, authority, { id_token });
  }
  const provider = await Provider.meet(party, authority);
  return credentialOf(provider, await provider.grant({ grant_type: "client_credentials", scope: authority.scope }));
}
