import { setCommand, withServerName } from "../../advice.ts";
import { RenewalFault } from "../../auth/faults.ts";
import { Fault, messageOf } from "../../errors.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import type { Connection } from "../../hub/pool/connection.ts";
import { memoryOf } from "../../sources/process/memory.ts";

export type ConnectionStep =
  | "config"
  | "variables"
  | "limit"
  | "command"
  | "DNS"
  | "connection"
  | "TLS"
  | "transport"
  | "sign-in"
  | "listing"
  | "schemas"
  | "second copy";

export interface Failure {
  step: ConnectionStep;
  /** What went wrong, and what to do. */
  problem: string;
}

/** What one real attempt to reach a server showed. */
export interface Trial {
  failure?: Failure;
  /** From nothing to its list of tools. Absent if it was running already. */
  startMs?: number;
  memoryBytes?: number;
}

/** The steps on the way to a server's tools, in order. */
export function stepsOf({ config: { target } }: Server): ConnectionStep[] {
  if (target.transport === "stdio") return ["config", "variables", "command", "transport", "listing", "schemas"];
  const tls: ConnectionStep[] = target.url.startsWith("https:") ? ["TLS"] : [];
  return ["config", "variables", "DNS", "connection", ...tls, "sign-in", "transport", "listing", "schemas"];
}

const CERTIFICATES = `For a private CA, use ${setCommand({ caCert: "FILE" })}. If it wants a client certificate, use ${setCommand({ clientCert: "FILE", clientKey: "FILE" })}.`;
const NEW_URL = setCommand({ url: "…" });

/** Matches a socket's failure by the start of the system's reason. */
function socket(reason: string): RegExp {
  return new RegExp(`^(\\S+ cannot be reached|the connection to \\S+ broke): (${reason})`);
}

/**
 * The step at which a remote connection failed, and what to do if the error does not say. Each sign starts at our own
 * words, since an address or a server's answer may hold any. Probes of our own would miss what the real connection
 * does, such as going through a proxy.
 */
const SIGNS: [ConnectionStep, RegExp, string?][] = [
  ["DNS", socket("getaddrinfo "), `Check this machine's DNS. If the host name is wrong, use ${NEW_URL}.`],
  ["connection", /^it did not answer within/],
  [
    "connection",
    /^\S+ cannot be reached: connect /i,
    `Start the server. If its host or port is wrong, use ${NEW_URL}.`,
  ],
  [
    "TLS",
    socket(".*(wrong version number|packet length too long)"),
    `That port does not speak TLS; use ${setCommand({ url: "http://…" })}.`,
  ],
  ["TLS", socket(".*(certificate|SSL|TLS)"), CERTIFICATES],
  // Past DNS and the port, only TLS fails before a request is sent.
  ["TLS", /^(\S+ cannot be reached|its (clientCert|clientKey|caCert) cannot be read)/, CERTIFICATES],
];

function failureOf(server: Server, error: unknown, connected: boolean): Failure {
  const problem = server.health.problemOf(error);
  const overToken = error instanceof RenewalFault || (error instanceof Fault && error.kind === "unauthorized");
  if (overToken) return { step: "sign-in", problem };
  if (connected) return { step: "listing", problem };
  if (error instanceof Fault && error.kind === "limit") return { step: "limit", problem };
  const message = messageOf(error);
  if (server.config.target.transport === "stdio") {
    return { step: /^it (could not|cannot) start/.test(message) ? "command" : "transport", problem };
  }
  const [step = "transport", , fix] = SIGNS.find(([, sign]) => sign.test(message)) ?? [];
  return { step, problem: fix ? `${problem} ${withServerName(fix, server.name)}` : problem };
}

/**
 * Reads a server's catalog afresh. A process that was started for it stops again, after `meanwhile` has run. A
 * quiet server makes way for it, as for a call.
 */
export async function tryServer(
  hub: Hub,
  server: Server,
  meanwhile?: (connection: Connection) => Promise<void>,
): Promise<Trial> {
  // Only a sender has an account there, so it is enough that one of them has signed in.
  if (server.perSender && (server.catalog.common || hub.signIns.anyAt(server))) return {};
  server.health.forgetFailures();
  const before = hub.pool.connectionsOf(server);
  const began = performance.now();
  let connected = false;
  try {
    const connection = hub.pool.forOwner(server);
    return await connection.hold(async () => {
      const { pid } = await connection.started;
      connected = true;
      await connection.refresh();
      const startMs = before.includes(connection) ? undefined : Math.round(performance.now() - began);
      const memoryBytes = await memoryOf(pid === undefined ? [] : [pid]);
      await meanwhile?.(connection);
      return { startMs, memoryBytes };
    });
  } catch (error) {
    return { failure: failureOf(server, error, connected) };
  }
}
