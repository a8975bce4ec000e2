import type { DpopSession, OAuthTokens } from "@modelcontextprotocol/client";
import type { Dispatcher } from "undici";
import { setCommand } from "../advice.ts";
import type { Secrets } from "../config/secrets.ts";
import type { RemoteTarget, SignInOptions } from "../config/server-config.ts";
import { codeOf, Fault } from "../errors.ts";
import { digest } from "../json.ts";
import { lazy } from "../lazy.ts";
import { LIMITS } from "../limits.ts";
import type { Store } from "../store/store.ts";
import type { Slot, Vault } from "../store/vault.ts";
import { type Credential, credentialOf } from "./credential.ts";
import type { Authority } from "./discovery.ts";
import { RenewalFault, reasonOf, refusesResource, signInFault } from "./faults.ts";
import type { Party } from "./provider.ts";
import { Reach } from "./reach.ts";

const loadDiscovery = lazy(() => import("./discovery.ts"));
const loadDpop = lazy(() => import("./dpop.ts"));
const loadUnattended = lazy(() => import("./unattended.ts"));
const loadProvider = lazy(() => import("./provider.ts"));

/** The provider's last word on a refresh token, as opposed to an outage. */
const FINAL_ERRORS = new Set([
  "invalid_grant",
  "invalid_client",
  "unauthorized_client",
  "invalid_token",
  "access_denied",
]);
const CHALLENGES_KEPT = 8;
const REFUSALS_KEPT = 8;

type Extra = "resource" | "offline_access";

/**
 * One identity's standing with one server: its stored token, kept fresh. It never asks a person for anything. The OAuth
 * flows load when one is needed, so a server that is open, or whose token is good, does not pay for them.
 */
export class Account implements Party {
  readonly options: SignInOptions;
  readonly reach: Reach;
  readonly secrets: Secrets;
  readonly #target: RemoteTarget;
  readonly #vault: Vault;
  readonly #slot: Slot;
  readonly #store: Store;
  #held?: { credential?: Credential; stamp?: number; checkedAt: number };
  #dpop?: { thumbprint: string; session: Promise<DpopSession> };
  #renewing?: Promise<Credential | undefined>;

  constructor(target: RemoteTarget, options: SignInOptions, secrets: Secrets, store: Store, vault: Vault, slot: Slot) {
    this.options = options;
    this.reach = new Reach(target);
    this.secrets = secrets;
    this.#target = target;
    this.#store = store;
    this.#vault = vault;
    this.#slot = slot;
  }

