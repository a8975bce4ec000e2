import { setCommand } from "../advice.ts";
import type { Account } from "../auth/account.ts";
import type { ServerConfig } from "../config/server-config.ts";
import { Fault, messageOf } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import { lazy } from "../lazy.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import { eraOf } from "../protocol/messages.ts";
import { Deadline, FOREVER_MS, settlesWithin } from "../time.ts";
import type { Notes } from "./gateway/schemas.ts";
import { HANDSHAKES, rejoin, type ServerInfo } from "./handshake.ts";
import type { RemoteSession } from "./pending-calls.ts";
import type { HostGate } from "./process/host-gate.ts";
import type { Program } from "./process/install/manager.ts";
import { type Handlers, RpcClient } from "./rpc-client.ts";
import type { Transport, TransportName } from "./transports/transport.ts";

const loadStdio = lazy(() => import("./transports/stdio.ts"));
const loadGatewayTransport = lazy(() => import("./gateway/transport.ts"));
const loadHttp = lazy(() => import("./transports/http.ts"));
const loadSse = lazy(() => import("./transports/sse.ts"));
const loadStreamable = lazy(() => import("./transports/streamable.ts"));

/** How a server turned out to speak. It is tried first the next time. */
export interface WayToConnect {
  transport: TransportName;
  protocolVersion: string;
  /** Whether it can ask in both eras, once that has been found out, and has tasks that only 2026 can reach. */
  eras?: "one" | "both" | "both, with tasks";
}

export interface Connected {
  rpc: RpcClient;
  serverInfo: ServerInfo;
  eras?: WayToConnect["eras"];
}

export interface ConnectOptions {
  wayToConnect?: WayToConnect;
  /** The only revision to ask for. */
  protocol?: string;
  /** It is tried before a new one is opened. */
  session?: RemoteSession;
  /** Gives up on connecting. */
  signal: AbortSignal;
  log: Log;
  account?: Account;
  /** Who decides on a host that its sandbox does not list. */
  hosts?: HostGate;
  /** Where a gateway's schemas are kept between runs. */
  notes: Notes;
  capabilities: JsonObject;
  /** What has been installed for a local server, and is started in the place of its command line. */
  program?: Program;
}

interface Guess {
  transport: TransportName;
  era: keyof typeof HANDSHAKES;
  session?: RemoteSession;
}

/** Servers that never spoke after the probe, which may be what stalled them. */
const silentAfterProbe = new WeakSet<object>();

function guessesFor({ target }: ServerConfig, { wayToConnect, session, protocol }: ConnectOptions): Guess[] {
  const legacy: Guess = { transport: "streamable-http", era: "legacy" };
  if (session) return [{ ...legacy, session }, legacy];
  const known = wayToConnect && eraOf(wayToConnect.protocolVersion);
  if (target.transport === "stdio") {
    if (protocol) return [{ transport: "stdio", era: eraOf(protocol) }];
    const unprobed: Guess = { transport: "stdio", era: "legacy first" };
    if (known === "legacy" || silentAfterProbe.has(target)) return [unprobed];
    // Some servers exit on the probe, or refuse everything after it, so a fresh process gets a second chance.
    return [{ transport: "stdio", era: "modern first" }, unprobed];
  }
  if (target.transport === "gateway") return [{ transport: "gateway", era: "legacy" }];
  const guesses: Guess[] = [
    { transport: "streamable-http", era: "modern" },
    legacy,
    { transport: "sse", era: "legacy" },
  ];
  const isKnown = (guess: Guess): number => Number(guess.transport === wayToConnect?.transport && guess.era === known);
  return guesses
    .filter((guess) => target.transport === "detect" || target.transport === guess.transport)
    .filter((guess) => !protocol || guess.era === eraOf(protocol))
    .sort((a, b) => isKnown(b) - isKnown(a));
}

/** Each kind of transport loads when it is first needed, so that a local server's call does not wait for an HTTP client. */
async function transportMaker(
  { target, secrets, confinement }: ServerConfig,
  { log, account, notes, hosts, program }: ConnectOptions,
): Promise<(guess: Guess) => Transport> {
  if (target.transport === "stdio") {
    const { StdioTransport } = await loadStdio();
    const confined = confinement && { ...confinement, read: [...confinement.read, ...(program?.folders ?? [])] };
    return () => new StdioTransport(program?.target ?? target, secrets, log, confined, hosts);
  }
  if (target.transport === "gateway") {
    const { GatewayTransport } = await loadGatewayTransport();
    return () => new GatewayTransport(target, secrets, log, notes);
  }
  const [{ HttpClient }, { SseTransport }, { StreamableTransport }] = await Promise.all([
    loadHttp(),
    loadSse(),
    loadStreamable(),
  ]);
  return ({ transport }) =>
    new (transport === "sse" ? SseTransport : StreamableTransport)(new HttpClient(target, secrets, account));
}

