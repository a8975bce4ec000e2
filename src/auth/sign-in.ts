import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { newSecret } from "../store/secret-file.ts";
import type { Account } from "./account.ts";
import type { Authority } from "./discovery.ts";
import { type Started, startCodeGrant, startDeviceGrant } from "./grants.ts";
import { registersItself } from "./provider.ts";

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
  readonly done: Promise<void>;
  readonly #account: Account;
  readonly #over = new AbortController();
  readonly #redirect = Promise.withResolvers<URLSearchParams>();
  #redirectUrl?: string;
  #used = false;

  constructor(account: Account, way: Way) {
    this.#account = account;
    const expired = new Fault("rejected", "the sign-in link expired before it was used. Start again.");
    const timer = setTimeout(() => this.cancel(expired), LIMITS.signInMs);
    this.#redirect.promise.catch(() => {});
    const fail = (error: unknown): Promise<never> => Promise.reject(account.failed(error));
    const grant = this.#start(way).catch(fail);
    this.started = grant.then(({ link, userCode }) => ({ link, userCode, redirectUrl: this.#redirectUrl }));
    this.done = grant
      .then(async ({ finish }) => account.keep(await finish()))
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

  async #start(way: Way): Promise<Partial<Started> & Pick<Started, "finish">> {
    const account = this.#account;
    const authority = await account.authority();
    if (account.actsAlone(authority)) return { finish: () => account.signInAlone(authority) };
    const device = account.options.grant ? account.options.grant === "device_code" && "always" : way.device;
    if (device === "always") return startDeviceGrant(account, authority, this.#over.signal);
    if (!device) return this.#startByCode(authority, way);
    return startDeviceGrant(account, authority, this.#over.signal).catch((error) => {
      if (error instanceof Fault && error.kind === "unreachable") throw error;
      return this.#startByCode(authority, way);
    });
  }

  async #startByCode(authority: Authority, way: Way): Promise<Started> {
    const url = await way.redirect(registersItself(this.#account, authority), this.#over.signal);
    this.#redirectUrl = url;
    return startCodeGrant(this.#account, authority, { url, state: this.state, redirected: this.#redirect.promise });
  }
}