  /** The token to send, if there is one. A store that fails matters only once the server asks for a token. */
  async token(): Promise<string | undefined> {
    const credential = this.#peek(LIMITS.credentialCacheMs);
    if (!credential?.renewAt || credential.renewAt > Date.now() || credential.spent) return credential?.accessToken;
    // The old token may still do. If not, the server's refusal brings the failure up again.
    return ((await this.#renew(credential.accessToken).catch(() => undefined)) ?? credential).accessToken;
  }

  /** Sends a request with the headers that present `token`. A proof that lacked the server's nonce is made again. */
  async present(
    token: string,
    method: string,
    url: URL,
    send: (headers: Record<string, string>) => Promise<Dispatcher.ResponseData>,
  ): Promise<Dispatcher.ResponseData> {
    const held = this.#held?.credential;
    const key = held?.bound && held.client.dpopKey;
    if (!key) return send({ authorization: `Bearer ${token}` });
    if (this.#dpop?.thumbprint !== key.thumbprint) {
      this.#dpop = { thumbprint: key.thumbprint, session: loadDpop().then(({ dpopSession }) => dpopSession(key)) };
    }
    const session = await this.#dpop.session;
    for (let again = true; ; again = false) {
      const dpop = await session.buildProof({ htm: method, htu: url, accessToken: token });
      const reply = await send({ authorization: `DPoP ${token}`, dpop });
      const { "dpop-nonce": nonce, "www-authenticate": challenge } = reply.headers;
      if (typeof nonce !== "string") return reply;
      session.rememberNonce(url, nonce);
      if (!again || reply.statusCode !== 401 || !`${challenge}`.includes("use_dpop_nonce")) return reply;
      void reply.body.dump();
    }
  }

  /** The server has refused `token`. Resolves to another one to try, or to nothing if a person must sign in. */
  async replace(token: string | undefined, challenge: string): Promise<string | undefined> {
    const known = this.#challenges();
    const latest = this.secrets.redact(challenge);
    if (latest !== known.at(-1)) {
      this.#store.saveNote(this.#note, [...known.filter((each) => each !== latest), latest].slice(-CHALLENGES_KEPT));
    }
    const stored = this.#read();
    if (stored && stored.accessToken !== token) return this.token();
    // A refresh cannot widen the scope.
    return (await this.#renew(token, !challenge.includes("insufficient_scope")))?.accessToken;
  }

  /** Finds the authorization server afresh, and the scope that covers all that the server has asked for. */
  async authority(): Promise<Authority> {
    const held = this.#peek(0);
    const { discover } = await loadDiscovery();
    const authority = await discover(this.#target, this.reach, this.#challenges(), held?.scope);
    if (!authority.metadata && this.#challenges().length === 0) {
      throw new Fault("usage", "it has not asked for sign-in, and does not say where to sign in.");
    }
    if (!this.#trusts(authority)) {
      const fix = `If you trust it with your client's credentials, use ${setCommand({ "auth.authorizationServerUrl": authority.issuer })}.`;
      throw new Fault("rejected", `it has moved its sign-in to ${authority.issuer}. ${fix}`);
    }
    const { resource, offline, identityProvider } = authority;
    // A provider that has taken a resource knows the parameter, so its refusal is of this server. With no person to
    // see that, the next try would hand the server whatever token the client can get.
    const needsResource = !!this.options.resource || (!!held?.authority.resource && this.actsAlone(authority));
    const refusedResource = !!resource && !needsResource && this.#hasRefused(authority, "resource");
    const mayLast = !this.#hasRefused(authority, "offline_access");
    return {
      ...authority,
      resource: refusedResource ? undefined : resource,
      needsResource,
      refusedResource,
      offline: offline && mayLast,
      identityProvider: identityProvider && { ...identityProvider, offline: identityProvider.offline && mayLast },
    };
  }

  /** Whether the client signs in as itself, with no person. */
  actsAlone({ metadata }: Authority): boolean {
    const { grant, clientSecret, privateKey, perSender, assertion, identityProvider } = this.options;
    if (assertion || identityProvider) return !perSender && !!(assertion ?? identityProvider?.idToken);
    if (perSender || grant) return !perSender && grant === "client_credentials";
    const offered = metadata?.grant_types_supported ?? [];
    return (
      !!(clientSecret ?? privateKey) &&
      offered.includes("client_credentials") &&
      !offered.includes("authorization_code")
    );
  }

  keep(credential: Credential): Promise<void> {
    return this.#vault.exclusively(this.#slot, async () => void (await this.#write(credential)));
  }

  /**
   * Explains a failed sign-in. A scope that the provider refuses is not asked for again until the server does, and a
   * resource indicator or `offline_access` not until a sign-out. `authority` is the one that was asked.
   */
  failed(error: unknown, authority?: Authority): Fault {
    const leaveOut = (extra: Extra): boolean => !!authority && this.#leaveOut(authority, extra);
    if (refusesResource(error)) {
      const mayGo = authority?.resource && !authority.needsResource;
      const next = mayGo && leaveOut("resource") ? "The next sign-in names no resource. " : "";
      const fix = `Use ${setCommand({ "auth.resource": "…" })} with the one that it expects, or with false for none.`;
      return new Fault("rejected", `${signInFault(error).message} ${next}${fix}`);
    }
    const overScope = !(error instanceof Fault) && /scope/i.test(reasonOf(error));
    if (overScope && reasonOf(error).includes("offline_access") && leaveOut("offline_access")) {
      return new Fault("rejected", `${signInFault(error).message} The next sign-in does not add offline_access.`);
    }
    if (!overScope || this.#challenges().length === 0) return signInFault(error);
    this.#store.saveNote(this.#note, []);
    return new Fault(
      "rejected",
      `${signInFault(error).message} The next sign-in leaves out the scopes that the server added.`,
    );
  }

  /** Forgets the credential, and revokes it where the provider allows. */
  signOut(): Promise<"revoked" | "forgotten" | "absent"> {
    return this.#vault.exclusively(this.#slot, async () => {
      // This throws without the key: a token that cannot be read cannot be revoked.
      const held = this.#read();
      await this.#store.write(() => {
        this.#store.saveNote(this.#note, []);
        this.#store.saveNote(this.#refusedNote, []);
        this.#vault.remove(this.#slot);
      });
      if (!held) return "absent";
      this.#held = undefined;
      if (!this.#trusts(held.authority)) return "forgotten";
      const { Provider } = await loadProvider();
      const [first] = await Promise.allSettled([
        ...(held.refreshToken ? [Provider.renewing(this, held).revoke(held.refreshToken)] : []),
        new Provider(this, held.authority, held.client).revoke(held.accessToken),
      ]);
      return first?.status === "fulfilled" ? "revoked" : "forgotten";
    });
  }

  get #note(): string {
    return `challenges ${digest(this.#slot)}`;
  }

  get #refusedNote(): string {
    return `refused ${digest(this.#slot)}`;
  }

