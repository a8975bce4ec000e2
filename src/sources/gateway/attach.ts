import type { CustomTool } from "../../config/gateway-tools.ts";
import type { GatewayTarget } from "../../config/server-config.ts";
import { Fault } from "../../errors.ts";
import { isObject, valueAt } from "../../json.ts";
import { withRpc } from "./gateway-rpc.ts";

/** How long a grant lives if its revocation is lost. */
const GRANT_MS = 60_000;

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
export function readTools(target: GatewayTarget, signal: AbortSignal): Promise<CustomTool[]> {
  return withRpc(target, "operator.admin", signal, async (rpc) => {
    const grant = await rpc("attach.grant", { ttlMs: GRANT_MS });
    try {
      return await listWith(grant, signal);
    } finally {
      await rpc("attach.revoke", { token: valueAt(grant, "token") });
    }
  });
}
