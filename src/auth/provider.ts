import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import {
  type AddClientAuthentication,
  createPrivateKeyJwtAuth,
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthTokens,
  parseErrorResponse,
  refreshAuthorization,
  registerClient,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";
import { expandHome } from "../config/paths.ts";
import type { Secrets } from "../config/secrets.ts";
import type { SignInOptions } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import type { Authority } from "./discovery.ts";
import type { Reach } from "./reach.ts";

export const DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code";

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

function knownId({ options }: Party, { metadata }: Authority): string | undefined {
  return options.clientId ?? (metadata?.client_id_metadata_document_supported ? options.clientMetadataUrl : undefined);
}

/** Whether a sign-in registers a client of its own, and so may choose any redirect address. */
export function registersItself(party: Party, authority: Authority): boolean {
  return !knownId(party, authority) && (!authority.metadata || !!authority.metadata.registration_endpoint);
}

/** One authorization server, and us as its client. */
export class Provider {
  readonly authority: Authority;
  readonly client: OAuthClientInformationMixed;
  readonly #party: Party;

  /**
   * The configured client, or else a new registration. Registering at each sign-in is what survives a taken port, and
   * a provider that has forgotten us.
   */
  static async meet(party: Party, authority: Authority, redirectUrl?: string): Promise<Provider> {
    const { issuer, metadata, scope } = authority;
    const id = knownId(party, authority);
    if (id) return new Provider(party, authority, { client_id: id });
    if (!registersItself(party, authority)) {
      const redirect = redirectUrl ? ` with the redirect address ${redirectUrl}` : "";
      const fix = `Create a client there${redirect}, and set "auth.clientId" and any "auth.clientSecret".`;
      throw new Fault("usage", `${issuer} does not register clients by itself. ${fix}`);
    }
    const clientMetadata = {
      client_name: "Clawspan",
      redirect_uris: redirectUrl ? [redirectUrl] : [],
      grant_types: [redirectUrl ? "authorization_code" : DEVICE_GRANT, "refresh_token"],
      response_types: redirectUrl ? ["code"] : [],
      application_type: redirectUrl?.startsWith("https:") ? "web" : "native",
      token_endpoint_auth_method: metadata?.token_endpoint_auth_methods_supported?.find((method) => method === "none"),
    };
    const client = await registerClient(issuer, { metadata, clientMetadata, scope, fetchFn: party.reach.fetch });
    return new Provider(party, authority, client);
  }

  constructor(party: Party, authority: Authority, client: OAuthClientInformationMixed) {
    this.#party = party;
    this.authority = authority;
    this.client = client;
    party.secrets.add(client.client_secret ?? "", "clientSecret");
  }

  /** What each of the SDK's token requests takes. */
  get request() {
    const { metadata, resource } = this.authority;
    const fetchFn = this.#party.reach.fetch;
    return { metadata, resource, fetchFn, clientInformation: this.client, addClientAuthentication: this.#authenticate };
  }

  /** Providers differ on whether a refresh names its scope, and a refusal on that ground spends no token. */
  refresh(refreshToken: string, scope: string | undefined): Promise<OAuthTokens> {
    const attempt = (scope?: string): Promise<OAuthTokens> =>
      refreshAuthorization(this.authority.issuer, { ...this.request, refreshToken, scope });
    return attempt().catch((error) => {
      if (scope && error instanceof OAuthError && /scope/i.test(`${error.code} ${error.message}`))
        return attempt(scope);
      throw error;
    });
  }

  /** For the grants that the SDK has no function of its own for. */
  async grant(form: Record<string, string | undefined>): Promise<OAuthTokens> {
    const { issuer, metadata, resource } = this.authority;
    const reply = await this.post(metadata?.token_endpoint ?? new URL("/token", issuer).href, { ...form, resource });
    const body = await reply.text();
    const tokens = JSON.parse(body) as OAuthTokens;
    // GitHub reports an error with status 200.
    if (typeof tokens.access_token !== "string") throw await parseErrorResponse(body);
    return tokens;
  }

  /** Posts a form as this client. Throws the provider's `OAuthError`. */
  async post(endpoint: string, form: Record<string, string | undefined>): Promise<Response> {
    const body = new URLSearchParams(Object.entries(form).filter((field): field is [string, string] => !!field[1]));
    const headers = new Headers({ accept: "application/json", "content-type": "application/x-www-form-urlencoded" });
    await this.#authenticate(headers, body, endpoint, this.authority.metadata);
    const reply = await this.#party.reach.fetch(endpoint, { method: "POST", headers, body });
    if (!reply.ok) throw await parseErrorResponse(reply);
    return reply;
  }

  /** A configured secret is read from the config each time, so it is never stored and can be rotated. */
  readonly #authenticate: AddClientAuthentication = async (headers, form, url, metadata) => {
    const { options, secrets } = this.#party;
    const { client_id } = this.client;
    const configured: Partial<SignInOptions> = client_id === options.clientId ? options : {};
    const client_secret = configured.clientSecret ?? this.client.client_secret;
    const supported = metadata?.token_endpoint_auth_methods_supported ?? [];
    const method = selectClientAuthMethod({ ...this.client, client_secret }, supported);
    if (configured.privateKey) {
      await signedAssertion(client_id, configured.privateKey, secrets)(headers, form, url, metadata);
    } else if (method === "client_secret_basic") {
      const pair = btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(`${client_secret}`)}`);
      secrets.add(pair, "clientSecret");
      return headers.set("authorization", `Basic ${pair}`);
    } else if (method === "client_secret_post" && client_secret) form.set("client_secret", client_secret);
    form.set("client_id", client_id);
  };
}
