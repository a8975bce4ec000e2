import { isLoopback } from "../addresses.ts";
import { withServerName } from "../advice.ts";
import type { Accounts } from "../auth/accounts.ts";
import { listenForRedirects } from "../auth/redirect-listener.ts";
import type { SignIn, Way } from "../auth/sign-in.ts";
import type { SignInOptions } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import type { Incidents } from "./calls/incidents.ts";
import type { Server } from "./catalog/server.ts";
import type { Discovery } from "./pool/discovery.ts";
import type { Pool } from "./pool/pool.ts";
import type { Site } from "./site.ts";

const CALLBACK_PATH = "/oauth/callback";
/** A client that was registered by hand has one redirect address, so its port cannot be left to chance. */
const FIXED_REDIRECT = `http://127.0.0.1:7412${CALLBACK_PATH}`;
const FREE_REDIRECT = `http://127.0.0.1:0${CALLBACK_PATH}`;

/** How the face that starts a sign-in gets the person back. A configured `oauth.redirectUrl` overrides `redirect`. */
export interface SignInRoute extends Pick<Way, "device"> {
  redirect: "site" | "loopback";
  /** The site's address as the person's browser knows it. Never what a stranger's request says. */
  siteUrl?: string;
  /** Its face waits, and tells the person how it went. */
  watched?: boolean;
}

export interface StartedSignIn extends Awaited<SignIn["started"]> {
  /** Whether the redirect leads to the hub's site, so that it needs no pasting from any machine that reaches that. */
  returnsToSite: boolean;
  /** Settles once the credential is stored and the server has been tried with it. Resolves to any warning. */
  done: SignIn["done"];
}

type OpenLink = Pick<StartedSignIn, "link" | "userCode">;

interface Parts {
  accounts: Accounts;
  pool: Pool;
  discovery: Discovery;
  site: Site;
  incidents: Incidents;
}

/** Signing in to the hub's servers, and out again. */
export class SignIns {
  readonly #parts: Parts;
  readonly #openLinks = new WeakMap<Server, OpenLink>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Whether anyone has an account at a server. */
  anyAt({ config }: Server): boolean {
    return this.#parts.accounts.anyAt(config);
  }

  /** The latest link to a server's shared account that leads back to the site, for as long as it can be used. */
  openLinkOf(server: Server): OpenLink | undefined {
    return this.#openLinks.get(server);
  }

  /** Takes the query of a redirect, caught or pasted. Resolves to the name of the server that is now signed in. */
  finish(query: URLSearchParams): Promise<string> {
    return this.#parts.accounts.finish(query);
  }

  close(): void {
    this.#parts.accounts.close();
  }

  /** Starts a sign-in as the server's shared account, or as `sender` where each has their own. */
  async start(server: Server, sender: string | undefined, route: SignInRoute): Promise<StartedSignIn> {
    const refuse = (error: unknown): Promise<never> => Promise.reject(server.health.faultFor(error));
    await this.#parts.accounts.required(server.config, sender).catch(refuse);
    // Its challenge says where to sign in, and for what.
    const refusal = await this.#parts.discovery.readAs(server, sender).catch((error: unknown) => error);
    const way: Way = {
      device: route.device,
      redirect: (anyPort, over) => this.#redirectFor(server, route, anyPort, over),
    };
    const signIn = await this.#parts.accounts.begin(
      server.config,
      sender,
      `${route.redirect} ${route.device} ${this.#siteCallback(route)}`,
      way,
      (error) => server.health.faultFor(error),
    );
    const down = refusal instanceof Fault && refusal.kind === "unreachable";
    const started = await signIn.started.catch((error) => refuse(down ? refusal : error));
    if (sender === undefined) this.#show(server, route, started, signIn.done);
    const tryOut = (): Promise<void> =>
      this.#parts.discovery.readAs(server, sender).catch((error) => {
        const kind = error instanceof Fault ? error.kind : "unreachable";
        throw new Fault(kind, `the sign-in is stored, but a first connection with it failed: ${messageOf(error)}`);
      });
    const done = signIn.done
      .then(async (warning) => {
        this.#parts.incidents.signedIn(server, sender, !route.watched);
        const advice = warning && withServerName(warning, server.name);
        if (advice && !route.watched) server.log.warn(advice);
        await tryOut();
        return advice;
      })
      .catch((error) => {
        // In chat nobody waits for the outcome.
        if (!server.retired) server.log.warn(messageOf(error));
        return refuse(error);
      });
    done.catch(() => {});
    return {
      ...started,
      returnsToSite: !!started.redirectUrl && started.redirectUrl === this.#siteCallback(route),
      done,
    };
  }

  /** Forgets an account's credential, revokes it where the provider allows, and ends the connections that used it. */
  async signOut(server: Server, sender: string | undefined): Promise<"revoked" | "forgotten" | "absent"> {
    try {
      const account = await this.#parts.accounts.required(server.config, sender);
      // First, while the token can still end their sessions.
      await this.#parts.pool.close(server.name, server.perSender ? sender : undefined);
      const outcome = await account.signOut();
      if (outcome !== "absent") this.#parts.incidents.signedOut(server, sender);
      if (outcome !== "absent") server.health.failed(new Fault("unauthorized", "it needs sign-in."));
      return outcome;
    } catch (error) {
      throw server.health.faultFor(error);
    }
  }

  /** Has a server's status tell of an attempt: its link while that works, and then why it failed. */
  #show(server: Server, route: SignInRoute, { link, userCode }: OpenLink, done: Promise<unknown>): void {
    const open = { link, userCode };
    server.health.triedSignIn();
    if (link && route.redirect === "site") this.#openLinks.set(server, open);
    void done
      .catch((error) => server.health.triedSignIn(error))
      .then(() => this.#openLinks.get(server) === open && this.#openLinks.delete(server));
  }

  async #redirectFor(server: Server, route: SignInRoute, anyPort: boolean, over: AbortSignal): Promise<string> {
    const { redirectUrl } = (server.config.target as { signIn: SignInOptions }).signIn;
    const site = this.#siteCallback(route);
    const loopback = anyPort ? FREE_REDIRECT : FIXED_REDIRECT;
    const address = redirectUrl ?? (route.redirect === "site" && site ? site : loopback);
    const url = new URL(address);
    if (address === site || url.protocol !== "http:" || !isLoopback(url.hostname)) return address;
    try {
      const port = await listenForRedirects(url, (query) => this.finish(query), over);
      return url.port === "0" ? Object.assign(url, { port }).href : address;
    } catch (error) {
      server.log.info(`The redirect cannot be caught, so its address has to be pasted: ${messageOf(error)}.`);
      return address;
    }
  }

  /** A public origin comes first, since a provider may know no other address. */
  #siteCallback({ siteUrl }: SignInRoute): string | undefined {
    const { address } = this.#parts.site;
    return address && (address.isPublic ? address.url : (siteUrl ?? address.url)) + CALLBACK_PATH;
  }
}
