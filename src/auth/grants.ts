import { setTimeout as sleep } from "node:timers/promises";
import {
  OAuthError,
  type OAuthTokens,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { setCommand } from "../advice.ts";
import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Authority } from "./discovery.ts";
import { RateLimitFault } from "./faults.ts";
import { fitsTemplate } from "./metadata.ts";
import { DEVICE_GRANT, type Party, Provider } from "./provider.ts";
import { textIn } from "./replies.ts";

// The two grants that take a person. Each gives a link to show, and the tokens that come of it.

export interface Started {
  link: string;
  /** What the person confirms or types on the page of a device grant. */
  userCode?: string;
  provider: Provider;
  finish(): Promise<OAuthTokens>;
}

const DEVICE_POLL_SECONDS = 5;

/** What some providers need, by the host of their sign-in page. An empty value takes a parameter out. */
const PROVIDER_PARAMS: [RegExp, Record<string, string>][] = [
  // These two know no `offline_access`.
  [/^accounts\.google\.com$/, { access_type: "offline", prompt: "consent" }],
  [/^www\.dropbox\.com$/, { token_access_type: "offline" }],
  // Entra needs no consent for it, and turns away everyone who may not consent for themselves.
  [/^login\.(microsoftonline\.(com|us)|windows\.net)$|\.ciamlogin\.com$/, { prompt: "" }],
];

/** Without a refresh token, an unattended gateway would be signed out within the hour. */
function lasting(authority: Authority): Authority {
  const { scope, offline } = authority;
  const add = scope && offline && !/\boffline_access\b/.test(scope);
  return add ? { ...authority, scope: `${scope} offline_access` } : authority;
}

/** `redirected` resolves to the query with which the provider sent the browser back. */
export async function startCodeGrant(
  party: Party,
  authority: Authority,
  redirect: { url: string; state: string; redirected: Promise<URLSearchParams> },
): Promise<Started> {
  const { issuer, metadata } = authority;
  if (metadata?.authorization_endpoint === "") {
    const fix = `If it offers a grant without one, use ${setCommand({ "auth.grant": "client_credentials" })}, or device_code.`;
    throw new Fault("usage", `${issuer} has no sign-in page. ${fix}`);
  }
  await party.reach.checkForSecrets(metadata?.authorization_endpoint ?? issuer);
  const provider = await Provider.meet(party, lasting(authority), redirect.url);
  const { scope, resource } = provider.authority;
  const { authorizationUrl, codeVerifier } = await startAuthorization(issuer, {
    metadata,
    clientInformation: provider.client,
    redirectUrl: redirect.url,
    state: redirect.state,
    scope,
    resource,
  });
  const dpop_jkt = (await provider.dpop())?.thumbprint;
  const [, needed] = PROVIDER_PARAMS.find(([host]) => host.test(authorizationUrl.host)) ?? [];
  const params = { dpop_jkt, ...needed, ...party.options.params };
  for (const [name, value] of Object.entries(params)) {
    if (value) authorizationUrl.searchParams.set(name, value);
    else authorizationUrl.searchParams.delete(name);
  }
  const finish = async (): Promise<OAuthTokens> => {
    const query = await redirect.redirected;
    const iss = query.get("iss") || undefined;
    const issParameterSupported = metadata?.authorization_response_iss_parameter_supported === true;
    const expectedIssuer = iss && fitsTemplate(issuer, iss) ? iss : metadata?.issuer;
    // Checked first, since an error from another issuer is not to be shown either.
    validateAuthorizationResponseIssuer({ iss, expectedIssuer, issParameterSupported });
    const code = query.get("code");
    if (!code) throw new OAuthError(`${query.get("error")}`, query.get("error_description") ?? "no code");
    party.secrets.addPassing(code, "code");
    const exchange = { code, code_verifier: codeVerifier, redirect_uri: redirect.url };
    return provider.grant({ grant_type: "authorization_code", ...exchange });
  };
  return { link: authorizationUrl.href, provider, finish };
}

export async function startDeviceGrant(party: Party, authority: Authority, signal: AbortSignal): Promise<Started> {
  const endpoint = authority.metadata?.device_authorization_endpoint;
  if (!endpoint) throw new Fault("usage", `${authority.issuer} does not offer the device grant.`);
  const provider = await Provider.meet(party, lasting(authority));
  const { scope, resource } = provider.authority;
  const device = await provider.post(endpoint, { scope, resource, ...party.options.params });
  // The last is Google's spelling.
  const link = [device.verification_uri_complete, device.verification_uri, device.verification_url].find(textIn);
  await party.reach.checkForSecrets(`${link}`);
  const device_code = `${device.device_code}`;
  party.secrets.addPassing(device_code, "code");
  const finish = async (): Promise<OAuthTokens> => {
    for (let seconds = Math.max(1, Number(device.interval) || DEVICE_POLL_SECONDS); ;) {
      await sleep(Math.min(seconds * 1000, LIMITS.signInMs), undefined, { signal }).catch(() =>
        signal.throwIfAborted(),
      );
      try {
        return await provider.grant({ grant_type: DEVICE_GRANT, device_code });
      } catch (error) {
        const code = error instanceof OAuthError ? error.code : "server_error";
        if (error instanceof RateLimitFault) seconds = Math.max(seconds + DEVICE_POLL_SECONDS, error.waitSeconds);
        else if (code === "slow_down") seconds += DEVICE_POLL_SECONDS;
        else if (code !== "authorization_pending" && code !== "server_error") throw error;
      }
    }
  };
  return { link: new URL(`${link}`).href, userCode: textIn(device.user_code), provider, finish };
}
