import { type ClientCapabilities, type ClientOptions, SdkError } from "@modelcontextprotocol/client";
import type { Account } from "../auth/account.ts";
import type { ServerConfig } from "../config/entry.ts";
import { Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import { MODERN_VERSION } from "../protocol.ts";
import { FOREVER_MS, settlesWithin } from "../time.ts";
import { RelayClient } from "./client.ts";
import { GatewayWire } from "./gateway/wire.ts";
import { HttpClient } from "./http.ts";
import { SseWire } from "./sse.ts";
import { StdioWire } from "./stdio.ts";
import { StreamableWire } from "./streamable.ts";
import type { TransportName, Wire } from "./wire.ts";

/** How a server turned out to speak. It is tried first the next time. */
export interface Verdict {
  transport: TransportName;
  protocolVersion: string;
}

export interface Connected {
  client: RelayClient;
  wire: Wire;
}

export interface ConnectOptions {
  verdict?: Verdict;
  /** Gives up on connecting. */
  signal: AbortSignal;
  log: Log;
  account?: Account;
  capabilities: ClientCapabilities;
  /** Sets a client's handlers before it connects. */
  prepare(client: RelayClient): void;
}

interface Guess {
  transport: TransportName;
  /** `either` probes for the 2026 era and falls back to `initialize` in the same process. */
  era: "modern" | "legacy" | "either";
}

const NEGOTIATION: Record<Guess["era"], ClientOptions["versionNegotiation"]> = {
  modern: { mode: { pin: MODERN_VERSION } },
  legacy: { mode: "legacy" },
  either: { mode: "auto", probe: { timeoutMs: LIMITS.probeMs } },
};

function guessesFor({ target }: ServerConfig, verdict: Verdict | undefined): Guess[] {
  const known = verdict && (verdict.protocolVersion >= MODERN_VERSION ? "modern" : "legacy");
  if (target.transport === "stdio") {
    // Some servers exit on the probe, and a 2026 server can be too slow to start for it.
    const eras = new Set<Guess["era"]>([known ?? "either", "legacy", "modern"]);
    return [...eras].map((era) => ({ transport: "stdio", era }));
  }
  if (target.transport === "gateway") return [{ transport: "gateway", era: "legacy" }];
  const guesses: Guess[] = [
    { transport: "streamable-http", era: "modern" },
    { transport: "streamable-http", era: "legacy" },
    { transport: "sse", era: "legacy" },
  ];
  const isKnown = (guess: Guess): number => Number(guess.transport === verdict?.transport && guess.era === known);
  return guesses
    .filter((guess) => target.transport === "detect" || target.transport === guess.transport)
    .sort((a, b) => isKnown(b) - isKnown(a));
}

function wireFor({ target, secrets }: ServerConfig, guess: Guess, { log, account }: ConnectOptions): Wire {
  if (target.transport === "stdio") return new StdioWire(target, secrets, log);
  if (target.transport === "gateway") return new GatewayWire(target, secrets, log);
  const http = new HttpClient(target, secrets, account);
  return guess.transport === "sse" ? new SseWire(http) : new StreamableWire(http);
}

function faultOf(error: unknown, wire: Wire): Fault {
  const cause = error instanceof SdkError && error.cause instanceof Fault ? error.cause : error;
  if (cause instanceof Fault) return cause;
  return wire.failure ?? new Fault("rejected", `it refused the handshake: ${messageOf(error)}.`);
}

/**
 * Finds a server's transport and era, and connects. A guess at a remote server that is slow does not hold up the next
 * one, but stays in the race, so a server that is merely waking up still connects. A local server never runs twice.
 */
export async function connect(config: ServerConfig, options: ConnectOptions): Promise<Connected> {
  options.signal.throwIfAborted();
  const local = config.target.transport === "stdio";
  const outcome = Promise.withResolvers<Connected>();
  const wires: Wire[] = [];
  const failures = new Map<Guess, Fault>();
  let winner: Connected | undefined;
  let decided = false;

  const attempt = async (guess: Guess): Promise<void> => {
    const wire = wireFor(config, guess, options);
    wires.push(wire);
    const client = new RelayClient({
      versionNegotiation: NEGOTIATION[guess.era],
      capabilities: options.capabilities,
      logger: { warn: options.log.debug },
    });
    options.prepare(client);
    try {
      await client.connect(wire, { timeout: FOREVER_MS });
      outcome.resolve({ client, wire });
    } catch (error) {
      const fault = faultOf(error, wire);
      options.log.debug(`${guess.transport} (${guess.era}) did not connect: ${fault.message}`);
      failures.set(guess, fault);
      // No other guess would fare better.
      if (["unreachable", "unauthorized", "store", "usage"].includes(fault.kind)) throw fault;
      await wire.close();
    }
  };

  const tryAll = async (): Promise<never> => {
    const attempts: Promise<void>[] = [];
    const guesses = guessesFor(config, options.verdict);
    for (const guess of guesses) {
      const exited = local && wires.at(-1)?.failure !== undefined;
      // A process that dies on `initialize` is broken, not of another era.
      if (decided || (exited && guess.era === "modern")) break;
      // One that outlived the probe has been sent `initialize` already.
      if (!exited && guess.era === "legacy" && guesses[0]?.era === "either") continue;
      const running = attempt(guess).catch(outcome.reject);
      attempts.push(running);
      await settlesWithin(Promise.race([running, outcome.promise]), local ? FOREVER_MS : LIMITS.probeMs);
    }
    await Promise.all(attempts);
    const usual = [...failures].find(([guess]) => guess.era === "legacy" && guess.transport !== "sse");
    const [, failure] = usual ?? [...failures][0] ?? [];
    const hint = local ? "" : " Check that its url is the MCP endpoint, which often ends in /mcp or /sse.";
    throw new Fault("unreachable", `${failure?.message}${hint}`);
  };

  const timer = setTimeout(() => {
    const last = wires.at(-1);
    const advice = `Raise its "connectTimeoutMs" if it is slow to start.${last instanceof StdioWire ? last.lastWords : ""}`;
    outcome.reject(new Fault("unreachable", `it did not answer within ${config.connectTimeoutMs} ms. ${advice}`));
  }, config.connectTimeoutMs);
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
    clearTimeout(timer);
    options.signal.removeEventListener("abort", abort);
    await Promise.all(wires.filter((wire) => wire !== winner?.wire).map((wire) => wire.close()));
  }
}
