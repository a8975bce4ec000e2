import { cancel, confirm, isCancel, multiselect, note } from "@clack/prompts";
import { outcome, type Plan, render } from "../../commands/adding/plan.ts";
import type { Output } from "../../commands/command.ts";
import { printable } from "../../commands/format.ts";
import { Fault } from "../../errors.ts";
import type { Common } from "../common-options.ts";

export interface Consent extends Common {
  yes?: boolean;
}

/** Prompts go to stderr, so that stdout holds the outcome alone. */
const TERMINAL = { output: process.stderr };

export const canAsk = ({ yes, json }: Consent): boolean =>
  !yes && !json && Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** Shows a plan at a terminal and asks. Elsewhere only `--yes` agrees. */
export async function agreed(plan: Plan, question: string, options: Consent): Promise<boolean> {
  if (!canAsk(options)) return options.yes === true;
  note(printable(render(plan)), undefined, TERMINAL);
  return (await confirm({ message: question, ...TERMINAL })) === true;
}

/** Asks at a terminal. Elsewhere the answer is no. */
export async function whether(message: string, options: Consent): Promise<boolean> {
  const answer = canAsk(options) && (await confirm({ message, initialValue: false, ...TERMINAL }));
  if (isCancel(answer)) throw new Fault("cancelled", "Stopped. Nothing was saved.");
  return answer === true;
}

/** Asks for any number of `names`. Undefined if the person gives up. */
export async function choose(names: string[], message: string, options: Consent): Promise<string[] | undefined> {
  if (!canAsk(options)) return [];
  const choices = names.map((value) => ({ value, label: printable(value) }));
  const chosen = await multiselect({ message, options: choices, required: false, ...TERMINAL });
  if (!isCancel(chosen)) return chosen as string[];
  cancel(undefined, TERMINAL);
  return undefined;
}

/** The outcome of a plan that went through `agreed`. With no `ending`, it was not agreed to. */
export function settled(plan: Plan, options: Consent, ending?: string): Output {
  const declined = `No server was changed.${canAsk(options) ? "" : " Add --yes to go ahead."}`;
  return outcome(plan, ending !== undefined, ending ?? declined, canAsk(options));
}
