import { getRequestListener, type HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import { cors } from "hono/cors";
import { Hono } from "hono/tiny";
import { isLoopback } from "../../addresses.ts";
import { Fault } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";
import { RpcError } from "../../protocol/messages.ts";
import { StoreFault } from "../../store/store.ts";
import { revokeToken, type Token } from "../../store/tokens.ts";
import { Refusal, type RequestHandler, readJson, replyToError } from "../replies.ts";
import { ACTS, READS, type SiteParts, type Visit } from "./api.ts";
import { CODE_HEADER, KEY_HEADER } from "./contract.ts";
import { newViewerKey, requireVisitor, signInBrowser } from "./owner.ts";
import { page } from "./page.ts";
import { signInCallback } from "./sign-in-callback.ts";

type Env = { Bindings: HttpBindings; Variables: { visitor: Token } };

/**
 * Where a signed-in browser has the site, if that is not where the hub has it. A frame does not say its origin, but on
 * loopback the address that it asked for is all there is to know.
 */
function siteUrlOf({ hub, path }: SiteParts, c: Context): string | undefined {
  const asked = new URL(c.req.url);
  const { origin } = URL.parse(c.req.header("origin") ?? "") ?? (isLoopback(asked.hostname) ? asked : {});
  const isKnown = origin === URL.parse(`${hub.site.address?.url}`)?.origin;
  return origin?.startsWith("http") && !isKnown ? origin + path : undefined;
}

function api(parts: SiteParts): Hono<Env> {
  const { hub, uploads } = parts;
  const visitOf = (c: Context<Env>): Visit => ({
    ...parts,
    canAct: c.var.visitor.kind === "browser",
    siteUrl: siteUrlOf(parts, c),
    signal: c.req.raw.signal,
  });
  const app = new Hono<Env>();
  // A sandboxed frame has the origin `null`. It is never allowed credentials, so it has only the key that it was given.
  app.use(
    cors({ origin: "null", allowMethods: [], allowHeaders: ["content-type", KEY_HEADER, CODE_HEADER], maxAge: 600 }),
  );
  app.use((c, next) => {
    // Browsers say where a request comes from, which holds behind a proxy that rewrites Host too.
    if (/^(cross|same)-site$/.test(`${c.req.header("sec-fetch-site")}`) && c.req.header("origin") !== "null") {
      throw new Refusal(403, "Requests from other sites are not allowed.");
    }
    return next();
  });
  app.post("/session", async (c) => c.json({ key: await signInBrowser(hub.store, c) }));

  // From here on, a request needs a key.
  app.use((c, next) => {
    c.set("visitor", requireVisitor(hub.store, c));
    return next();
  });
  app.delete("/session", (c) => revokeToken(hub.store, c.var.visitor.id).then(() => c.json({})));
  for (const [name, read] of Object.entries(READS)) {
    app.get(`/${name}`, async (c) => c.json<unknown>(await read(visitOf(c), c.req.query())));
  }

  // From here on, it needs the owner's.
  app.post("*", (c, next) => {
    if (!visitOf(c).canAct) throw new Refusal(403, 'This needs a code from "clawspan console".');
    return next();
  });
  app.post("/upload", async (c) =>
    c.json({ id: await uploads.receive(c.env.incoming, c.req.query("name") || "file") }),
  );
  for (const [name, act] of Object.entries(ACTS)) {
    app.post(`/${name}`, async (c) => c.json<unknown>((await act(visitOf(c), await readJson(c.env.incoming))) ?? {}));
  }
  return app.all("*", () => Promise.reject(new Refusal(404, "The console's API has no such route.")));
}

/** An app whose answers are never cached, and whose errors look like those of the MCP endpoints. */
function newApp({ log }: Hub): Hono<Env> {
  return new Hono<Env>()
    .use(async (c, next) => {
      await next();
      c.header("cache-control", "no-store");
      c.header("x-content-type-options", "nosniff");
    })
    .onError((error) => {
      const isUsers = (error instanceof Fault && !(error instanceof StoreFault)) || error instanceof RpcError;
      const { body, ...head } = replyToError(isUsers ? new Refusal(400, error.message) : error, log);
      return Response.json(body, head);
    });
}

/** The adapter would replace `Request` and `Response` for all of the process, which may be OpenClaw's. */
const handlerOf = (app: Hono<Env>): RequestHandler => getRequestListener(app.fetch, { overrideGlobalObjects: false });

export function siteRoutes(parts: SiteParts): RequestHandler {
  const { hub, path } = parts;
  const app = newApp(hub)
    .get(`${path}/`, (c) => page(c, { view: "console" }))
    .get(`${path}/question`, (c) => page(c, { view: "question" }))
    .get(`${path}/oauth/callback`, signInCallback(hub.signIns))
    .route(`${path}/api`, api(parts));
  // The page's addresses are relative, so it needs its slash.
  if (path) app.get(path, (c) => c.redirect(`.${path}/`, 308));
  app.all("*", () =>
    Promise.reject(new Refusal(404, "The endpoints are /mcp and /mcp/<server>. The console is at /.")),
  );
  return handlerOf(app);
}

/** The console, to look at, for someone whom the face has signed in by its own means. `site` leads from here to there. */
export function tabRoute(hub: Hub, site: string): RequestHandler {
  return handlerOf(
    newApp(hub).get("*", async (c) =>
      page(c, { view: "tab", site, key: await newViewerKey(hub.store), url: `${hub.site.address?.url}/` }),
    ),
  );
}
