import { once } from "node:events";
import { connect } from "node:tls";
import { GatewayClient } from "@openclaw/gateway-client";
import { withoutBrackets } from "../../addresses.ts";
import type { GatewayTarget } from "../../config/server-config.ts";

export type GatewayRpc = (method: string, params: object, options?: { timeoutMs: number }) => Promise<unknown>;

/** The gateway's client takes a self-made certificate only by its fingerprint. */
async function fingerprintOf({ hostname, port }: URL, signal: AbortSignal): Promise<string> {
  const socket = connect({
    host: withoutBrackets(hostname),
    port: Number(port || 443),
    rejectUnauthorized: false,
  });
  try {
    await once(socket, "secureConnect", { signal });
    return socket.getPeerCertificate().fingerprint256;
  } finally {
    socket.destroy();
  }
}

/** Runs `work` on a connection to a gateway's RPC, which ends with it. */
export async function withRpc<T>(
  target: GatewayTarget,
  scope: "operator.read" | "operator.admin",
  signal: AbortSignal,
  work: (rpc: GatewayRpc) => Promise<T>,
): Promise<T> {
  const url = new URL(target.url);
  const tlsFingerprint = url.protocol === "https:" && !target.sslVerify ? await fingerprintOf(url, signal) : undefined;
  const secret = target.headers.authorization?.replace(/^Bearer /, "");
  const hello = Promise.withResolvers<unknown>();
  const client = new GatewayClient({
    url: url.href.replace(/^http/, "ws"),
    tlsFingerprint,
    // The gateway reads the one that its mode asks for.
    token: secret,
    password: secret,
    scopes: [scope],
    clientDisplayName: "Clawspan",
    onHelloOk: hello.resolve,
    onConnectError: hello.reject,
    onClose: (code, reason) => hello.reject(new Error(reason || `it closed the connection (${code})`)),
  });
  const abort = (): void => hello.reject(signal.reason);
  signal.throwIfAborted();
  signal.addEventListener("abort", abort);
  try {
    client.start();
    await hello.promise;
    return await work((method, params, options) => client.request(method, params, { signal, ...options }));
  } finally {
    signal.removeEventListener("abort", abort);
    await client.stopAndWait();
  }
}
