import { setTimeout as sleep } from "node:timers/promises";
import {
  exchangeAuthorization,
  OAuthError,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { type Credential, credentialOf } from "./credential.ts";
import type { Authority } from "./discovery.ts";
import { DEVICE_GRANT, type Party, Provider } from "./provider.ts";

// The two grants that take a person. Each gives a link to show, and the credential that comes of it.

export interface Started {
  link: string;
  /** What the person confirms or types on the page of a device grant. */
  userCode?: string;
  finish(): Promise<Credential>;
}

interface DeviceAuthorization {
  device_code: string;
  user_code: string;
  verification_uri: string;
  verification_uri_complete?: string;
  interval?: number;
}

const DEVICE_POLL_SECONDS = 5;

/** Without a refresh token, an unattended gateway would be signed out within the hour. */
function lasting(authority: Authority): Authority {
  const { scope, metadata } = authority;
  const add = scope && metadata?.scopes_supported?.includes("offline_access") && !/\boffline_access\b/.test(scope);
  return add ? { ...authority, scope: `${scope} offline_access` } : authority;
}

/** `redirected` resolves to the query with which the provider sent the browser back. */
export async function startCodeGrant(
  party: Party,
  authority: Authority,
  redirect: { url: string; state: string; redirected: Promise<URLSearchParams> },
): Promise<Started> {
  const { issuer, metadata } = authority;
  await party.reach.check(metadata?.authorization_endpoint ?? issuer);
  const provider = await Provider.meet(party, lasting(authority), redirect.url);
  const { scope } = provider.authority;
  const options = { ...provider.request, scope, state: redirect.state, redirectUrl: redirect.url };
  const { authorizationUrl, codeVerifier } = await startAuthorization(issuer, options);
  const finish = async (): Promise<Credential> => {
    const query = await redirect.redirected;
    const iss = query.get("iss") ?? undefined;
    const issParameterSupported = metadata?.authorization_response_iss_parameter_supported === true;
    // Checked first, since an error from another issuer is not to be shown either.
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata?.issuer, issParameterSupported });
    const authorizationCode = query.get("code");
    if (!authorizationCode) throw new OAuthError(`${query.get("error")}`, query.get("error_description") ?? "no code");
    party.secrets.addPassing(authorizationCode, "code");
    const exchange = { ...provider.request, authorizationCode, iss, codeVerifier, redirectUri: redirect.url };
    return credentialOf(provider, await exchangeAuthorization(issuer, exchange));
  };
  return { link: authorizationUrl.href, finish };
}

export async function startDeviceGrant(party: Party, authority: Authority, signal: AbortSignal): Promise<Started> {
  const endpoint = authority.metadata?.device_authorization_endpoint;
  if (!endpoint) throw new Fault("usage", `${authority.issuer} does not offer the device grant.`);
  const provider = await Provider.meet(party, lasting(authority));
  const { scope, resource } = provider.authority;
  const device = (await (await provider.post(endpoint, { scope, resource })).json()) as DeviceAuthorization;
  const link = device.verification_uri_complete ?? device.verification_uri;
  await party.reach.check(link);
  party.secrets.addPassing(`${device.device_code}`, "code");
  const finish = async (): Promise<Credential> => {
    for (let seconds = Math.max(1, Number(device.interval) || DEVICE_POLL_SECONDS); ;) {
      await sleep(seconds * 1000, undefined, { signal }).catch(() => signal.throwIfAborted());
      try {
        return credentialOf(
          provider,
          await provider.grant({ grant_type: DEVICE_GRANT, device_code: device.device_code }),
        );
      } catch (error) {
        const code = error instanceof OAuthError ? error.code : "server_error";
        if (code === "slow_down") seconds += DEVICE_POLL_SECONDS;
        else if (code !== "authorization_pending" && code !== "server_error") throw error;
      }
    }
  };
  return { link: new URL(link).href, userCode: `${device.user_code}`, finish };
}
