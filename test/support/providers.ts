// Authorization servers, each with an MCP server that trusts it: a real one, and one that misbehaves to order.
import { generateKeyPairSync, hash, randomBytes, randomUUID, verify } from "node:crypto";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { json, remoteServer } from "../fixtures/http-server.js";
import { httpServer } from "./basics.ts";

const METADATA = "/.well-known/oauth-protected-resource";

/** All real providers sign with it. To make one holds up every server in this process, for seconds on a busy machine. */
const SIGNING_KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

/**
 * An MCP server behind a bearer token. `userOf(token, request)` says whose it is, and `users` lists who made each call.
 * `open` lets some requests in without one.
 */
async function guardedServer({ published, userOf, open, intercept, challenge, listen, ...options }) {
  const users = [];
  const guard = async (request, response) => {
    if (await intercept?.(request, response)) return true;
    if (request.url === `${METADATA}/mcp`) return json(response, 200, { resource: server.url, ...published });
    if (!request.url.startsWith("/mcp")) return json(response, 404, {});
    const user = await userOf(request.headers.authorization?.replace(/^(Bearer|DPoP) /, ""), request);
    if (user && request.message?.method === "tools/call") users.push(user);
    if (user || open?.(request)) return false;
    const header = challenge?.(server) ?? `Bearer resource_metadata="${server.origin}${METADATA}/mcp"`;
    return json(response, 401, {}, { "www-authenticate": header });
  };
  const server = await remoteServer({ ...options, intercept: guard }, listen);
  return Object.assign(server, { users });
}

/** The thumbprint of the key that signed a request's DPoP proof, if the proof is for that request and token. */
function provenKey({ method, headers }, url, token) {
  if (!headers.dpop || !headers.authorization.startsWith("DPoP ")) return undefined;
  const [head, body, signature] = headers.dpop.split(".");
  const [{ jwk }, { htm, htu, ath }] = [head, body].map((part) => JSON.parse(Buffer.from(part, "base64url")));
  const key = { key: jwk, format: "jwk", dsaEncoding: "ieee-p1363" };
  const signed = verify("sha256", Buffer.from(`${head}.${body}`), key, Buffer.from(signature, "base64url"));
  const fits = htm === method && htu === url && ath === hash("sha256", token, "base64url");
  return signed && fits && hash("sha256", JSON.stringify(jwk, ["crv", "kty", "x", "y"]), "base64url");
}

/** `oidc-provider`. With `device`, it offers the device grant. With `dpop`, its server takes only bound tokens. */
export async function realProvider({ device = false, dpop = false, clients = [], ...options } = {}) {
  const listener = await httpServer();
  const on = { enabled: true };
  const lifetimes = [
    "AccessToken",
    "RefreshToken",
    "Grant",
    "Interaction",
    "Session",
    "DeviceCode",
    "ClientCredentials",
  ];
  const provider = new Provider(listener.origin, {
    clients,
    jwks: { keys: [SIGNING_KEY] },
    cookies: { keys: [randomUUID()] },
    scopes: ["openid", "offline_access", "notes"],
    ttl: Object.fromEntries(lifetimes.map((name) => [name, 3600])),
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
    features: {
      registration: on,
      revocation: on,
      clientCredentials: on,
      dPoP: { ...on, nonceSecret: randomBytes(32), requireNonce: () => true },
      deviceFlow: { enabled: device },
      resourceIndicators: { ...on, getResourceServerInfo: (_, audience) => ({ scope: "notes", audience }) },
    },
  });
  listener.server.on("request", provider.callback());
  const grants = [];
  provider.on("grant.success", ({ oidc }) => grants.push(oidc.params.grant_type));
  const expired = new Set();
  const seen = new Set();
  const userOf = async (value, request) => {
    if (!value || expired.has(value)) return undefined;
    const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
    seen.add(value);
    if (dpop && !(token?.jkt && token.jkt === provenKey(request, server.url, value))) return undefined;
    return token?.aud === server.url && (token.accountId ?? token.clientId);
  };
  const published = { authorization_servers: [listener.origin], scopes_supported: ["notes"] };
  if (dpop) published.dpop_bound_access_tokens_required = true;
  const server = await guardedServer({ published, userOf, ...options });
  return {
    server,
    url: server.url,
    origin: listener.origin,
    grants,
    seen,
    accepts: async (token) => Boolean(await userOf(token)),
    /** The MCP server refuses every token that it has seen so far. */
    expire: () => seen.forEach(expired.add, expired),
    close: () => Promise.all([server.close(), listener.close()]),
  };
}

