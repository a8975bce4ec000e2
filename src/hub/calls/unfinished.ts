import { Fault } from "../../errors.ts";
import { textBlock } from "../../repair/blocks.ts";
import { repairResult } from "../../repair/result.ts";
import { type CallRecord, type Outcome, outcomeOf, progressOf } from "./record.ts";

// What a caller is told of a call that goes on without it.

export function unfinishedOutcome(record: CallRecord, site: string | undefined): Outcome {
  const { aim, state, maker } = record;
  if (state !== "running" || !aim?.tool || !maker.conversation) return outcomeOf(awaitingFault(record, site));
  const result = { content: [textBlock(inBackground(record))] };
  return { result: maker.audience ? repairResult(result, aim.tool, maker.audience) : result, tool: aim.tool };
}

function inBackground(record: CallRecord): string {
  const { aim, id, origin } = record;
  const progress = progressOf(record);
  const wait = `call clawspan_calls with {"id":"${id}","waitSeconds":60}`;
  return [
    `Server "${aim?.server}": in_background. This call is still running, as ${id}. Do not repeat it.`,
    progress && `The server's latest progress: ${JSON.stringify(progress)}`,
    origin
      ? `You can end your turn, and will be woken with the result. To wait for it instead, ${wait}.`
      : `To get its result, ${wait}.`,
  ]
    .filter(Boolean)
    .join("\n");
}

export function awaitingFault(
  { aim, id, waitsFor, state, firstOutcome, origin }: CallRecord,
  site: string | undefined,
): Fault {
  const item = waitsFor.at(-1) ?? id;
  const why = firstOutcome
    ? "The server stopped waiting for the owner's answer. Only the owner can have this call run again"
    : state === "asking"
      ? "The server has asked a question in mid-call, and waits for the owner's answer"
      : "This call has not run. It waits for the owner's approval";
  const next = origin
    ? "The owner is told in their chat. You will be woken with the outcome, so do not repeat the call."
    : "It goes on as soon as they answer. To get its outcome then, make the same call again, with the same arguments.";
  const where = site ? `They can also answer at ${site}/question?id=${item}` : `They can run: clawspan answer ${item}`;
  return new Fault("awaiting", `Server "${aim?.server}": awaiting_approval. ${why}, as ${item}.\n${next}\n${where}`);
}
