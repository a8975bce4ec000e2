import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import { type AddressInfo, isIP } from "node:net";
import type { Duplex } from "node:stream";
import { isLoopbackName } from "@anthropic-ai/sandbox-runtime/dist/sandbox/address.js";
import {
  matchesDomainPatternWithPort,
  splitDomainPatternPort,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import {
  canonicalizeHost,
  formatAuthority,
  isValidHost,
  resolveParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import {
  createResolvedAddressGuard,
  isResolvedAddressDenied,
  type ResolvedAddressGuard,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import { setCommand } from "../../../advice.ts";
import { LIMITS } from "../../../limits.ts";
import type { HostGate } from "../host-gate.ts";

/** How clients tell of the proxy's 502. uv leaves out the number. */
const BAD_GATEWAY = /(?<![\d.:])502\b|tunnel error/;

const allowing = (host: string): string =>
  `To allow it, the owner can use ${setCommand({ "sandbox.network+": host })}.`;
const localAdvice = (host: string, port: number): string =>
  `An address of this machine or its link must be listed with its port. ${allowing(formatAuthority(host, port, 0))}`;

/** A confined program's only way out. Each has its own, so none can pass for another. */
export class HostProxy {
  readonly token = randomBytes(16).toString("hex");
  readonly #network: string[];
  /** Only an entry with a port can name this machine, so no wider one opens the hub or the gateway. */
  readonly #exact: string[];
  readonly #gate?: HostGate;
  readonly #guard: ResolvedAddressGuard;
  readonly #server: Server;
  /** With the host that each is open to by the owner's leave, if it is. */
  readonly #sockets = new Map<Duplex, string | undefined>();
  /** The latest, by host. */
  readonly #blocked = new Map<string, { at: number; why: string }>();
  /** The last host that was let through, and why its name could not be looked up. */
  #latest?: { at: number; host: string; lookupError?: string };

  /** `env` is the program's own, which may name a proxy further out. */
  constructor(network: string[], env: NodeJS.ProcessEnv, gate?: HostGate) {
    this.#network = network;
    this.#exact = network.filter((entry) => splitDomainPatternPort(entry).port !== undefined);
    this.#gate = gate;
    this.#guard = createResolvedAddressGuard({ allowedDomains: this.#exact });
    const setting = (name: string): string | undefined => env[name] ?? env[name.toLowerCase()];
    this.#server = createHttpProxyServer({
      proxyAuthToken: this.token,
      parentProxy: resolveParentProxy({
        http: setting("HTTP_PROXY"),
        https: setting("HTTPS_PROXY"),
        noProxy: setting("NO_PROXY"),
      }),
      filter: (port, host, socket) => {
        const isAdmitted = this.#admits(host, port, socket);
        if (isAdmitted) this.#latest = { at: performance.now(), host: nameOf(host, port) };
        return isAdmitted;
      },
      lookupFor: (port) => (host, options, done) =>
        this.#guard.lookupFor(port)(host, options, (error, address, family) => {
          if (isResolvedAddressDenied(error))
            this.#block(nameOf(host, port), `It ${error.reason}. ${localAdvice(host, port)}`);
          else if (error) this.#latest = { at: performance.now(), host: nameOf(host, port), lookupError: error.code };
          done(error, address, family);
        }),
    });
    this.#server.maxConnections = LIMITS.sandboxSockets;
    // An upload may take longer than Node allows a request.
    this.#server.requestTimeout = 0;
    this.#server.on("connection", (socket) => {
      this.#sockets.set(socket, undefined);
      socket.once("close", () => this.#sockets.delete(socket));
    });
  }

  /** Whether the option names a port on loopback, which can then be reached only through this proxy. */
  get reachesLoopback(): boolean {
    return this.#exact.some((entry) => /^(localhost|127\.[\d.]+|\[::1\]):/i.test(entry));
  }

  /** On a Unix socket, or without one on a loopback port, to which it resolves. */
  async listen(path?: string): Promise<number | undefined> {
    await once(this.#server.listen(path ? { path } : { host: "127.0.0.1", port: 0 }).unref(), "listening");
    this.#server.on("error", () => {});
    return (this.#server.address() as AddressInfo).port;
  }

  /** A sentence for each host that was refused since a time of `performance.now()`. */
  blockedSince(since: number): string[] {
    return [...this.#blocked]
      .filter(([, { at }]) => at >= since)
      .map(([host, { why }]) => `The sandbox blocked its connection to ${host}. ${why}`);
  }

  /** What a program's `failure` may owe to an allowed host that could not be reached. The program saw only a 502. */
  unreachedSince(since: number, failure: string): string[] {
    if (!this.#latest || this.#latest.at < since) return [];
    const { host, lookupError } = this.#latest;
    if (lookupError) return [`The sandbox's proxy could not look up ${host} (${lookupError}).`];
    if (!BAD_GATEWAY.test(failure)) return [];
    return [
      `The sandbox's proxy answers 502 when it cannot connect. It was last asked for ${host}: check that this is up, and any HTTPS_PROXY.`,
    ];
  }

  /** Cuts what is still open to a host that the owner no longer allows. */
  review(): void {
    for (const [socket, host] of this.#sockets) {
      if (!host || this.#gate?.allows(host)) continue;
      socket.destroy();
      this.#block(host, "The owner's leave for it has ended. Another try asks them again.");
    }
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets.keys()) socket.destroy();
  }

  #admits(given: string, port: number, socket: Duplex): boolean {
    const host = isValidHost(given) && canonicalizeHost(given);
    if (!host) return false;
    const name = nameOf(host, port);
    const isIn = (entries: string[]): boolean => entries.some((each) => matchesDomainPatternWithPort(host, port, each));
    // The guard judges only what a name has resolved to.
    const isLocal = isIP(host) ? !this.#guard.permits("any.invalid", host, port) : isLoopbackName(host);
    if (isLocal) return isIn(this.#exact) || this.#block(formatAuthority(host, port, 0), localAdvice(host, port));
    if (isIn(this.#network)) return true;
    if (!this.#gate?.allows(name)) return this.#block(name, this.#gate?.ask(name) ?? allowing(name));
    if (this.#sockets.has(socket)) this.#sockets.set(socket, name);
    return true;
  }

  #block(host: string, why: string): false {
    this.#blocked.delete(host);
    this.#blocked.set(host, { at: performance.now(), why });
    const [oldest = ""] = this.#blocked.keys();
    if (this.#blocked.size > LIMITS.waitingHosts) this.#blocked.delete(oldest);
    return false;
  }
}

/** The web's two ports go without saying. */
function nameOf(host: string, port: number): string {
  return formatAuthority(host, port, port === 80 ? 80 : 443);
}
