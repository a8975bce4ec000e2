import { once } from "node:events";
import { connect } from "node:tls";
import { GatewayClient } from "@openclaw/gateway-client";
import { withoutBrackets } from "../../addresses.ts";
import type { GatewayTarget } from "../../config/gateway.ts";
import type { CustomTool } from "../../config/gateway-tools.ts";
import { Fault } from "../../errors.ts";
import { isObject, valueAt } from "../../json.ts";

/** How long a grant lives if its revocation is lost. */
const GRANT_MS = 60_000;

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

async function listWith(grant: unknown, signal: AbortSignal): Promise<CustomTool[]> {
  // Only the port is taken on trust, so that the grant stays on this machine.
  const { port } = new URL(`${valueAt(grant, "mcpConfig", "mcpServers", "openclaw", "url")}`);
  const response = await fetch(`http://127.0.0.1:${port}/mcp`, {
    method: "POST",
    headers: { authorization: `Bearer ${valueAt(grant, "token")}`, "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
    redirect: "error",
    signal,
  }).catch(() => {
    signal.throwIfAborted();
    throw new Fault("unreachable", "it tells them only on its own machine, not through a tunnel or out of a container");
  });
  const tools = valueAt(await response.json(), "result", "tools");
  if (!Array.isArray(tools)) throw new Error(`its list of tools was refused with HTTP ${response.status}`);
  return tools.filter((tool) => typeof tool?.name === "string" && isObject(tool.inputSchema));
}

/**
 * The true definitions of the main session's tools, from the MCP endpoint behind `openclaw attach`. That endpoint would
 * also run tools that `/tools/invoke` denies, so its grant is used for this one list and then revoked.
 */
export async function readTools(target: GatewayTarget, signal: AbortSignal): Promise<CustomTool[]> {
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
    scopes: ["operator.admin"],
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
    const grant = await client.request("attach.grant", { ttlMs: GRANT_MS }, { signal });
    try {
      return await listWith(grant, signal);
    } finally {
      await client.request("attach.revoke", { token: valueAt(grant, "token") }, { signal });
    }
  } finally {
    signal.removeEventListener("abort", abort);
    await client.stopAndWait();
  }
}
