import type { IncomingMessage, ServerResponse } from "node:http";
import { LIMITS } from "../../limits.ts";
import { spendConsoleCode } from "../../store/console-code.ts";
import { newSecret } from "../../store/secret-file.ts";
import type { Store } from "../../store/store.ts";
import { findToken, saveToken, type Token } from "../../store/tokens.ts";
import { Refusal } from "../replies.ts";
import { CODE_HEADER, KEY_HEADER } from "./contract.ts";

// A browser's secret has two halves, and each request needs both. One is an HttpOnly cookie, which no script reads.
// The other is a key that the page stores and sends as a header. No other site can send it, and it stays with one
// origin, whereas a cookie also goes to whatever listens on another port of the same host.

const COOKIE = /(?:^|; *)clawspan=([\w-]{43})(?:;|$)/;
const BROWSERS = /Firefox|Edg|Chrome|Safari/;
const SYSTEMS = /iPhone|iPad|Android|Windows|Macintosh|Linux(?!; Android)/;

function cookieOf(request: IncomingMessage): string | undefined {
  return COOKIE.exec(request.headers.cookie ?? "")?.[1];
}

/** Signs a browser in, if it has a code. Returns the page's key. */
export async function signInBrowser(store: Store, request: IncomingMessage, response: ServerResponse): Promise<string> {
  if (!(await spendConsoleCode(store, `${request.headers[CODE_HEADER]}`))) {
    throw new Refusal(403, "This code is wrong, used or expired. Ask for a new one.");
  }
  const { origin = "", "user-agent": agent = "" } = request.headers;
  const key = newSecret();
  if (origin === "null") {
    await saveToken(store, `.${key}`, {
      kind: "browser",
      name: "Control UI tab",
      expiresAt: Date.now() + LIMITS.frameKeyMs,
    });
    return key;
  }
  // Hubs on several ports share the cookie, so a new one would sign the browser out of the others.
  const cookie = cookieOf(request) ?? newSecret();
  const name = [BROWSERS, SYSTEMS].flatMap((words) => words.exec(agent) ?? []).join(" on ");
  await saveToken(store, `${cookie}.${key}`, { kind: "browser", name, expiresAt: Date.now() + LIMITS.browserMs });
  // With no Path, it goes to the API alone, under whatever prefix a proxy gives that.
  const secure = origin.startsWith("https:") ? "; Secure" : "";
  response.setHeader(
    "set-cookie",
    `clawspan=${cookie}; Max-Age=${LIMITS.browserMs / 1000}; HttpOnly; SameSite=Strict${secure}`,
  );
  return key;
}

/** A key for someone whom a face has let in to look. */
export async function newViewerKey(store: Store): Promise<string> {
  const key = newSecret();
  await saveToken(store, key, { kind: "viewer", expiresAt: Date.now() + LIMITS.frameKeyMs });
  return key;
}

/** The owner's browser, or a viewer. An Authorization header counts for nothing here, since agents hold those. */
export function requireVisitor(store: Store, request: IncomingMessage): Token {
  const key = `${request.headers[KEY_HEADER]}`;
  const token = findToken(store, "browser", `${cookieOf(request) ?? ""}.${key}`) ?? findToken(store, "viewer", key);
  if (token) return token;
  throw new Refusal(401, 'Sign in first, with a code from "clawspan console".');
}