  /** What we add to a sign-in unasked, each with the provider that has refused it. One never speaks for another. */
  #refusals(): string[] {
    return (this.#store.note(this.#refusedNote) ?? []) as string[];
  }

  #hasRefused({ issuer }: Authority, extra: Extra): boolean {
    return this.#refusals().includes(`${extra} ${issuer}`);
  }

  /** Returns whether that is news. */
  #leaveOut(authority: Authority, extra: Extra): boolean {
    if (this.#hasRefused(authority, extra)) return false;
    this.#store.saveNote(
      this.#refusedNote,
      [...this.#refusals(), `${extra} ${authority.issuer}`].slice(-REFUSALS_KEPT),
    );
    return true;
  }

  /** Whether the config has something of ours that must not be shown to just any provider. */
  get #hasIdentity(): boolean {
    return !!(this.options.clientId ?? this.options.assertion);
  }

  /** Where the configured client last signed in. It is the client's, so it outlasts a sign-out and covers every sender. */
  get #issuerNote(): string {
    return `issuer ${digest([this.#slot.resource, this.options.clientId])}`;
  }

  /** Whether the configured client, and so its secret, may be shown to an authorization server. */
  #trusts({ issuer }: Authority): boolean {
    if (!this.#hasIdentity || this.options.authorizationServerUrl) return true;
    return (this.#store.note(this.#issuerNote) ?? issuer) === issuer;
  }

  /** They are stored, since the sign-in that answers them is often made by another process. */
  #challenges(): string[] {
    return (this.#store.note(this.#note) ?? []) as string[];
  }

  #renew(stale: string | undefined, mayRefresh = true): Promise<Credential | undefined> {
    let authority: Authority | undefined;
    const renew = async (): Promise<Credential | undefined> => {
      // Another process may have done it while this one waited.
      const held = this.#read();
      if (held && held.accessToken !== stale) return held;
      const refreshed = mayRefresh && held && (await this.#refresh(held));
      if (refreshed) return refreshed;
      const { clientSecret, privateKey, assertion, identityProvider } = this.options;
      if (!(clientSecret ?? privateKey ?? assertion ?? identityProvider?.idToken)) return undefined;
      authority = await this.authority();
      if (!this.actsAlone(authority)) return undefined;
      const { signInAlone } = await loadUnattended();
      return this.#write(await signInAlone(this, authority));
    };
    this.#renewing ??= this.#vault
      .exclusively(this.#slot, renew)
      .catch((error) => {
        const { kind, message } = this.failed(error, authority);
        throw new RenewalFault(kind === "rejected" ? "unreachable" : kind, message);
      })
      .finally(() => {
        this.#renewing = undefined;
      });
    return this.#renewing;
  }

  async #refresh(held: Credential): Promise<Credential | undefined> {
    if (!held.refreshToken || held.spent || !this.#trusts(held.authority)) return undefined;
    const { Provider } = await loadProvider();
    // A refresh token may work only once, so it is not spent unless the store can take its successor.
    await this.#store.write(() => this.#save(held));
    this.#read();
    const provider = Provider.renewing(this, held);
    let tokens: OAuthTokens;
    try {
      tokens = await provider.refresh(held.refreshToken, held.authority.identityProvider?.scope ?? held.scope);
    } catch (error) {
      if (error instanceof Fault) throw error;
      if (!FINAL_ERRORS.has(`${codeOf(error)}`)) {
        if (this.actsAlone(held.authority)) return undefined;
        // It may pass, so the token is kept and tried again. If it does not, only a person can help.
        throw new Fault(
          "unauthorized",
          `its sign-in service would not renew the token (${reasonOf(error)}), so it may need sign-in.`,
        );
      }
      // The fault is in the config, and the token is good again once that is mended.
      if (codeOf(error) === "invalid_client" && this.options.clientId) throw error;
      await this.#write({ ...held, spent: true });
      return undefined;
    }
    if (!held.authority.identityProvider) return this.#write(credentialOf(provider, tokens, held.scope));
    // The new refresh token must outlast a failure of the steps that follow.
    await this.#write({ ...held, refreshToken: tokens.refresh_token });
    this.#read();
    const { signInByIdentity } = await loadUnattended();
    return this.#write(await signInByIdentity(this, held.authority, tokens));
  }

  #peek(maxAgeMs: number): Credential | undefined {
    if (this.#held && performance.now() - this.#held.checkedAt < maxAgeMs) return this.#held.credential;
    try {
      return this.#read();
    } catch {
      return this.#hold(this.#held?.credential, undefined);
    }
  }

  #read(): Credential | undefined {
    const stamp = this.#vault.stamp(this.#slot);
    const unchanged = stamp !== undefined && stamp === this.#held?.stamp;
    return this.#hold(unchanged ? this.#held?.credential : this.#vault.read<Credential>(this.#slot), stamp);
  }

  async #write(credential: Credential): Promise<Credential> {
    // Held first, so that this process keeps the new token even if the store has just failed.
    const stamp = this.#held?.stamp;
    this.#hold(credential, stamp);
    try {
      await this.#store.write(() => this.#save(credential));
    } catch (error) {
      // The provider will not give it out again. By the time the store takes it, a sign-in or a sign-out may have come.
      this.#store.writeSoon(`credential ${digest(this.#slot)}`, () => {
        if (this.#vault.stamp(this.#slot) === stamp) this.#save(credential);
      });
      throw error;
    }
    return credential;
  }

  #save(credential: Credential): void {
    this.#vault.write(this.#slot, credential.authority.issuer, credential);
    if (this.#hasIdentity) this.#store.saveNote(this.#issuerNote, credential.authority.issuer);
  }

  #hold(credential: Credential | undefined, stamp: number | undefined): Credential | undefined {
    if (credential && credential !== this.#held?.credential) {
      this.secrets.addPassing(credential.accessToken, "token");
      this.secrets.addPassing(credential.refreshToken ?? "", "token");
    }
    this.#held = { credential, stamp, checkedAt: performance.now() };
    return credential;
  }
}
