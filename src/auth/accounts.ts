import type { Secrets } from "../config/secrets.ts";
import { isPerSender, type ServerConfig } from "../config/server-config.ts";
import { Fault } from "../errors.ts";
import { digest } from "../json.ts";
import { lazy } from "../lazy.ts";
import type { Cipher } from "../store/cipher.ts";
import type { Store } from "../store/store.ts";
import { type Slot, Vault } from "../store/vault.ts";
import type { Account } from "./account.ts";
import type { SignIn, Way } from "./sign-in.ts";

const loadAccount = lazy(() => import("./account.ts"));
const loadSignIn = lazy(() => import("./sign-in.ts"));

interface Attempt {
  server: string;
  /** Words a failure for whoever began it. */
  explain(error: unknown): Error;
  account: Account;
  /** Which face began it. Its link leads back to that face. */
  face: string;
  signIn: SignIn;
}

/** The accounts of every server, and the sign-ins that are under way. */
export class Accounts {
  readonly #store: Store;
  readonly #vault: Vault;
  /** By a server's secrets, which it keeps for as long as what it reaches stays the same. */
  readonly #accounts = new WeakMap<Secrets, Map<string, Account>>();
  readonly #attempts = new Set<Attempt>();

  constructor(store: Store, cipher: Cipher) {
    this.#store = store;
    this.#vault = new Vault(store, cipher);
  }

  /** The account that a sender's connections use. Undefined for a server that takes no sign-in. */
  async of(config: ServerConfig, sender: string | undefined): Promise<Account | undefined> {
    const { target, secrets } = config;
    const slot = slotOf(config, sender);
    if (!slot || target.transport === "stdio" || target.transport === "gateway" || !target.signIn) return undefined;
    const { Account } = await loadAccount();
    const { signIn } = target;
    return this.#accounts
      .getOrInsert(secrets, new Map())
      .getOrInsertComputed(slot.identity, () => new Account(target, signIn, secrets, this.#store, this.#vault, slot));
  }

  /** Changes when any process signs in to a server's shared account, or to a sender's own. */
  stamp(config: ServerConfig, sender?: string): number | undefined {
    const slot = slotOf(config, sender);
    try {
      return slot && this.#vault.stamp(slot);
    } catch {
      return undefined;
    }
  }

  /** Whether anyone has signed in at a server's address. */
  anyAt(config: ServerConfig): boolean {
    const slot = slotOf(config, undefined);
    return !!slot && !!this.#store.tryRead(() => this.#vault.hasAnyFor(slot.resource));
  }

  /** Starts a sign-in. To ask again while its link is open gives that same one, so nobody faces two prompts. */
  async begin(
    config: ServerConfig,
    sender: string | undefined,
    face: string,
    way: Way,
    explain: Attempt["explain"],
  ): Promise<SignIn> {
    const account = await this.required(config, sender);
    const { SignIn } = await loadSignIn();
    const open = this.#attempts
      .values()
      .find((each) => each.account === account && each.face === face && each.signIn.open);
    if (open) return open.signIn;
    const attempt = { server: config.name, explain, account, face, signIn: new SignIn(account, way) };
    this.#attempts.add(attempt);
    const forget = (): boolean => this.#attempts.delete(attempt);
    attempt.signIn.done.then(forget, forget);
    return attempt.signIn;
  }

  /** Takes the query of a redirect, caught or pasted. Resolves to the name of the server that is now signed in. */
  async finish(query: URLSearchParams): Promise<string> {
    const attempt = this.#attempts.values().find(({ signIn }) => signIn.open && signIn.state === query.get("state"));
    if (!attempt) throw new Fault("not-found", "This sign-in link has been used or has expired. Start again.");
    attempt.signIn.redirected(query);
    await attempt.signIn.done.catch((error) => Promise.reject(attempt.explain(error)));
    return attempt.server;
  }

  close(): void {
    for (const { signIn } of this.#attempts) signIn.cancel(new Fault("rejected", "the sign-in was given up."));
  }

  /** As `of`, for a sign-in or a sign-out: it throws the reason if there is no account. */
  async required(config: ServerConfig, sender: string | undefined): Promise<Account> {
    if (isPerSender(config) && sender === undefined)
      throw new Fault("usage", "each sender has their own account, and this one is unknown.");
    const account = await this.of(config, sender);
    if (account) return account;
    throw new Fault("usage", "it takes no sign-in: it is a local server, or has a fixed key in its config.");
  }
}

/**
 * Each entry has its own account, and a changed URL, client or provider finds no token. A per-sender server's catalog
 * is read as nobody.
 */
function slotOf(config: ServerConfig, sender: string | undefined): Slot | undefined {
  const { name, target } = config;
  if (!("signIn" in target) || !target.signIn) return undefined;
  const { clientId, authorizationServerUrl, identityProvider } = target.signIn;
  const who = isPerSender(config) ? `sender ${sender ?? ""}` : "shared";
  const company = identityProvider ? [identityProvider.url, identityProvider.clientId] : [];
  const identity = digest([name, who, clientId ?? "", authorizationServerUrl ?? "", ...company]);
  return { resource: target.url, identity };
}
