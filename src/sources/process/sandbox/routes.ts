import { isIP } from "node:net";
import { splitDomainPatternPort } from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { canonicalizeHost } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { LIMITS } from "../../../limits.ts";

// A database's driver knows no proxy. So for each address that it may want, a relay listens on the sandbox's own
// loopback and asks the proxy in its place. A route allows nothing by itself.

export interface Route {
  /** As the proxy is asked for it. */
  host: string;
  port: number;
  /** The loopback address that stands for `host` inside. */
  inside: string;
}

/** Where the sandbox's own loopback has the proxy. */
export const PROXY_PORT = 3128;
/** Nothing in the sandbox has the privilege to listen below this. */
const LOWEST_PORT = 1024;

const DEFAULT_PORTS: [scheme: RegExp, port: number][] = [
  [/^postgres(ql)?$/i, 5432],
  [/^(mysql|mariadb)$/i, 3306],
  [/^(mssql|sqlserver)$/i, 1433],
  [/^oracle$/i, 1521],
  [/^(redis|valkey)s?$/i, 6379],
  [/^mongodb$/i, 27017],
  [/^(neo4j|bolt)$/i, 7687],
  [/^amqp$/i, 5672],
  [/^amqps$/i, 5671],
  [/^mqtt$/i, 1883],
  [/^mqtts$/i, 8883],
  [/^nats$/i, 4222],
];

const ADDRESS = String.raw`(?:\[[\da-f:]+\]|\w[\w.-]*)(?::\d+)?(?![\w.:@-])`;
/**
 * Its start, its scheme and its addresses. A driver's name may follow the scheme, and people leave `@` and `/` unescaped
 * in a password. With `+srv`, only DNS knows the hosts.
 */
const CONNECTION_URL = new RegExp(
  String.raw`\b(([a-z]\w{0,20})(?:\+\w{1,20})?(?<!\bhttps?|\+srv)://(?:(?:(?!://)[^\s?;])*@)?)(${ADDRESS}(?:,${ADDRESS})*)`,
  "gi",
);

/** The addresses that one confined program can open plain TCP connections to. */
export class Routes {
  /** By where each listens. */
  readonly #routes = new Map<string, Route>();

  constructor(network: string[]) {
    for (const entry of network) this.#add(entry);
  }

  get all(): Route[] {
    return [...this.#routes.values()];
  }

  /**
   * Adds those of the connection URLs in an argument or a variable, and returns it as the program is to get it. A name
   * stays, for TLS. An IP address cannot be led elsewhere, so its stand-in takes its place.
   */
  addFrom(text: string): string {
    return text.replace(CONNECTION_URL, (_url, start: string, scheme: string, addresses: string) => {
      const [, defaultPort] = DEFAULT_PORTS.find(([each]) => each.test(scheme)) ?? [];
      const given = addresses.split(",").map((address) => {
        const route = this.#add(address, defaultPort);
        return route && isIP(route.host) && route.host !== route.inside ? `${route.inside}:${route.port}` : address;
      });
      return start + given.join(",");
    });
  }

  #add(address: string, defaultPort = 0): Route | undefined {
    const { hostPattern, port = defaultPort } = splitDomainPatternPort(address);
    const host = /^(\w[\w.-]*|[\da-f:]+)$/i.test(hostPattern) && canonicalizeHost(hostPattern);
    if (!host || port < LOWEST_PORT || port === PROXY_PORT) return undefined;
    const route = { host, port, inside: this.#insideOf(host) };
    const key = `${route.inside}:${port}`;
    if (!this.#routes.has(key) && this.#routes.size < LIMITS.sandboxRoutes) this.#routes.set(key, route);
    return this.#routes.has(key) ? route : undefined;
  }

  #insideOf(host: string): string {
    if (host === "localhost") return "127.0.0.1";
    if (isIP(host) && host.startsWith("127.")) return host;
    return this.all.find((route) => route.host === host)?.inside ?? `127.77.0.${this.#routes.size + 1}`;
  }
}
