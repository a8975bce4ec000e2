import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isLoopback } from "../addresses.ts";
import { Refusal } from "./replies.ts";

const FORWARDING_HEADER = /^(forwarded|via|x-forwarded-.*|x-real-ip|cf-connecting-ip|true-client-ip|tailscale-.*)$/;

export function bearerOf({ headers: { authorization = "" } }: IncomingMessage): string {
  return /^Bearer /i.test(authorization) ? authorization.slice("Bearer ".length).trimStart() : "";
}

export function hasBearer(request: IncomingMessage, secret: Buffer): boolean {
  const given = Buffer.from(bearerOf(request));
  return given.length === secret.length && timingSafeEqual(given, secret);
}

export function noBearer(): Refusal {
  return new Refusal(401, "A valid bearer token is required, as the header Authorization: Bearer <token>.");
}

export function requireBearer(request: IncomingMessage, secret: string): void {
  if (!hasBearer(request, Buffer.from(secret))) throw noBearer();
}

type NameCheck = (hostname: string) => boolean;

/** Nearly every request has the same one. */
let lastHost: { header?: string; hostname?: string } | undefined;

/** Refuses a request to a name that was rebound to this machine. */
export function requireOwnHost(request: IncomingMessage, isOurs: NameCheck = isLoopback): string {
  const { host } = request.headers;
  if (!lastHost || lastHost.header !== host)
    lastHost = { header: host, hostname: URL.parse(`http://${host}`)?.hostname };
  const { hostname } = lastHost;
  if (hostname === undefined || !isOurs(hostname)) {
    throw new Refusal(403, "The Host header is not one of this server's names. To add a name, use --allow-host.");
  }
  return hostname;
}

/** Also refuses a request from a page of another site. */
export function requireOwnSite(request: IncomingMessage, isOurs?: NameCheck): void {
  const hostname = requireOwnHost(request, isOurs);
  const { origin } = request.headers;
  if (origin === undefined) return;
  const page = URL.parse(origin);
  if (!page || !(isLoopback(page.hostname) || page.hostname === hostname)) {
    throw new Refusal(403, "Requests from this Origin are not allowed.");
  }
}

/** A proxy on this machine connects from loopback too, but leaves its headers. */
export function requireDirectLoopback(request: IncomingMessage): void {
  if (
    !isLoopback(request.socket.remoteAddress) ||
    Object.keys(request.headers).some((name) => FORWARDING_HEADER.test(name))
  ) {
    throw new Refusal(403, "This endpoint takes only direct requests from this machine.");
  }
  requireOwnSite(request);
}
