import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import {
  type AddClientAuthentication,
  createPrivateKeyJwtAuth,
  type DpopSession,
  OAuthError,
  type OAuthTokens,
  registerClient,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";
import { setCommand } from "../advice.ts";
import { expandHome } from "../config/paths.ts";
import type { Secrets } from "../config/secrets.ts";
import type { SignInOptions } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import { type JsonObject, parseJson, valueAt } from "../json.ts";
import type { Client, Credential } from "./credential.ts";
import type { Authority } from "./discovery.ts";
import { dpopSession, newDpopKey } from "./dpop.ts";
import { outwaiting, reasonOf, refusesResource } from "./faults.ts";
import type { Reach } from "./reach.ts";
import { fieldsOf, listIn, mendedFetch, refusalIn, textIn, tokensIn } from "./replies.ts";

export const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";

type Form = Record<string, string | undefined>;

const BY_HAND = `use ${setCommand({ "auth.clientId": "…" })}, with "auth.clientSecret" if it has one`;
const CURVE_ALGORITHMS: Record<string, string> = { prime256v1: "ES256", secp384r1: "ES384", secp521r1: "ES512" };

function signedAssertion(clientId: string, keyOrFile: string, secrets: Secrets): AddClientAuthentication {
  try {
    const key = createPrivateKey(keyOrFile.includes("-----") ? keyOrFile : readFileSync(expandHome(keyOrFile)));
    const alg = CURVE_ALGORITHMS[`${key.asymmetricKeyDetails?.namedCurve}`] ?? "RS256";
    const privateKey = key.export({ type: "pkcs8", format: "pem" }).toString();
    return createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg });
  } catch (error) {
    // What was taken for a path may be a mangled key, which the system's message would quote.
    secrets.add(keyOrFile, "privateKey");
    throw new Fault("usage", `its "auth.privateKey" is neither a PEM key nor a file with one: ${messageOf(error)}.`);
  }
}

/** What Clawspan needs to talk to any authorization server on behalf of one MCP server. */
export interface Party {
  options: SignInOptions;
  reach: Reach;
  secrets: Secrets;
}

/** Us, as a client of the company's identity provider, which sees nothing of the client at the server's provider. */
export function atIdentityProvider({ options, reach, secrets }: Party): Party {
  const { identityProvider, params, perSender } = options;
  const { clientId, clientSecret } = identityProvider ?? {};
  return { options: { clientId, clientSecret, params, perSender, dpop: false }, reach, secrets };
}

export function knownId({ options }: Party, { metadata }: Authority): string | undefined {
  return options.clientId ?? (metadata?.client_id_metadata_document_supported ? options.clientMetadataUrl : undefined);
}

/** Whether a sign-in registers a client of its own, and so may choose any redirect address. */
export function registersItself(party: Party, authority: Authority): boolean {
  return !knownId(party, authority) && (!authority.metadata || !!authority.metadata.registration_endpoint);
}

/** What a provider may refuse in a registration, and do without. Keycloak grants such a scope when a person asks for it. */
const DISPENSABLE = {
  scope: /scope/i,
  application_type: /application.type/i,
  refresh_token: /refresh.token|grant.type/i,
};

async function register(
  party: Party,
  authority: Authority,
  redirectUrl?: string,
  without: string[] = [],
): Promise<Client> {
  const { issuer, metadata } = authority;
  const unless = <T>(name: string, value: T): T | undefined => (without.includes(name) ? undefined : value);
  const clientMetadata = {
    client_name: "Clawspan",
    redirect_uris: redirectUrl ? [redirectUrl] : [],
    grant_types: [
      redirectUrl ? "authorization_code" : DEVICE_GRANT,
      unless("refresh_token", "refresh_token") ?? [],
    ].flat(),
    response_types: redirectUrl ? ["code"] : [],
    application_type: unless("application_type", redirectUrl?.startsWith("https:") ? "web" : "native"),
    token_endpoint_auth_method: metadata?.token_endpoint_auth_methods_supported?.find((method) => method === "none"),
    scope: unless("scope", authority.scope),
  };
  const wanted = ["client_id", "client_secret", "token_endpoint_auth_method"];
  const fetchFn = mendedFetch(party.reach, wanted, { redirect_uris: [] });
  let reason: string;
  try {
    return await registerClient(issuer, { metadata, clientMetadata, fetchFn });
  } catch (error) {
    if (!(error instanceof OAuthError)) throw error;
    reason = reasonOf(error);
  }
  const [refused] =
    Object.entries(DISPENSABLE).find(([name, words]) => !without.includes(name) && words.test(reason)) ?? [];
  if (refused) return register(party, authority, redirectUrl, [...without, refused]);
  const fix = /redirect/i.test(reason)
    ? `Use ${setCommand({ "oauth.redirectUrl": "…" })} with an address that it takes, or create a client there, and ${BY_HAND}.`
    : `It may admit only clients that it knows: get one from the provider, and ${BY_HAND}.`;
  throw new Fault("rejected", `${issuer} would not register Clawspan (${reason}). ${fix}`);
}

