import { cancel, confirm, isCancel, multiselect, note } from "@clack/prompts";
import type { Output } from "../../commands/command.ts";
import { printable, table } from "../../commands/format.ts";
import { Fault } from "../../errors.ts";
import type { Common } from "../common-options.ts";

export interface Consent extends Common {
  yes?: boolean;
}

/** What a command does with one server. */
export interface Step<Action extends string = string> {
  name: string;
  action: Action;
  /** What it runs or reaches, without secrets. */
  target?: string;
  notes: string[];
}

export interface Plan {
  heading: string;
  steps: Step[];
  /** Remarks on the whole. */
  notes: string[];
  /** More for `--json`. */
  data?: object;
}

/** Prompts go to stderr, so that stdout holds the outcome alone. */
const TERMINAL = { output: process.stderr };

const canAsk = ({ yes, json }: Consent): boolean =>
  !yes && !json && Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** Line breaks in a name or an argument must not pass for lines of the preview. */
const oneLine = (text: string): string => text.replace(/[\r\n]+/g, " ");

function render({ heading, steps, notes }: Plan): string {
  const rows = steps.map(({ name, action, target = "" }) => [action, name, target].map(oneLine));
  const lines = table(rows).split("\n");
  const body = steps.flatMap((step, at) => [`  ${lines[at]}`, ...step.notes.map((each) => `      - ${oneLine(each)}`)]);
  return [...(steps.length > 0 ? [heading] : []), ...body, ...notes].join("\n");
}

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

/** A command's outcome. The plan is part of it, unless a prompt has `shown` it. */
export function outcome(plan: Plan, applied: boolean, ending: string, shown = false): Output {
  const servers = plan.steps.map(({ name, action, target, notes }) => ({ name, action, target, notes }));
  return {
    data: { applied, ...plan.data, servers, notes: [...plan.notes, ending].filter(Boolean) },
    text: [shown ? "" : render(plan), ending].filter(Boolean).join("\n"),
  };
}

/** The outcome of a plan that went through `agreed`. With no `ending`, it was not agreed to. */
export function settled(plan: Plan, options: Consent, ending?: string): Output {
  const declined = `No server was changed.${canAsk(options) ? "" : " Add --yes to go ahead."}`;
  return outcome(plan, ending !== undefined, ending ?? declined, canAsk(options));
}
