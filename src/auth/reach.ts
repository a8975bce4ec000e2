import dns from "node:dns";
import type { LookupFunction } from "node:net";
import { fetch, type RequestInit } from "undici";
import { isAddress, withoutBrackets } from "../addresses.ts";
import { setCommand } from "../advice.ts";
import type { RemoteTarget } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import { parseJson, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { timeoutSignal } from "../time.ts";
import { dispatcherFor } from "./dispatcher.ts";
import { RateLimitFault } from "./faults.ts";
import { type Zone, zoneOf } from "./zones.ts";

/** Beside 5xx and 429, the statuses and OAuth errors that mean "try again later". */
const PASSING_STATUSES = [408, 421, 423, 425];
const PASSING_ERRORS = ["temporarily_unavailable", "server_error"];

/** Firewalls turn away the user agent of a bare library, and GitHub answers in JSON only when it is asked to. */
const HEADERS = { accept: "application/json", "user-agent": "clawspan" };

const REDIRECTS = [301, 302, 303, 307, 308];

/** A name that does not resolve here may still resolve at the proxy, and counts as public. */
const UNRESOLVED: Zone[] = ["public"];

const NEEDS_HTTPS = "Outside this machine and private networks, a sign-in service needs HTTPS.";
const isInner = (zone: Zone): boolean => zone !== "public";

async function zonesOf({ hostname }: URL): Promise<Zone[]> {
  if (isAddress(hostname)) return [zoneOf(withoutBrackets(hostname))];
  const found = await dns.promises.lookup(hostname, { all: true }).catch(() => []);
  return found.length > 0 ? found.map(({ address }) => zoneOf(address)) : UNRESOLVED;
}

/** A server behind a TLS proxy often gives its own address with `http:`. */
export function stayingSecure(address: string, from: URL): string {
  const isOwn = URL.parse(address)?.host === from.host && from.protocol === "https:";
  return isOwn ? address.replace(/^http:/, "https:") : address;
}

/**
 * Where a server's metadata may send us or the user: to public HTTPS addresses, to the origins that the operator
 * wrote down, and for a server on loopback or a private network, to that same zone.
 */
export class Reach {
  readonly server: URL;
  readonly #target: RemoteTarget;
  readonly #configured: Set<string | undefined>;
  #home?: Promise<Zone[]>;

  constructor(target: RemoteTarget) {
    this.#target = target;
    this.server = new URL(target.url);
    const written = [target.url, target.signIn?.authorizationServerUrl, target.signIn?.identityProvider?.url];
    this.#configured = new Set(written.map((address) => URL.parse(address ?? "")?.origin));
  }

  /** Throws unless the address may be fetched or opened. Resolves to the check that each of its IPs must pass. */
  async check(address: string | URL): Promise<(zone: Zone) => boolean> {
    const url = URL.parse(`${address}`);
    if (url?.protocol !== "https:" && url?.protocol !== "http:") {
      throw new Fault("rejected", "its sign-in metadata names a link that is not a web address, which was refused.");
    }
    if (this.#configured.has(url.origin)) return () => true;
    this.#home ??= zonesOf(this.server);
    const home = await this.#home;
    if (home === UNRESOLVED) this.#home = undefined;
    const secure = url.protocol === "https:";
    const allows = (zone: Zone): boolean => {
      if (zone === "public") return secure;
      // A public name can be rebound to a private address, but cannot lend that address its certificate.
      return zone !== "special" && home.every((own) => own === zone) && (secure || this.server.protocol === "http:");
    };
    const zones = await zonesOf(url);
    if (zones.every(allows)) return allows;
    const why = secure ? "a private address" : "plain HTTP";
    const trust = `If you trust it, use ${setCommand({ "auth.authorizationServerUrl": url.origin })}, with its issuer's path if it has one.`;
    const fix = secure || zones.every(isInner) ? trust : NEEDS_HTTPS;
    throw new Fault("rejected", `its sign-in metadata points to ${why}, ${url.origin}, which was refused. ${fix}`);
  }

  /** As `check`, for an address that gets a password, a code or a secret. Those never cross the internet in the clear. */
  async checkForSecrets(address: string | URL): Promise<(zone: Zone) => boolean> {
    const allows = await this.check(address);
    const url = new URL(address);
    if (url.protocol === "https:") return allows;
    if ((await zonesOf(url)).every(isInner)) return (zone) => isInner(zone) && allows(zone);
    throw new Fault("rejected", `its sign-in service, ${url.origin}, is on plain HTTP. ${NEEDS_HTTPS}`);
  }

  /** As `follow`, in the form that the SDK's flows take. */
  readonly fetch = async (address: string | URL, init?: object): Promise<Response> =>
    (await this.follow(address, init)).reply;

  /**
   * Resolves to the answer, and to the address that gave it. A read follows redirects to any address that is in reach.
   * What carries a secret stays at its origin.
   */
  async follow(address: string | URL, init: object = {}): Promise<{ reply: Response; url: URL }> {
    await this.check(address);
    for (let url = new URL(address), hops = 0; ; hops++) {
      const reply = await this.#send(url, init);
      const location = REDIRECTS.includes(reply.status) && reply.headers.get("location");
      const target = location && hops < LIMITS.redirects && URL.parse(location, url.href);
      if (!target) return { reply, url };
      const next = new URL(stayingSecure(target.href, url));
      const follows =
        "body" in init ? reply.status >= 307 && next.origin === url.origin : await this.check(next).catch(() => false);
      if (!follows) return { reply, url };
      url = next;
    }
  }

  /**
   * Bounds the time and the size of the answer. A failure that may pass is thrown as `unreachable`, so that nothing
   * takes it for an answer and tries another way.
   */
  async #send(url: URL, init: object): Promise<Response> {
    const allows = await ("body" in init ? this.checkForSecrets(url) : this.check(url));
    const outage = (why: string): string => `its sign-in service, ${url.origin}, cannot be reached: ${why}.`;
    const lookup: LookupFunction = (hostname, options, done) =>
      dns.lookup(hostname, options, (error, found, family) => {
        const addresses = typeof found === "string" ? [found] : (found ?? []).map(({ address }) => address);
        const moved = addresses.some((each) => !allows(zoneOf(each)));
        done(moved ? new Error("it now resolves to an address that is not allowed") : error, found, family);
      });
    const sslVerify = this.#target.sslVerify || !this.#configured.has(url.origin);
    const dispatcher = dispatcherFor(url, { ...this.#target, sslVerify }, lookup);
    try {
      const signal = timeoutSignal(LIMITS.authRequestMs);
      const headers = { ...HEADERS, ...Object.fromEntries(new Headers((init as { headers?: Headers }).headers)) };
      const reply = await fetch(url, { ...(init as RequestInit), headers, dispatcher, signal, redirect: "manual" });
      if (reply.status === 429)
        throw new RateLimitFault(outage("it answered HTTP 429"), reply.headers.get("retry-after"));
      // Whatever its body says, an outage is no verdict on a token, a client or what is published.
      if (reply.status >= 500 || PASSING_STATUSES.includes(reply.status)) {
        throw new Error(`it answered HTTP ${reply.status}`);
      }
      const chunks: Uint8Array[] = [];
      let size = 0;
      for await (const chunk of reply.body ?? []) {
        size += chunk.length;
        if (size > LIMITS.authReplyBytes) throw new Error("its answer is too large");
        chunks.push(chunk);
      }
      const body = Buffer.concat(chunks);
      const said = valueAt(parseJson(body.toString()), "error");
      if (PASSING_ERRORS.some((code) => code === said)) throw new Error(`it answered ${said}`);
      return new Response(size > 0 ? body : null, {
        status: reply.status,
        headers: [...reply.headers],
      });
    } catch (error) {
      if (error instanceof Fault) throw error;
      const cause = error instanceof TypeError ? (error.cause ?? error) : error;
      throw new Fault("unreachable", outage(messageOf(cause)));
    } finally {
      await dispatcher.destroy();
    }
  }
}
