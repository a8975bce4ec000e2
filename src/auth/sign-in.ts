import { setCommand } from "../advice.ts";
import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { newSecret } from "../store/secret-file.ts";
import type { Account } from "./account.ts";
import { type Credential, credentialOf } from "./credential.ts";
import type { Authority } from "./discovery.ts";
import { type Started, startCodeGrant, startDeviceGrant } from "./grants.ts";
import { atIdentityProvider, type Party, registersItself } from "./provider.ts";
import { signInAlone, signInByIdentity } from "./unattended.ts";

const NO_REFRESH_TOKEN = `The provider gave no refresh token, so you must sign in again when this token expires. It may give one for a scope or a parameter: use ${setCommand({ "auth.scopes+": "…" })}, or "auth.params".`;
const NO_RESOURCE =
  "The provider refused to tie the token to this server, so it may work at other services of that provider too. If you do not trust the server with that, log out.";

/** How the face that starts a sign-in can get the person back. */
export interface Way {
  /** `if-offered` suits a person whose browser cannot reach this machine. */
  device?: "always" | "if-offered";
  /** Gets ready to catch the redirect, and resolves to its address. It lets go when `over` fires. */
  redirect(anyPort: boolean, over: AbortSignal): Promise<string>;
}

/** One attempt to sign in, from its link to its stored credential. The link works once, and expires. */
export class SignIn {
  readonly state = newSecret();
  /** With no link, the client has signed in as itself. */
  readonly started: Promise<Partial<Pick<Started, "link" | "userCode">> & { redirectUrl?: string }>;
  /** Resolves to what the person should know about the sign-in, if anything. */
  readonly done: Promise<string | undefined>;
  readonly #account: Account;
  readonly #over = new AbortController();
  readonly #redirect = Promise.withResolvers<URLSearchParams>();
  #authority?: Authority;
  #redirectUrl?: string;
  #used = false;

  constructor(account: Account, way: Way) {
    this.#account = account;
    const expired = new Fault("rejected", "the sign-in link expired before it was used. Start again.");
    const timer = setTimeout(() => this.cancel(expired), LIMITS.signInMs);
    this.#redirect.promise.catch(() => {});
    const fail = (error: unknown): Promise<never> => Promise.reject(account.failed(error, this.#authority));
    const grant = this.#start(way).catch(fail);
    this.started = grant.then(({ link, userCode }) => ({ link, userCode, redirectUrl: this.#redirectUrl }));
    this.done = grant
      .then(async ({ link, finish }) => {
        const credential = await finish();
        await account.keep(credential);
        const warnings = [
          link && !credential.refreshToken && NO_REFRESH_TOKEN,
          credential.authority.refusedResource && NO_RESOURCE,
        ];
        return warnings.filter(Boolean).join(" ") || undefined;
      })
      .catch(fail)
      .finally(() => {
        clearTimeout(timer);
        this.#over.abort();
      });
    for (const promise of [this.started, this.done]) promise.catch(() => {});
  }

  /** Whether its link can still be used. */
  get open(): boolean {
    return !this.#used && !this.#over.signal.aborted;
  }

  redirected(query: URLSearchParams): void {
    this.#used = true;
    this.#redirect.resolve(query);
  }

  cancel(reason: Fault): void {
    this.#redirect.reject(reason);
    this.#over.abort(reason);
  }

  async #start(way: Way): Promise<{ link?: string; userCode?: string; finish(): Promise<Credential> }> {
    const account = this.#account;
    const authority = await account.authority();
    this.#authority = authority;
    if (account.actsAlone(authority)) return { finish: () => signInAlone(account, authority) };
    const { identityProvider } = authority;
    const party = identityProvider ? atIdentityProvider(account) : account;
    const { link, userCode, provider, finish } = await this.#ask(party, identityProvider ?? authority, way);
    const conclude = async (): Promise<Credential> => {
      const tokens = await finish();
      return identityProvider ? signInByIdentity(account, authority, tokens) : credentialOf(provider, tokens);
    };
    return { link, userCode, finish: conclude };
  }

  #ask(party: Party, authority: Authority, way: Way): Promise<Started> {
    const { grant } = this.#account.options;
    const device = grant ? grant === "device_code" && "always" : way.device;
    if (device === "always") return startDeviceGrant(party, authority, this.#over.signal);
    if (!device) return this.#startByCode(party, authority, way);
    return startDeviceGrant(party, authority, this.#over.signal).catch((error) => {
      if (error instanceof Fault && error.kind === "unreachable") throw error;
      return this.#startByCode(party, authority, way);
    });
  }

  async #startByCode(party: Party, authority: Authority, way: Way): Promise<Started> {
    const url = await way.redirect(registersItself(party, authority), this.#over.signal);
    this.#redirectUrl = url;
    return startCodeGrant(party, authority, { url, state: this.state, redirected: this.#redirect.promise });
  }
}
