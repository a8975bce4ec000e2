import { gzipSync } from "node:zlib";
import { httpServer } from "./basics.ts";

// The read API of an MCP registry. `scripts/check-registry.ts` holds it to the registry's own documents.

const OFFICIAL = "io.modelcontextprotocol.registry/official";

/** A `server.json`. */
export const serverJson = (name, description, more = {}) => ({ name, description, version: "1.0.0", ...more });
export const remoteAt = (url, more = {}) => ({ remotes: [{ type: "streamable-http", url, ...more }] });
export const packaged = (registryType, identifier, more = {}) => ({
  packages: [{ registryType, identifier, version: "1.0.0", transport: { type: "stdio" }, ...more }],
});
export const secretInput = (name) => ({ name, description: "Your key", isRequired: true, isSecret: true });

const VERBS = "Search Read Manage Query Create Analyze Convert Monitor Sync Summarize".split(" ");
const THINGS =
  `invoices tickets recipes flights contracts podcasts sensors parcels lessons patents photos wallets surveys
  orders charts tasks logs maps notes documents files issues prices events contacts videos metrics`.split(/\s+/);
const SYLLABLES = "ka lo mi ru ze ta vo ni su be fa gu di xo ly we".split(" ");
const coined = (number) => [...number.toString(16).padStart(3, "0")].map((at) => SYLLABLES[`0x${at}` - 0]).join("");

/** The same for each number: a remote, or a package of npm, PyPI or OCI, with made-up names. */
export function generated(number) {
  const [product, owner] = [coined(number), coined((number * 7919) % 6007)];
  const [thing, other] = [THINGS[number % THINGS.length], THINGS[(number * 5 + (number >> 5)) % THINGS.length]];
  const short = `${product}-${thing}-mcp`;
  const environmentVariables = [
    secretInput(`${product.toUpperCase()}_API_KEY`),
    { name: "LOG_LEVEL", description: "How much to log", default: "info", choices: ["debug", "info", "error"] },
  ];
  const forms = [
    remoteAt(`https://${product}.example/mcp`, { headers: [secretInput("X-API-Key")] }),
    packaged("npm", `@${owner}/${short}`, { environmentVariables }),
    packaged("pypi", short, { environmentVariables }),
    packaged("oci", `images.example/${owner}/${short}:1.0.0`, { environmentVariables }),
  ];
  const description = `${VERBS[number % VERBS.length]} ${thing} and ${other} in ${product}: an MCP server with data for AI agents`;
  return serverJson(`${number % 3 ? "io.github" : "example"}.${owner}/${short}`, description, {
    repository: { url: `https://code.example/${owner}/${short}`, source: "github" },
    ...forms[number % forms.length],
  });
}

/** Set the config's `registry` to its `url`, and close it at the end, as `home.keep` does. */
export async function mcpRegistry({ servers = [], count = 0 } = {}) {
  /** By name, its versions, oldest first. */
  const versions = new Map();
  let sorted = null;
  const metaOf = (item) => item._meta[OFFICIAL];
  const keyOf = ({ server }) => `${server.name} ${server.version}`;

  /** The newest version that is not deleted is the latest, or else the newest. */
  function settle(name, now) {
    const all = versions.get(name);
    const latest = all.findLast((item) => metaOf(item).status !== "deleted") ?? all.at(-1);
    for (const item of all) {
      const isLatest = item === latest;
      if (metaOf(item).isLatest !== isLatest) Object.assign(metaOf(item), { isLatest, updatedAt: now });
    }
  }

  function publish(server, now = new Date().toISOString()) {
    const meta = { status: "active", publishedAt: now, statusChangedAt: now, updatedAt: now };
    versions.getOrInsert(server.name, []).push({ server, _meta: { [OFFICIAL]: meta } });
    settle(server.name, now);
    sorted = null;
  }

  function list(query) {
    const [limit, since] = [Number(query.get("limit") ?? 30), query.get("updated_since")];
    const [version, search, cursor] = ["version", "search", "cursor"].map((name) => query.get(name));
    if (!Number.isInteger(limit) || limit < 1 || limit > 100) return [422, { error: "Invalid limit" }];
    if (since && !/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/.test(since)) return [400, { error: "Invalid time" }];
    sorted ??= [...versions.values()].flat().sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    const after = cursor ? Buffer.from(cursor, "base64").toString() : "";
    const [sinceTime, page] = [since && new Date(since).toISOString(), []];
    let [start, end] = [0, sorted.length];
    while (start < end) {
      const middle = (start + end) >> 1;
      if (keyOf(sorted[middle]) > after) end = middle;
      else start = middle + 1;
    }
    for (let at = start; at < sorted.length && page.length < limit; at++) {
      const [{ server }, { status, isLatest, updatedAt }] = [sorted[at], metaOf(sorted[at])];
      if (since ? updatedAt <= sinceTime : status === "deleted" && query.get("include_deleted") !== "true") continue;
      if (version && !(version === "latest" ? isLatest : version === server.version)) continue;
      if (!search || `${server.name}`.toLowerCase().includes(search.toLowerCase())) page.push(sorted[at]);
    }
    const nextCursor = page.length === limit ? Buffer.from(keyOf(page.at(-1))).toString("base64") : undefined;
    return [200, { servers: page, metadata: { count: page.length, nextCursor } }];
  }

  function answer({ pathname, searchParams }) {
    if (pathname === "/v0.1/servers") return list(searchParams);
    const [, name = "", version] = /^\/v0\.1\/servers\/([^/]+)\/versions\/([^/]+)$/.exec(pathname) ?? [];
    const item = versions
      .get(decodeURIComponent(name))
      ?.find((each) => (version === "latest" ? metaOf(each).isLatest : each.server.version === version));
    const isShown = item && (metaOf(item).status !== "deleted" || searchParams.get("include_deleted") === "true");
    return isShown ? [200, item] : [404, { error: "Server not found" }];
  }

  const http = await httpServer(async (request, response) => {
    const url = new URL(request.url, http.origin);
    registry.requests.push(url);
    const failure = await registry.intercept?.(url, response);
    if (response.headersSent || response.destroyed) return;
    const [status, body] = failure ? [failure, { error: "Failed" }] : answer(url);
    const zips = /gzip/.test(request.headers["accept-encoding"]);
    response.writeHead(status, { "content-type": "application/json", ...(zips && { "content-encoding": "gzip" }) });
    response.end(zips ? gzipSync(JSON.stringify(body), { level: 1 }) : JSON.stringify(body));
  });

  const registry = {
    url: http.origin,
    close: http.close,
    /** The URL of each request. */
    requests: [],
    /** Sees each request first. It may wait, answer by itself, or return the status to fail with. */
    intercept: undefined,
    publish: (server) => publish(server),
    /** Of one version, or of all. */
    setStatus(name, status, { statusMessage, version } = {}) {
      const now = new Date().toISOString();
      for (const item of versions.get(name).filter(({ server }) => server.version === (version ?? server.version)))
        Object.assign(metaOf(item), { status, statusMessage, statusChangedAt: now, updatedAt: now });
      settle(name, now);
    },
  };
  const lastWeek = new Date(Date.now() - 7 * 86_400_000).toISOString();
  for (const server of [...Array.from({ length: count }, (_, number) => generated(number)), ...servers])
    publish(server, lastWeek);
  return registry;
}