/**
 * A provider that approves at once. Its refresh tokens work once, and a second use revokes them all. `misbehave(path,
 * form, request, usual)` may answer with `[status, body, headers]` in its place, where `usual()` is its own answer and a
 * body of text goes as it is. Every secret that it makes starts with `prefix`.
 */
export async function mockProvider({
  metadata,
  misbehave,
  published,
  prefix = "",
  lifeSeconds,
  server: options,
  listen = httpServer,
  issuer,
} = {}) {
  const requests = [];
  const codes = new Map();
  const access = new Set();
  const refresh = new Set();
  const secret = () => prefix + randomUUID();
  const issue = () => {
    const tokens = { access_token: secret(), refresh_token: secret(), token_type: "Bearer", expires_in: lifeSeconds };
    access.add(tokens.access_token);
    refresh.add(tokens.refresh_token);
    return [200, tokens];
  };
  const answers = {
    "/.well-known/oauth-authorization-server": () => {
      const paths = { authorization: "authorize", token: "token", registration: "register", revocation: "revoke" };
      const endpoints = Object.entries(paths).map(([name, path]) => [`${name}_endpoint`, `${origin}/${path}`]);
      const fixed = { issuer: origin, response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
      return [200, { ...fixed, ...Object.fromEntries(endpoints), ...metadata }];
    },
    "/register": (form) => [201, { ...form, client_id: randomUUID(), client_secret: secret() }],
    "/authorize": ({ redirect_uri, state, code_challenge }) => {
      const code = secret();
      codes.set(code, code_challenge);
      return [302, {}, { location: `${redirect_uri}?${new URLSearchParams({ code, state })}` }];
    },
    "/token": ({ grant_type, code, code_verifier = "", refresh_token }) => {
      const proven = codes.get(code) === hash("sha256", code_verifier, "base64url") && codes.delete(code);
      if (proven || grant_type === "client_credentials" || refresh.delete(refresh_token)) return issue();
      if (refresh_token) for (const family of [access, refresh]) family.clear();
      return [400, { error: "invalid_grant" }];
    },
    "/revoke": () => [200, {}],
  };
  const listener = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://provider");
    const body = await text(request);
    const form = body.startsWith("{")
      ? JSON.parse(body)
      : Object.fromEntries(new URLSearchParams(body || searchParams));
    requests.push({ path: pathname, form, headers: request.headers });
    const usual = (path = pathname) => answers[path]?.(form) ?? [404, {}];
    const [status, answer, headers] = (await misbehave?.(pathname, form, request, usual)) ?? usual();
    if (typeof answer === "string") response.writeHead(status, headers).end(answer);
    else json(response, status, answer, headers);
  });
  const origin = issuer ?? listener.origin;
  const userOf = (token) => access.has(token);
  const server = await guardedServer({
    published: { authorization_servers: [origin], ...published },
    userOf,
    ...options,
  });
  return {
    server,
    url: server.url,
    origin,
    port: listener.port,
    requests,
    issue,
    forms: (path) => requests.filter((each) => each.path === path).map(({ form }) => form),
    refreshes: () => requests.filter(({ form }) => form.grant_type === "refresh_token").map(({ form }) => form),
    expire: () => access.clear(),
    close: () => Promise.all([server.close(), listener.close()]),
  };
}
