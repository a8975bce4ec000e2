import { isLoopback } from "../addresses.ts";
import { isObject, membersOf, valueAt } from "../json.ts";
import { DEFAULT_TOOLS } from "./gateway-tools.ts";
import type { Remark } from "./options.ts";
import { GATEWAY_PORT } from "./paths.ts";
import type { Surroundings } from "./reading.ts";
import type { GatewayOptions } from "./schema.ts";
import type { GatewayTarget, RemoteTarget } from "./server-config.ts";
import { expand } from "./variables.ts";

interface Found {
  /** What stands in for the entry's own options of these names. */
  address: Pick<GatewayOptions, "url" | "apiKey" | "sslVerify">;
  target: Omit<GatewayTarget, Exclude<keyof RemoteTarget, "transport">>;
}

/** On another loopback address, such as 127.0.0.2, any program can listen on the gateway's port. */
const GATEWAY_HOSTS = ["127.0.0.1", "localhost", "[::1]"];
const SET_TOKEN = 'set OPENCLAW_GATEWAY_TOKEN for "expose", or "apiKey" in an entry';

/** OpenClaw's own OPENCLAW_GATEWAY_URL is a WebSocket address, on the same port. */
export function gatewayUrl(text: string): URL | undefined {
  const url = URL.parse(text.replace(/^ws(?=s?:)/i, "http"));
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

function localUrl(around: Surroundings): URL | undefined {
  const gateway = around.gatewayConfig()?.gateway;
  const port = around.variables.get("OPENCLAW_GATEWAY_PORT") ?? valueAt(gateway, "port") ?? GATEWAY_PORT;
  return gatewayUrl(`${valueAt(gateway, "tls", "enabled") === true ? "https" : "http"}://127.0.0.1:${port}`);
}

export function isLocalGateway(url: URL, around: Surroundings): boolean {
  return GATEWAY_HOSTS.includes(url.hostname) && url.port === localUrl(around)?.port;
}

/** Where a gateway listens when nothing says otherwise. */
export function isUsualGateway(url: URL): boolean {
  return GATEWAY_HOSTS.includes(url.hostname) && url.port === `${GATEWAY_PORT}`;
}

/** The token or password of this machine's gateway, in the gateway's own order: its config, then its variables. */
async function localSecret(around: Surroundings): Promise<{ apiKey?: string } | Remark> {
  const { variables, paths } = around;
  const written = valueAt(around.gatewayConfig(), "gateway", "auth");
  const auth = membersOf(written);
  if (auth.mode === "none") return {};
  const source = (key: string): unknown => auth[key] ?? variables.get(`OPENCLAW_GATEWAY_${key.toUpperCase()}`);
  const key = auth.mode === "token" || (auth.mode === undefined && source("token")) ? "token" : "password";
  const secret = source(key);
  const { expanded, missing } = await expand({ secret }, variables);
  if (missing[0]) {
    const cause = isObject(secret)
      ? `its "${secret.source}" SecretRef ${secret.id} cannot be resolved here; ${SET_TOKEN}`
      : missing[0].message;
    return { path: [], message: `gateway.auth.${key} in ${paths.gatewayConfig}: ${cause}` };
  }
  if (typeof expanded.secret === "string") return { apiKey: expanded.secret };
  return { path: [], message: `${paths.gatewayConfig} has no token for the gateway; ${SET_TOKEN}` };
}

/** Fills in what an entry leaves out from OpenClaw's config on this machine. Its token goes to its own port alone. */
export async function findGateway(options: GatewayOptions, around: Surroundings): Promise<Found | Remark> {
  const url = options.url === undefined ? localUrl(around) : gatewayUrl(options.url);
  if (!url && options.url) return { path: ["url"], message: "expected an http:// or https:// URL" };
  if (!url) return { path: [], message: "OPENCLAW_GATEWAY_PORT, or gateway.port in OpenClaw's config, is not a port" };
  const loopback = isLoopback(url.hostname);
  const isLocal = (): boolean => isLocalGateway(url, around);
  // This machine's gateway makes its own certificate, and a connection to it has no middle.
  const sslVerify = options.sslVerify && !(url.protocol === "https:" && isLocal());
  const address: Found["address"] = { url: url.href, apiKey: options.apiKey, sslVerify };

  // Behind a proxy that vouches for its users, headers stand in for the token.
  if (!options.apiKey && Object.keys(options.headers).length === 0) {
    if (!isLocal()) {
      return { path: [], message: `the gateway at ${url.origin} needs its token; ${SET_TOKEN}` };
    }
    const secret = await localSecret(around);
    if ("message" in secret) return secret;
    address.apiKey = secret.apiKey;
  }
  const tools = options.tools ?? DEFAULT_TOOLS;
  return { address, target: { transport: "gateway", loopback, tools, custom: [] } };
}