function faultOf(error: unknown, transport: Transport): Fault {
  if (transport.failure) return transport.failure;
  return error instanceof Fault ? error : new Fault("rejected", `it refused the handshake: ${messageOf(error)}.`);
}

/**
 * Finds a server's transport and era, and connects. If a remote server is slow to answer one attempt, the next begins
 * beside it, and the first to succeed is used. A local server never runs twice.
 */
export async function connect(config: ServerConfig, options: ConnectOptions, handlers: Handlers): Promise<Connected> {
  const transportFor = await transportMaker(config, options);
  options.signal.throwIfAborted();
  const local = config.target.transport === "stdio";
  const outcome = Promise.withResolvers<Connected>();
  const rpcs: RpcClient[] = [];
  const failures = new Map<Guess, Fault>();
  let winner: Connected | undefined;
  let decided = false;

  const attempt = async (guess: Guess): Promise<void> => {
    const transport = transportFor(guess);
    const rpc = new RpcClient(transport, handlers, options.log, config.secrets);
    rpcs.push(rpc);
    try {
      await transport.start();
      const greeting = guess.session
        ? rejoin(rpc, guess.session)
        : HANDSHAKES[guess.era](rpc, options.capabilities, options.protocol);
      outcome.resolve({ rpc, serverInfo: await greeting });
    } catch (error) {
      if (decided) return;
      const fault = faultOf(error, transport);
      options.log.debug(`${guess.transport} (${guess.era}) did not connect: ${fault.message}`);
      failures.set(guess, fault);
      // No other guess would fare better.
      if (["unreachable", "unauthorized", "busy", "store", "usage"].includes(fault.kind)) throw fault;
      await transport.close();
    }
  };

  const tryAll = async (): Promise<never> => {
    const attempts: Promise<void>[] = [];
    for (const guess of guessesFor(config, options)) {
      if (decided) break;
      const running = attempt(guess).catch(outcome.reject);
      attempts.push(running);
      await settlesWithin(
        Promise.race([running, outcome.promise]),
        local || guess.session ? FOREVER_MS : LIMITS.probeMs,
      );
    }
    await Promise.all(attempts);
    const usual = [...failures].find(([guess]) => guess.era.startsWith("legacy") && guess.transport !== "sse");
    const [, failure] = usual ?? [...failures][0] ?? [];
    const isDown = /HTTP 50[234]/.test(`${failure?.message}`);
    const check = "Check that its url is the MCP endpoint, which often ends in /mcp or /sse.";
    const hint = local || isDown ? "" : ` ${check} To change it, use ${setCommand({ url: "…" })}.`;
    const pinned = config.protocol
      ? ` Its "protocol" option allows only ${config.protocol}; to lift that, use ${setCommand({ protocol: "" })}.`
      : "";
    throw Object.assign(new Fault("unreachable", `${failure?.message}${pinned}${hint}`), { cause: failure });
  };

  const deadline = new Deadline(config.connectTimeoutMs, () => {
    silentAfterProbe.add(config.target);
    const advice = `If it is slow to start, use ${setCommand({ connectTimeoutMs: config.connectTimeoutMs * 2 })}.${rpcs.at(-1)?.transport.lastWords ?? ""}`;
    outcome.reject(new Fault("unreachable", `it did not answer within ${config.connectTimeoutMs} ms. ${advice}`));
  });
  const abort = (): void => outcome.reject(options.signal.reason);
  options.signal.addEventListener("abort", abort);
  const decide = (): void => {
    decided = true;
  };
  outcome.promise.then(decide, decide);
  tryAll().catch(outcome.reject);
  try {
    winner = await outcome.promise;
    return winner;
  } finally {
    deadline.clear();
    options.signal.removeEventListener("abort", abort);
    await Promise.all(rpcs.filter((rpc) => rpc !== winner?.rpc).map((rpc) => rpc.transport.close(!!options.session)));
  }
}
