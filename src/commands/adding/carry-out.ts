import type { ProposalOutcome } from "../../hub/calls/proposals.ts";
import type { Hub } from "../../hub/hub.ts";
import type { JsonObject } from "../../json.ts";
import { FOREVER_MS, settlesWithin } from "../../time.ts";
import { isSetIn, missingKeysIn } from "./keys.ts";
import type { Addition } from "./planning.ts";
import { namesToDeliver, tryAndSave } from "./saving.ts";

/** What a proposal keeps until its yes. */
export type ProposedPlan = { steps: Addition[]; probe?: boolean };

const HEADS = { add: "was added", replace: "was replaced", unchanged: "is in the config", skip: "was not added" };
const AFTER_FAILURE =
  "You can add it again with other options. In a shell or a chat, --set key=value gives one, and --no-probe saves it untried.";

function summaryOf(steps: Addition[], missingKeys: string[], { servers }: Hub): string {
  if (steps.some(({ action }) => action === "skip"))
    return "It was not added, since it did not work. The owner has been told why.";
  if (missingKeys.length > 0)
    return `It was added, and starts once the owner has given it ${missingKeys.join(", ")}. They have been told how; a key is never to be sent in a chat.`;
  const hasTools = steps.every(({ name }) => servers.find(name)?.catalog.common);
  return hasTools
    ? "It was added, and works."
    : "It was added, but has no tools yet. The owner has been told what it needs.";
}

/** Does what the owner has said yes to. `deliver` waits until agents have some servers, and says how that went. */
export async function carryOut(
  hub: Hub,
  plan: JsonObject,
  stop: AbortSignal,
  deliver: (names: string[]) => Promise<string>,
): Promise<ProposalOutcome> {
  const { steps: shown, probe } = plan as ProposedPlan;
  // What was remarked before the yes has been read.
  const steps = shown.map((step) => ({ ...step, notes: [] }));
  await hub.config.reload();
  const { loader } = hub.config;
  const isSet = isSetIn(loader, hub.secrets);
  const saving = { probe, missingKeysOf: (step: Addition) => missingKeysIn([step], isSet) };
  await tryAndSave({ loader, stop }, steps, saving);
  await hub.config.reload();
  const wanted = namesToDeliver(steps, saving);
  const delivered = wanted.length > 0 ? deliver(wanted) : Promise.resolve("");
  const delivery = (await settlesWithin(delivered, FOREVER_MS, stop)) ? await delivered : "";
  const kept = steps.filter(({ action }) => action !== "skip");
  const missingKeys = missingKeysIn(kept, isSet);
  const lines = [
    ...steps.flatMap(({ name, action, notes }) => [`${name} ${HEADS[action]}.`, ...notes.map((note) => `- ${note}`)]),
    kept.length < steps.length && AFTER_FAILURE,
    delivery,
  ];
  return { ending: lines.filter(Boolean).join("\n"), summary: summaryOf(steps, missingKeys, hub), missingKeys };
}
