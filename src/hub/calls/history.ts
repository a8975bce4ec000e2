import { LIMITS } from "../../limits.ts";
import { type CallRequest, subjectOf } from "../../protocol/call-request.ts";
import type { HistoryEntry, Journal } from "../../store/journal.ts";
import type { Server } from "../catalog/server.ts";
import { type CallRecord, hasFailed, type Outcome } from "./record.ts";

/** Writes a call that has ended to the history. */
export function recordInHistory(
  journal: Journal,
  server: Server,
  request: CallRequest,
  record: CallRecord,
  ms: number,
  withPayloads: boolean,
): void {
  const { maker, aim } = record;
  const outcome = record.outcome as Outcome;
  const { kind, name } = subjectOf(request);
  const entry: HistoryEntry = {
    at: record.updatedAt,
    server: server.name,
    // A URI is an argument, and is not kept by default.
    subject:
      kind === "resource" || request.method === "completion/complete"
        ? request.method
        : (aim?.tool?.name ?? name).slice(0, LIMITS.quotedChars),
    caller: maker.sender ?? maker.agent,
    ms: Math.round(ms * 10) / 10,
    outcome: "fault" in outcome ? outcome.fault.kind : hasFailed(outcome) ? "error" : "ok",
  };
  if (withPayloads) {
    const quote = (value: unknown): string =>
      server.config.secrets.redact(JSON.stringify(value)).slice(0, LIMITS.quotedChars);
    entry.arguments = quote(request.params.arguments ?? request.params.uri ?? {});
    entry.result = quote(
      "result" in outcome ? outcome.result : ("fault" in outcome ? outcome.fault : outcome.error).message,
    );
  }
  journal.record(entry);
}
