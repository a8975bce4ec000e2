import type { IncomingMessage, ServerResponse } from "node:http";
import { Fault, messageOf } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";
import { RpcError } from "../../protocol/messages.ts";
import { StoreFault } from "../../store/store.ts";
import { revokeToken } from "../../store/tokens.ts";
import { Refusal, readJson, sendJson } from "../replies.ts";
import { ACTS, type ApiHandler, READS, type SiteParts } from "./api.ts";
import { CODE_HEADER, KEY_HEADER } from "./contract.ts";
import { newViewerKey, requireVisitor, signInBrowser } from "./owner.ts";
import { sendPage } from "./page.ts";

const HANDLERS = new Map<string, ApiHandler>([
  ...Object.entries(READS).map(([name, handler]) => [`GET /api/${name}`, handler] as const),
  ...Object.entries(ACTS).map(([name, handler]) => [`POST /api/${name}`, handler] as const),
]);

/** A sandboxed frame has the origin `null`. It is never allowed credentials, so it has only the key that it was given. */
const API_HEADERS = new Map([
  ["access-control-allow-origin", "null"],
  ["access-control-allow-headers", `content-type, ${KEY_HEADER}, ${CODE_HEADER}`],
  ["access-control-max-age", "600"],
  ["cache-control", "no-store"],
  ["x-content-type-options", "nosniff"],
]);

async function api(parts: SiteParts, url: URL, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const { hub, uploads } = parts;
  const { method, headers } = request;
  if (method === "OPTIONS") return;
  // Browsers say where a request comes from, which holds behind a proxy that rewrites Host too.
  if (/^(cross|same)-site$/.test(`${headers["sec-fetch-site"]}`) && headers.origin !== "null") {
    throw new Refusal(403, "Requests from other sites are not allowed.");
  }
  const line = `${method} ${url.pathname}`;
  if (line === "POST /api/session") return { key: await signInBrowser(hub.store, request, response) };
  const visitor = requireVisitor(hub.store, request);
  if (line === "DELETE /api/session") return void (await revokeToken(hub.store, visitor.id));
  const canAct = visitor.kind === "browser";
  if (method !== "GET" && !canAct) throw new Refusal(403, 'This needs a code from "clawspan console".');
  if (line === "POST /api/upload")
    return { id: await uploads.receive(request, url.searchParams.get("name") || "file") };
  const handler = HANDLERS.get(line);
  if (!handler) throw new Refusal(404, "The console's API has no such route.");
  const gone = new AbortController();
  response.once("close", () => response.writableEnded || gone.abort());
  const input = method === "GET" ? Object.fromEntries(url.searchParams) : await readJson(request);
  return handler({ ...parts, canAct, signal: gone.signal }, input);
}

async function finishSignIn(hub: Hub, query: URLSearchParams, response: ServerResponse): Promise<void> {
  try {
    const heading = `Signed in to ${await hub.signIns.finish(query)}`;
    sendPage(response, { view: "notice", heading, text: "You can close this page." });
  } catch (error) {
    sendPage(response, { view: "notice", heading: "Not signed in", text: messageOf(error) }, 400);
  }
}

export async function route(
  parts: SiteParts,
  path: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const url = URL.parse(`http://site/${path.slice(1)}`);
  if (url?.pathname.startsWith("/api/")) {
    response.setHeaders(API_HEADERS);
    const result = await api(parts, url, request, response).catch((error) => {
      if (error instanceof StoreFault) throw error;
      throw error instanceof Fault || error instanceof RpcError ? new Refusal(400, error.message) : error;
    });
    return sendJson(response, 200, result ?? {});
  }
  switch (request.method === "GET" && url?.pathname) {
    case "/":
      return sendPage(response, { view: "console" });
    case "/question":
      return sendPage(response, { view: "question" });
    case "/oauth/callback":
      return finishSignIn(parts.hub, new URLSearchParams(url?.search), response);
    default:
      throw new Refusal(404, "The endpoints are /mcp and /mcp/<server>. The console is at /.");
  }
}

/** The console, to look at, for someone whom the face has signed in by its own means. */
export async function sendTab(hub: Hub, site: string, response: ServerResponse): Promise<void> {
  sendPage(response, { view: "tab", site, key: await newViewerKey(hub.store), url: `${hub.site.address?.url}/` });
}
