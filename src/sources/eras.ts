import type { ServerConfig } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { EXTENSION, eraOf, LATEST_LEGACY_VERSION, MODERN_VERSION, RpcError } from "../protocol/messages.ts";
import { settlesWithin } from "../time.ts";
import { type Connected, type ConnectOptions, connect } from "./connect.ts";
import { HANDSHAKES, type ServerInfo } from "./handshake.ts";
import type { Handlers } from "./rpc-client.ts";

// A tool asks either by sending a request or by returning `input_required`. In 2026 the SDKs throw on the first, halfway
// through the tool. In 2025 they turn the second into the first. So 2025 is better wherever it has a way back to us.

type Reconnect = (protocol: string, connectTimeoutMs?: number) => Promise<Connected>;

/** How Python's SDK says that the probe has tied this process to 2026. */
const TIED_BY_PROBE = /connection is serving/;

function hasTasks({ capabilities }: ServerInfo): boolean {
  return capabilities.extensions?.[EXTENSION.tasks] !== undefined;
}

/** A process keeps to one era, and its tools share its memory. So one that has tasks stays in 2026, where they work. */
async function localIn2025(modern: Connected, options: ConnectOptions, reconnect: Reconnect): Promise<Connected> {
  const { rpc } = modern;
  if (hasTasks(modern.serverInfo)) return modern;
  const greeting = HANDSHAKES.legacy(rpc, options.capabilities).catch((error: Error) => error);
  const answer = (await settlesWithin(greeting, LIMITS.probeMs, options.signal)) ? await greeting : undefined;
  if (answer && !(answer instanceof Error) && eraOf(answer.version) === "legacy") {
    return { rpc, serverInfo: answer, eras: "both" };
  }
  const isTied = answer instanceof RpcError && TIED_BY_PROBE.test(answer.message);
  if (answer && !isTied && !rpc.closed) {
    rpc.transport.version = MODERN_VERSION;
    return { ...modern, eras: "one" };
  }
  await rpc.transport.close();
  const legacy = isTied && (await reconnect(LATEST_LEGACY_VERSION).catch(() => undefined));
  if (legacy) return { ...legacy, eras: "both" };
  // Neither silence nor a failed start proves anything, so the next start tries again.
  return { ...(await reconnect(MODERN_VERSION)), eras: answer && !isTied ? "one" : undefined };
}

/** Without a session, or with answers that are not streams, a server has no way to ask in 2025. */
async function remoteIn2025(modern: Connected, options: ConnectOptions, reconnect: Reconnect): Promise<Connected> {
  let legacy: Connected;
  try {
    legacy = await reconnect(LATEST_LEGACY_VERSION, LIMITS.probeMs);
  } catch (error) {
    options.log.debug(`it stays in ${MODERN_VERSION}: ${messageOf(error)}`);
    const isRefusal = error instanceof Fault && error.cause instanceof Fault && error.cause.kind === "rejected";
    return { ...modern, eras: isRefusal ? "one" : undefined };
  }
  const { stateful, streams } = legacy.rpc.transport;
  const canAsk = stateful && streams && eraOf(legacy.serverInfo.version) === "legacy";
  await (canAsk ? modern : legacy).rpc.transport.close();
  if (!canAsk) return { ...modern, eras: "one" };
  return { ...legacy, eras: hasTasks(modern.serverInfo) ? "both, with tasks" : "both" };
}

/** Connects in the era in which most of a server's tools work, unless a `protocol` is given. */
export async function connectInBestEra(
  config: ServerConfig,
  options: ConnectOptions,
  handlers: Handlers,
): Promise<Connected> {
  const { target } = config;
  const local = target.transport === "stdio";
  const known = options.wayToConnect?.eras;
  // A remote server that we took to 2025 is looked at afresh, since it may have lost its sessions.
  const wayToConnect = local || !known || known === "one" ? options.wayToConnect : undefined;
  const first = await connect(config, { ...options, wayToConnect }, handlers);
  const { modern, capabilities } = first.serverInfo;
  if (options.protocol || options.session) return first;
  if (!modern) return { ...first, eras: local && known === "both" ? known : undefined };
  if (known === "one") return { ...first, eras: known };
  if (!capabilities.tools && !capabilities.prompts && !capabilities.resources) return first;
  const found =
    "url" in target && target.transport === "detect" ? { ...target, transport: "streamable-http" as const } : target;
  const reconnect: Reconnect = (protocol, connectTimeoutMs = config.connectTimeoutMs) =>
    connect({ ...config, target: found, connectTimeoutMs }, { ...options, protocol }, handlers);
  return (local ? localIn2025 : remoteIn2025)(first, options, reconnect);
}
