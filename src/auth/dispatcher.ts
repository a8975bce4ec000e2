import { readFileSync } from "node:fs";
import type { LookupFunction } from "node:net";
import { getCACertificates } from "node:tls";
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import { isLoopback } from "../addresses.ts";
import type { RemoteTarget } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";

type TlsOptions = Pick<RemoteTarget, "sslVerify" | "clientCert" | "clientKey" | "caCert">;

function readPem(options: TlsOptions, option: Exclude<keyof TlsOptions, "sslVerify">): string | undefined {
  const file = options[option];
  try {
    return file === undefined ? undefined : readFileSync(file, "utf8");
  } catch (error) {
    throw new Fault("unreachable", `its ${option} cannot be read: ${messageOf(error)}.`);
  }
}

/** The way to one host: with a server's certificates, and through the environment's proxy unless it is this machine. */
export function dispatcherFor(url: URL, options: TlsOptions, lookup?: LookupFunction): Dispatcher {
  const ca = readPem(options, "caCert");
  const tls = {
    rejectUnauthorized: options.sslVerify,
    cert: readPem(options, "clientCert"),
    key: readPem(options, "clientKey"),
    ca: ca === undefined ? undefined : [...getCACertificates(), ca],
  };
  // A stream may be silent for days, and calls have deadlines of their own.
  const common = {
    connect: { ...tls, lookup },
    headersTimeout: 0,
    bodyTimeout: 0,
    maxHeaderSize: LIMITS.replyHeaderBytes,
  };
  return isLoopback(url.hostname) ? new Agent(common) : new EnvHttpProxyAgent({ ...common, requestTls: tls });
}