function refusesClient({ code, message }: OAuthError): boolean {
  return code === "invalid_client" || (code === "invalid_request" && /client.?(id|secret|auth)/i.test(message));
}

/** Asked for no resource, a provider may give a token for another service. A JWT says so, and the server must not get it. */
function checkAudience(token: string, server: URL): void {
  const claims = parseJson(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  const sites = listIn(valueAt(claims, "aud"))?.filter((audience) => /^https?:/.test(audience)) ?? [];
  if (sites.length === 0 || sites.some((site) => URL.parse(site)?.host === server.host)) return;
  const fix = `If the server is meant to have it, use ${setCommand({ "auth.resource": false })}.`;
  throw new Fault("rejected", `its sign-in service refused it as a resource, and gave a token for ${sites[0]}. ${fix}`);
}

/** One authorization server, and us as its client. `authority` and `client` take in what its refusals teach us. */
export class Provider {
  authority: Authority;
  client: Client;
  readonly #party: Party;
  #dpop?: DpopSession;

  /**
   * The configured client, or else a new registration. Registering at each sign-in is what survives a taken port, and
   * a provider that has forgotten us.
   */
  static async meet(party: Party, authority: Authority, redirectUrl?: string): Promise<Provider> {
    const id = knownId(party, authority);
    if (id) return new Provider(party, authority, { client_id: id });
    if (registersItself(party, authority)) {
      return new Provider(party, authority, await register(party, authority, redirectUrl));
    }
    const fix = `Create a client there${redirectUrl ? ` with the redirect address ${redirectUrl}` : ""}, and ${BY_HAND}.`;
    throw new Fault("usage", `${authority.issuer} does not register clients by itself. ${fix}`);
  }

  /** The one that gave out a credential's refresh token. */
  static renewing(party: Party, { authority, client }: Credential): Provider {
    if (!authority.identityProvider) return new Provider(party, authority, client);
    const there = atIdentityProvider(party);
    return new Provider(there, authority.identityProvider, { client_id: `${there.options.clientId}` });
  }

  constructor(party: Party, authority: Authority, client: Client) {
    this.#party = party;
    this.authority = authority;
    this.client = client;
    party.secrets.add(client.client_secret ?? "", "clientSecret");
  }

  /** What makes our proofs, where tokens are bound to a key. */
  async dpop(): Promise<DpopSession | undefined> {
    if (!this.authority.dpop) return undefined;
    const algorithms = this.authority.metadata?.dpop_signing_alg_values_supported;
    const dpopKey = this.client.dpopKey ?? (await newDpopKey(algorithms));
    this.client = { ...this.client, dpopKey };
    this.#dpop ??= await dpopSession(dpopKey);
    return this.#dpop;
  }

  /** Providers differ on whether a refresh names its scope, and a refusal on that ground spends no token. */
  async refresh(refresh_token: string, scope: string | undefined): Promise<OAuthTokens> {
    const form = { grant_type: "refresh_token", refresh_token };
    const tokens = await this.grant(form).catch((error) => {
      if (scope && error instanceof OAuthError && /scope/i.test(reasonOf(error))) return this.grant({ ...form, scope });
      throw error;
    });
    return { ...tokens, refresh_token: tokens.refresh_token ?? refresh_token };
  }

  async grant(form: Form): Promise<OAuthTokens> {
    const { issuer, metadata, resource, scope } = this.authority;
    const fields = await this.post(metadata?.token_endpoint ?? new URL("/token", issuer).href, { ...form, resource });
    const tokens = tokensIn(fields, scope);
    if (!tokens) throw await refusalIn(fields, 200);
    if (this.authority.refusedResource) checkAudience(tokens.access_token, this.#party.reach.server);
    return tokens;
  }

  async revoke(token: string): Promise<void> {
    const endpoint = this.authority.metadata?.revocation_endpoint;
    if (!endpoint) throw new Fault("rejected", "its sign-in service revokes no tokens.");
    await this.post(endpoint, { token });
  }

  /**
   * Posts a form as this client, and throws the provider's `OAuthError`. A refusal of how we asked, and not of what we
   * asked for, is met once for each of its kinds. The SDK's token requests refuse plain HTTP on a private network, and
   * it cannot start a device grant or revoke a token, which need the same client authentication.
   */
  async post(endpoint: string, form: Form): Promise<JsonObject> {
    const tried = new Set<string>();
    const once = (remedy: string): boolean => !tried.has(remedy) && !!tried.add(remedy);
    const { options } = this.#party;
    let overResource: OAuthError | undefined;
    for (;;) {
      const send = () => this.#send(endpoint, overResource ? { ...form, resource: undefined } : form);
      // A device's polls keep their own pace.
      const reply = await (form.device_code ? send() : outwaiting(send));
      const fields = await fieldsOf(reply);
      // GitHub and Slack report an error with status 200.
      if (reply.ok && !textIn(fields?.error)) return fields ?? {};
      const refusal = await refusalIn(fields, reply.status);
      if (refusal.code === "use_dpop_nonce" && this.#dpop && once("nonce")) continue;
      if (/dpop/i.test(reasonOf(refusal)) && !this.authority.dpop && options.dpop !== false) {
        this.authority = { ...this.authority, dpop: true };
      } else if (refusesResource(refusal) && form.resource && !this.authority.needsResource && once("resource")) {
        overResource = refusal;
        this.authority = { ...this.authority, resource: undefined, refusedResource: true };
      } else if (
        (refusesClient(refusal) || (reply.status === 401 && !fields?.error)) &&
        this.#secret &&
        once("method")
      ) {
        const provenMethod = this.#method === "client_secret_post" ? "client_secret_basic" : "client_secret_post";
        this.client = { ...this.client, provenMethod };
      } else {
        // The first try may have spent the code.
        throw (form.code && overResource) || refusal;
      }
    }
  }

  async #send(endpoint: string, form: Form): Promise<Response> {
    const { secrets, reach } = this.#party;
    const { client_id } = this.client;
    const body = new URLSearchParams(Object.entries(form).filter((field): field is [string, string] => !!field[1]));
    const headers = new Headers({ "content-type": "application/x-www-form-urlencoded" });
    const { privateKey } = this.#configured;
    const secret = this.#secret;
    if (privateKey) {
      await signedAssertion(client_id, privateKey, secrets)(headers, body, endpoint, this.authority.metadata);
    } else if (secret && this.#method === "client_secret_basic") {
      const pair = btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(secret)}`);
      secrets.add(pair, "clientSecret");
      headers.set("authorization", `Basic ${pair}`);
    } else if (secret && this.#method === "client_secret_post") body.set("client_secret", secret);
    if (client_id && !headers.has("authorization")) body.set("client_id", client_id);
    const dpop = await this.dpop();
    if (dpop) headers.set("dpop", await dpop.buildProof({ htm: "POST", htu: endpoint }));
    const reply = await reach.fetch(endpoint, { method: "POST", headers, body });
    dpop?.observeNonce(reply, endpoint);
    return reply;
  }

  /** A configured secret is read from the config each time, so it is never stored and can be rotated. */
  get #configured(): Partial<SignInOptions> {
    return this.client.client_id === this.#party.options.clientId ? this.#party.options : {};
  }

  get #secret(): string | undefined {
    const { privateKey, clientSecret } = this.#configured;
    return privateKey ? undefined : (clientSecret ?? this.client.client_secret);
  }

  get #method(): string {
    const supported = this.authority.metadata?.token_endpoint_auth_methods_supported ?? [];
    return (
      this.client.provenMethod ?? selectClientAuthMethod({ ...this.client, client_secret: this.#secret }, supported)
    );
  }
}
