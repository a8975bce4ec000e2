import type { Tool } from "@modelcontextprotocol/client";
import { type Face, inFormFor, setCommand } from "../../advice.ts";
import { type JsonObject, listOf, valueAt } from "../../json-values.ts";
import { CODE, EXTENSION, eraOf, isFailure, LATEST_LEGACY_VERSION, MODERN_VERSION } from "../../protocol/messages.ts";
import type { Checkpoint } from "../../sources/pending-calls.ts";
import type { Caller } from "../caller.ts";
import type { Server } from "../catalog/server.ts";
import { type Outcome, withRemark } from "./record.ts";

// A server that speaks both eras may have tools that work in only one. Such a call takes a second connection.

/** What the TypeScript and Python SDKs say when a tool does something that its connection's era has no room for. */
const SIGNS = [
  { needs: LATEST_LEGACY_VERSION, words: /^Server-to-client requests are not available on protocol revision/ },
  { needs: LATEST_LEGACY_VERSION, words: /this transport context has no back-channel for server-initiated requests/ },
  { needs: MODERN_VERSION, words: /executes as a task and requires a 2026-07-28 request/ },
  { needs: MODERN_VERSION, words: /which has no input_required vocabulary$/ },
  { needs: MODERN_VERSION, words: /^Handler returned an invalid result$/, vague: true },
];
/** Characters of an error that are searched. */
const SIGN_CHARS = 600;

function errorIn(outcome: Outcome): { message: string; code?: number; data?: unknown } | undefined {
  if ("error" in outcome) return outcome.error;
  if (!("result" in outcome) || !isFailure(outcome.result)) return undefined;
  return { message: `${valueAt(listOf(outcome.result.content)[0] as JsonObject, "text")}` };
}

function mayHaveSecondConnection({ config }: Server): boolean {
  // A process is often shared because it allows only one copy of itself.
  return !config.protocol && !(config.target.transport === "stdio" && config.sharing === "shared");
}

/** The revision that a call needs, if that is not of the era that its server's connections speak. */
export function otherProtocolFor(
  server: Server,
  caller: Caller,
  tool: Tool | undefined,
  checkpoint: Checkpoint | undefined,
): string | undefined {
  const way = server.catalog.wayToConnect;
  if (!way || !mayHaveSecondConnection(server)) return undefined;
  const ifOther = (protocol: string | false | undefined): string | undefined =>
    protocol && eraOf(protocol) !== eraOf(way.protocolVersion) ? protocol : undefined;
  const hasTasks = way.eras === "both, with tasks";
  if (checkpoint && "taskId" in checkpoint) return ifOther(hasTasks && !checkpoint.session && MODERN_VERSION);
  if (checkpoint) return ifOther(way.eras?.startsWith("both") && MODERN_VERSION);
  if (way.eras === "one") return undefined;
  return ifOther((tool && server.toolProtocols.of(tool.name)) ?? (hasTasks && caller.modern && MODERN_VERSION));
}

/**
 * If a call failed for the era of `protocol`, its tool goes in the other one from now on. Returns the outcome for the
 * caller, or nothing if the call may be sent again because it only reads. Each of these errors comes from inside the tool.
 * A call that was not sent has no `protocol`.
 */
export function learnEra(
  server: Server,
  tool: Tool,
  protocol: string | undefined,
  outcome: Outcome,
  face: Face,
): Outcome | undefined {
  const { toolProtocols } = server;
  if (!protocol) {
    // The server may have dropped the era that is stored for this tool.
    if ("fault" in outcome && outcome.fault.kind === "unreachable") toolProtocols.doubt(tool.name);
    return outcome;
  }
  const error = errorIn(outcome);
  if (!error) return outcome;
  const message = error.message.slice(0, SIGN_CHARS);
  const lacksTasks =
    error.code === CODE.missingCapability && valueAt(error.data, "requiredCapabilities", "extensions", EXTENSION.tasks);
  const speaksBoth = server.catalog.wayToConnect?.eras?.startsWith("both");
  const needs = lacksTasks
    ? MODERN_VERSION
    : SIGNS.find(({ words, vague }) => words.test(message) && (speaksBoth || !vague))?.needs;
  if (!needs || eraOf(needs) === eraOf(protocol)) return outcome;
  if (server.catalog.wayToConnect?.eras === "one") return outcome;
  const remark = `Note: this tool needs protocol ${needs}, and may have done part of its work.`;
  const option = inFormFor(face, `To set it for all its tools, use ${setCommand({ protocol: needs }, server.name)}.`);
  // A tool that has failed in both eras is not sent back and forth.
  const failedInBoth = toolProtocols.isSeenHere(tool.name) && toolProtocols.of(tool.name) === protocol;
  if (!mayHaveSecondConnection(server) || failedInBoth) return withRemark(outcome, `${remark} ${option}`);
  toolProtocols.learn(tool.name, needs);
  if (tool.annotations?.readOnlyHint === true) return undefined;
  return withRemark(outcome, `${remark} From now on, its calls use that protocol. ${option}`);
}
