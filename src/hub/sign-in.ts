import { isLoopback } from "../addresses.ts";
import type { SignIn, Way } from "../auth/sign-in.ts";
import type { SignInOptions } from "../config/entry.ts";
import { Fault, messageOf } from "../errors.ts";
import { catchRedirects } from "./catcher.ts";
import type { Hub } from "./hub.ts";
import type { Server } from "./server.ts";

const CALLBACK_PATH = "/oauth/callback";
/** A client that was registered by hand has one redirect address, so its port cannot be left to chance. */
const FIXED_REDIRECT = `http://127.0.0.1:7412${CALLBACK_PATH}`;
const FREE_REDIRECT = `http://127.0.0.1:0${CALLBACK_PATH}`;

/** How the face that starts a sign-in gets the person back. A configured `oauth.redirectUrl` overrides `redirect`. */
export interface Route extends Pick<Way, "device"> {
  redirect: "site" | "loopback";
}

export interface StartedSignIn extends Awaited<SignIn["started"]> {
  /** Whether the redirect leads to the hub's site, so that it needs no pasting from any machine that reaches that. */
  returnsToSite: boolean;
  /** Settles once the credential is stored and the server has been tried with it. */
  done: Promise<void>;
}

function siteCallback(hub: Hub): string | undefined {
  return hub.site && hub.site().url + CALLBACK_PATH;
}

async function redirectFor(
  hub: Hub,
  server: Server,
  route: Route,
  anyPort: boolean,
  over: AbortSignal,
): Promise<string> {
  const { redirectUrl } = (server.config.target as { signIn: SignInOptions }).signIn;
  const site = siteCallback(hub);
  const loopback = anyPort ? FREE_REDIRECT : FIXED_REDIRECT;
  const address = redirectUrl ?? (route.redirect === "site" && site ? site : loopback);
  const url = new URL(address);
  if (address === site || url.protocol !== "http:" || !isLoopback(url.hostname)) return address;
  try {
    const port = await catchRedirects(url, (query) => hub.accounts.finish(query), over);
    return url.port === "0" ? Object.assign(url, { port }).href : address;
  } catch (error) {
    server.log.info(`The redirect cannot be caught, so its address has to be pasted: ${messageOf(error)}.`);
    return address;
  }
}

/** Starts a sign-in as the server's shared account, or as `sender` where each has their own. */
export async function startSignIn(
  hub: Hub,
  server: Server,
  sender: string | undefined,
  route: Route,
): Promise<StartedSignIn> {
  const blame = (error: unknown): Promise<never> => Promise.reject(server.blame(error));
  await hub.accounts.required(server, sender).catch(blame);
  // Its challenge says where to sign in, and for what.
  const refusal = await hub.visit(server, sender).catch((error: unknown) => error);
  const way: Way = {
    device: route.device,
    redirect: (anyPort, over) => redirectFor(hub, server, route, anyPort, over),
  };
  const signIn = await hub.accounts.begin(server, sender, `${route.redirect} ${route.device}`, way);
  const down = refusal instanceof Fault && refusal.kind === "unreachable";
  const started = await signIn.started.catch((error) => blame(down ? refusal : error));
  const tryOut = (): Promise<void> =>
    hub.visit(server, sender).catch((error) => {
      const kind = error instanceof Fault ? error.kind : "unreachable";
      throw new Fault(kind, `the sign-in is stored, but a first connection with it failed: ${messageOf(error)}`);
    });
  const done = signIn.done.then(tryOut).catch((error) => {
    // In chat nobody waits for the outcome.
    if (!server.retired) server.log.warn(messageOf(error));
    return blame(error);
  });
  done.catch(() => {});
  return { ...started, returnsToSite: !!started.redirectUrl && started.redirectUrl === siteCallback(hub), done };
}

/** Forgets an account's credential, revokes it where the provider allows, and ends the connections that used it. */
export async function signOut(
  hub: Hub,
  server: Server,
  sender: string | undefined,
): Promise<"revoked" | "forgotten" | "absent"> {
  try {
    const account = await hub.accounts.required(server, sender);
    // First, while the token can still end their sessions.
    await hub.pool.close(server.name, server.perSender ? sender : undefined);
    const outcome = await account.signOut();
    if (outcome !== "absent") server.failed(new Fault("unauthorized", "it needs sign-in."));
    return outcome;
  } catch (error) {
    throw server.blame(error);
  }
}
