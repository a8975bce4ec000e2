import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { type JsonObject, membersOf, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { CODE, LEGACY_VERSIONS, META, MODERN_VERSION, RpcError } from "../protocol/messages.ts";
import { settlesWithin } from "../time.ts";
import { IMPLEMENTATION } from "../version.ts";
import type { RemoteSession } from "./pending-calls.ts";
import type { RpcClient } from "./rpc-client.ts";

/** What a server says of itself when a conversation opens. */
export interface ServerInfo {
  modern: boolean;
  version: string;
  capabilities: ServerCapabilities;
  instructions?: string;
}

type Handshake = (rpc: RpcClient, capabilities: JsonObject, protocol?: string) => Promise<ServerInfo>;

function serverInfo(modern: boolean, version: string, { capabilities, instructions }: JsonObject): ServerInfo {
  // Some servers write `tools: true`, or `prompts: null` for what they lack.
  const declared = Object.entries(membersOf(capabilities)).filter(([, value]) => value);
  return {
    modern,
    version,
    capabilities: Object.fromEntries(declared.map(([name, value]) => [name, membersOf(value)])),
    instructions: typeof instructions === "string" ? instructions : undefined,
  };
}

export function envelopeOf(capabilities: JsonObject): JsonObject {
  return { [META.version]: MODERN_VERSION, [META.clientInfo]: IMPLEMENTATION, [META.capabilities]: capabilities };
}

function supportedIn(error: unknown): unknown[] | undefined {
  const supported = error instanceof RpcError && valueAt(error.data, "supported");
  return Array.isArray(supported) ? supported : undefined;
}

const discover: Handshake = async (rpc, capabilities) => {
  rpc.transport.version = MODERN_VERSION;
  const ask = (): Promise<JsonObject> => rpc.request("server/discover", { _meta: envelopeOf(capabilities) });
  // Behind a load balancer, one instance may refuse a version that the service as a whole names as supported.
  const result = await ask().catch((error) =>
    supportedIn(error)?.includes(MODERN_VERSION) ? ask() : Promise.reject(error),
  );
  const { supportedVersions } = result;
  if (Array.isArray(supportedVersions) && supportedVersions.includes(MODERN_VERSION)) {
    return serverInfo(true, MODERN_VERSION, result);
  }
  throw new RpcError(CODE.unsupportedVersion, `it does not offer protocol ${MODERN_VERSION}`);
};

/** A server should answer a version that it does not know with its own. For one that refuses, older ones are tried. */
async function initialize(rpc: RpcClient, capabilities: JsonObject, versions = LEGACY_VERSIONS): Promise<ServerInfo> {
  const [protocolVersion = "", ...older] = versions;
  rpc.transport.version = undefined;
  let result: JsonObject;
  try {
    result = await rpc.request("initialize", { protocolVersion, capabilities, clientInfo: IMPLEMENTATION });
  } catch (error) {
    const left = older.filter((version) => supportedIn(error)?.includes(version) ?? true);
    const overVersion = error instanceof Error && /protocol.?version/i.test(error.message) && !rpc.closed;
    if (overVersion && left.length > 0) return initialize(rpc, capabilities, left);
    throw error;
  }
  const agreed = result.protocolVersion;
  const version = typeof agreed === "string" && /^[\w.-]{1,32}$/.test(agreed) ? agreed : protocolVersion;
  rpc.transport.version = version;
  const told = rpc.notify("notifications/initialized").catch((error) => {
    // Servers answer this one with every status there is, or never.
    if (error instanceof Fault && error.kind === "unauthorized") throw error;
  });
  if (await settlesWithin(told, LIMITS.probeMs)) await told;
  return serverInfo(false, version, result);
}

/** Goes on in a session that another process began, if the server still knows it. */
export async function rejoin(rpc: RpcClient, { id, version, capabilities }: RemoteSession): Promise<ServerInfo> {
  rpc.transport.version = version;
  rpc.transport.joinSession?.(id);
  rpc.skipEarlierIds();
  await rpc.request("ping", {}).catch((error) => {
    if (!(error instanceof RpcError) || error.code !== CODE.methodNotFound) throw error;
  });
  return { modern: false, version, capabilities };
}

/** Where `first` meets the server's own error, `second` has the last word only if it succeeds. */
function orElse(first: Promise<ServerInfo>, second: () => Promise<ServerInfo>): Promise<ServerInfo> {
  return first.catch(async (error) => {
    const other = error instanceof RpcError && second();
    if (other && (await settlesWithin(other, LIMITS.probeMs))) return other.catch(() => Promise.reject(error));
    throw error;
  });
}

/** A remote server gets a connection for each era that is tried. A process is asked both ways in turn. */
export const HANDSHAKES = {
  modern: discover,
  legacy: (rpc, capabilities, protocol?) => initialize(rpc, capabilities, protocol ? [protocol] : undefined),
  "legacy first": (rpc, capabilities) => orElse(initialize(rpc, capabilities), () => discover(rpc, capabilities)),
  "modern first": async (rpc, capabilities) => {
    const probe = discover(rpc, capabilities);
    const fallBack = (): Promise<ServerInfo> => orElse(initialize(rpc, capabilities), () => probe);
    // Silence may mean a 2025 server that ignores the probe, or a 2026 server that is slow to start.
    if (!(await settlesWithin(probe, LIMITS.probeMs))) return fallBack();
    return probe.catch((error) => (error instanceof RpcError ? fallBack() : Promise.reject(error)));
  },
} satisfies Record<string, Handshake>;
