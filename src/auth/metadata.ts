import { type AuthorizationServerMetadata, buildDiscoveryUrls } from "@modelcontextprotocol/client";
import { setCommand } from "../advice.ts";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { outwaiting } from "./faults.ts";
import { type Reach, stayingSecure } from "./reach.ts";
import { fieldsOf, listIn, textIn } from "./replies.ts";

// The SDK's own discovery tries fewer places, and does not say which one answered, which is what proves an issuer.

export type ProviderMetadata = AuthorizationServerMetadata & {
  device_authorization_endpoint?: string;
  revocation_endpoint?: string;
  dpop_signing_alg_values_supported?: string[];
};

interface ResourceMetadata {
  resources: string[];
  provider?: string;
  scopes?: string[];
  needsDpop: boolean;
}

export function unreadable(): Fault {
  const fix = `If that lasts, use ${setCommand({ "auth.authorizationServerUrl": "…", "auth.resource": "…", "auth.scopes": "…" })}.`;
  return new Fault("unreachable", `its sign-in metadata cannot be read. Try again later. ${fix}`);
}

/** Entra's metadata for many tenants gives its issuer with `{tenantid}` in the place of one part of the path. */
export function fitsTemplate(template: string, issuer: string): boolean {
  const [wanted = [], parts = []] = [template, issuer].map((address) => address.replace(/\/$/, "").split("/"));
  const tenant = wanted.findIndex((part) => part.toLowerCase() === "{tenantid}");
  return tenant > 2 && wanted.with(tenant, parts[tenant] ?? "").join("/") === parts.join("/");
}

/** The standard places of an issuer's metadata, and then the one that Okta and servers under a path use. */
function placesOf(issuer: string): string[] {
  const appended = `${issuer.replace(/\/$/, "")}/.well-known/oauth-authorization-server`;
  return [...buildDiscoveryUrls(issuer).map(({ url }) => url.href), new URL(appended).href];
}

/** Looks for the documents that say how to sign in to one server. */
export class MetadataReader {
  /** Some place gave neither a document nor a plain refusal, so what was not found may yet be there. */
  unsure = false;
  readonly #reach: Reach;

  constructor(reach: Reach) {
    this.#reach = reach;
  }

  /** RFC 9728. `named` is the address in the server's challenge. Older servers publish nothing. */
  async resource(server: URL, named?: string): Promise<ResourceMetadata | undefined> {
    const known = "/.well-known/oauth-protected-resource";
    const path = server.pathname.replace(/\/$/, "");
    // The last is for a server that is mounted under a path of a larger site.
    const usual = [known + path + server.search, known, path + known].map((place) => server.origin + place);
    const isDocument = (fields: JsonObject): boolean => !!(fields.resource ?? fields.authorization_servers);
    let found = named ? await this.#first([named], isDocument) : undefined;
    // Some servers name an address that they do not serve.
    if (!found && !this.unsure) found = await this.#first(usual, isDocument);
    if (!found) return undefined;
    this.unsure = false;
    const { fields } = found;
    return {
      resources: listIn(fields.resource) ?? [],
      provider: listIn(fields.authorization_servers)?.[0],
      scopes: listIn(fields.scopes_supported),
      needsDpop: fields.dpop_bound_access_tokens_required === true,
    };
  }

  /** RFC 8414 and OpenID discovery. An address that the operator wrote down is `trusted` to name any issuer. */
  async provider(address: string, trusted: boolean): Promise<ProviderMetadata | undefined> {
    await this.#reach.check(address);
    const places = address.includes("/.well-known/")
      ? [address]
      : [...placesOf(address), ...placesOf(new URL(address).origin)];
    const found = await this.#first(places, (fields) => !!textIn(fields.token_endpoint));
    if (!found) return undefined;
    const { fields, url } = found;
    const issuer = textIn(fields.issuer) ?? address;
    // An issuer is proven by a document in its own place, however we came there.
    const own = /^https?:/.test(`${URL.parse(issuer)}`) ? placesOf(stayingSecure(issuer, url)) : [];
    const proven = issuer === address || own.includes(url.href);
    if (!trusted && !proven && !fitsTemplate(issuer, address)) {
      const fix = `If you trust that, use ${setCommand({ "auth.authorizationServerUrl": address })}.`;
      throw new Fault("rejected", `its sign-in service, ${address}, claims to be another issuer, ${issuer}. ${fix}`);
    }
    const endpoint = (value: unknown): string | undefined => {
      const written = textIn(value);
      return written && stayingSecure(written.startsWith("/") ? `${URL.parse(written, url.href)}` : written, url);
    };
    return {
      issuer,
      token_endpoint: `${endpoint(fields.token_endpoint)}`,
      authorization_endpoint: endpoint(fields.authorization_endpoint) ?? "",
      registration_endpoint: endpoint(fields.registration_endpoint),
      revocation_endpoint: endpoint(fields.revocation_endpoint),
      device_authorization_endpoint: endpoint(fields.device_authorization_endpoint),
      response_types_supported: listIn(fields.response_types_supported) ?? ["code"],
      scopes_supported: listIn(fields.scopes_supported),
      grant_types_supported: listIn(fields.grant_types_supported),
      code_challenge_methods_supported: listIn(fields.code_challenge_methods_supported)?.map((method) =>
        method.toUpperCase(),
      ),
      token_endpoint_auth_methods_supported: listIn(fields.token_endpoint_auth_methods_supported),
      dpop_signing_alg_values_supported: listIn(fields.dpop_signing_alg_values_supported),
      client_id_metadata_document_supported: fields.client_id_metadata_document_supported === true,
      authorization_response_iss_parameter_supported: fields.authorization_response_iss_parameter_supported === true,
    };
  }

  async #first(
    places: string[],
    isDocument: (fields: JsonObject) => boolean,
  ): Promise<{ fields: JsonObject; url: URL } | undefined> {
    for (const place of new Set(places)) {
      const { reply, url } = await outwaiting(() => this.#reach.follow(place));
      if (reply.status >= 400) continue;
      const fields = reply.ok ? await fieldsOf(reply) : undefined;
      if (fields && isDocument(fields)) return { fields, url };
      // Many sites answer every unknown path with a web page, a redirect or a greeting. Broken JSON is none of those.
      if (reply.ok && !fields && /json/.test(`${reply.headers.get("content-type")}`)) throw unreadable();
      this.unsure = true;
    }
    return undefined;
  }
}
