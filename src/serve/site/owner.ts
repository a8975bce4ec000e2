import type { Context } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { LIMITS } from "../../limits.ts";
import { spendConsoleCode } from "../../store/console-code.ts";
import { newSecret } from "../../store/secret-file.ts";
import type { Store } from "../../store/store.ts";
import { findToken, listTokens, revokeToken, saveToken, type Token } from "../../store/tokens.ts";
import { Refusal } from "../replies.ts";
import { browserName } from "./browser-name.ts";
import { CODE_HEADER, KEY_HEADER } from "./contract.ts";

// A browser's secret has two halves, and each request needs both. One is an HttpOnly cookie, which no script reads.
// The other is a key that the page stores and sends as a header. No other site can send it, and it stays with one
// origin, whereas a cookie also goes to whatever listens on another port of the same host.

const COOKIE = "clawspan";

function cookieOf(c: Context): string | undefined {
  return getCookie(c, COOKIE)?.match(/^[\w-]{43}$/)?.[0];
}

function browserOf(store: Store, c: Context): Token | undefined {
  return findToken(store, "browser", `${cookieOf(c) ?? ""}.${c.req.header(KEY_HEADER)}`);
}

/** Signs a browser in, if it has a code. Returns the page's key. */
export async function signInBrowser(store: Store, c: Context): Promise<string> {
  if (!(await spendConsoleCode(store, `${c.req.header(CODE_HEADER)}`))) {
    throw new Refusal(403, "This code is wrong, used or expired. Ask for a new one.");
  }
  // The page keeps one key, so it could never sign the earlier one out.
  const earlier = browserOf(store, c);
  if (earlier) await revokeToken(store, earlier.id);
  const origin = c.req.header("origin") ?? "";
  const taken = listTokens(store).map(({ name }) => name);
  const name = browserName(c.req.header("user-agent") ?? "", origin, taken);
  const key = newSecret();
  if (origin === "null") {
    await saveToken(store, `.${key}`, { kind: "browser", name, expiresAt: Date.now() + LIMITS.frameKeyMs });
    return key;
  }
  // Hubs on several ports share the cookie, so a new one would sign the browser out of the others.
  const cookie = cookieOf(c) ?? newSecret();
  await saveToken(store, `${cookie}.${key}`, { kind: "browser", name, expiresAt: Date.now() + LIMITS.browserMs });
  setCookie(c, COOKIE, cookie, {
    // With no Path, it goes to the API alone, under whatever prefix a proxy gives that.
    path: undefined,
    maxAge: LIMITS.browserMs / 1000,
    httpOnly: true,
    sameSite: "Strict",
    secure: origin.startsWith("https:"),
  });
  return key;
}

/** A key for someone whom a face has let in to look. */
export async function newViewerKey(store: Store): Promise<string> {
  const key = newSecret();
  await saveToken(store, key, { kind: "viewer", expiresAt: Date.now() + LIMITS.frameKeyMs });
  return key;
}

/** The owner's browser, or a viewer. An Authorization header counts for nothing here, since agents hold those. */
export function requireVisitor(store: Store, c: Context): Token {
  const token = browserOf(store, c) ?? findToken(store, "viewer", `${c.req.header(KEY_HEADER)}`);
  if (token) return token;
  throw new Refusal(401, 'Sign in first, with a code from "clawspan console".');
}
