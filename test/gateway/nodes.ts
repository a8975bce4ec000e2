import { spawn } from "node:child_process";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { join } from "node:path";
import { ROOT, stop, until } from "../support/basics.ts";

/** Approves the next node that asks to be paired. */
async function pairNode(gateway) {
  const pending = async () => (await gateway.client.request("node.pair.list", {})).pending[0];
  const { requestId } = await until(pending, "a node to ask for pairing", 120_000);
  await gateway.client.request("node.pair.approve", { requestId });
}

/** Runs the node host of `machine`, which has no gateway of its own. Resolves once it is paired with `gateway`. */
export async function runNode(home, machine, gateway) {
  const args = ["node", "run", "--host", "127.0.0.1", "--port", `${gateway.port}`];
  const node = spawn(process.execPath, [join(ROOT, "node_modules/openclaw/openclaw.mjs"), ...args], {
    env: { ...machine.env, OPENCLAW_GATEWAY_TOKEN: gateway.token },
    stdio: "ignore",
  });
  home.keep({ close: () => stop(node) });
  await pairNode(gateway);
}

/** Waits until a node offers agents a tool. */
export function published(gateway, name) {
  const offers = (node) => node.nodePluginTools?.some((tool) => tool.name === name);
  return until(async () => (await gateway.client.request("node.list", {})).nodes.some(offers), name, 60_000);
}

/** Stands in for OpenClaw's Mac app, the only node with a Canvas panel. It draws nothing, and keeps its `commands`. */
export async function pairMac(gateway) {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const { x } = publicKey.export({ format: "jwk" });
  const commands = [];
  const client = await gateway.connect({
    role: "node",
    mode: "node",
    clientName: "node-host",
    platform: "macos",
    deviceFamily: "Mac",
    scopes: [],
    caps: ["canvas"],
    commands: ["canvas.present", "canvas.hide", "canvas.navigate"],
    deviceIdentity: { deviceId: createHash("sha256").update(x, "base64url").digest("hex") },
    hostDeps: {
      signDevicePayload: (_pem, payload) => sign(null, Buffer.from(payload), privateKey).toString("base64url"),
      publicKeyRawBase64UrlFromPem: () => x,
    },
    onEvent({ event, payload }) {
      if (event !== "node.invoke.request") return;
      commands.push([payload.command, JSON.parse(payload.paramsJSON)]);
      void client.request("node.invoke.result", { id: payload.id, nodeId: payload.nodeId, ok: true });
    },
  });
  await pairNode(gateway);
  return { commands, close: () => client.stopAndWait() };
}
