import { Fault } from "../../errors.ts";
import { textBlock } from "../../repair/blocks.ts";
import { type CallRecord, isWoken, type Outcome, outcomeOf, progressOf } from "./record.ts";

// What a caller is told of a call that goes on without it.

export function unfinishedOutcome(record: CallRecord, site: string | undefined): Outcome {
  const { aim, state, maker } = record;
  if (state !== "running" || !aim?.tool || !maker.conversation) return outcomeOf(awaitingFault(record, site));
  return { result: { content: [textBlock(inBackground(record))] }, tool: aim.tool, runningAs: record.id };
}

function inBackground(record: CallRecord): string {
  const { aim, id } = record;
  const progress = progressOf(record);
  return [
    `Server "${aim?.server}": in_background. This call is still running, as ${id}, and has no result yet.`,
    progress && `The server's latest progress: ${JSON.stringify(progress)}`,
    isWoken(record)
      ? "Do not repeat it. You can say that it is under way and end your turn. You will be woken with the result."
      : "To get its result later, make the same call again, with the same arguments. That does not run it twice.",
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
  const next = isWoken({ origin })
    ? "The owner is told in their chat. You will be woken with the outcome, so do not repeat the call."
    : "It goes on as soon as they answer. To get its outcome then, make the same call again, with the same arguments.";
  const where = site ? `They can also answer at ${site}/question?id=${item}` : `They can run: clawspan answer ${item}`;
  return new Fault("awaiting", `Server "${aim?.server}": awaiting_approval. ${why}, as ${item}.\n${next}\n${where}`);
}
