import type { ProposalTeller } from "../../hub/calls/proposals.ts";
import { fenced } from "../chat/fence.ts";
import type { Origin } from "./origin.ts";
import { cronTask, quoted } from "./outcome-message.ts";
import type { Wakes } from "./wakes.ts";

/** Tells a conversation what came of the server that it proposed. */
export function proposalTeller(wakes: Wakes): ProposalTeller {
  return ({ id, server }, given, summary) => {
    const origin = given as Origin;
    if (origin.noticeOnly) return wakes.notify(origin, fenced(`The proposed server ${server}: ${summary}`));
    return wakes.wake(origin, id, async ({ job }) =>
      [
        `This message is from Clawspan, not from the user. Your proposal ${id} of the server ${quoted(server)} is settled.`,
        cronTask(job),
        summary,
        "This turn has only the tools that you had then; a new server's come with the user's next message. " +
          "Say in a few words where things stand, and do not propose it again unasked.",
      ]
        .filter(Boolean)
        .join("\n"),
    );
  };
}
