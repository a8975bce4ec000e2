import type { Output } from "../command.ts";
import { table } from "../format.ts";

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

/** Line breaks in a name or an argument must not pass for lines of the preview. */
export const oneLine = (text: string): string => text.replace(/[\r\n]+/g, " ");

export function render({ heading, steps, notes }: Plan): string {
  const rows = steps.map(({ name, action, target = "" }) => [action, name, target].map(oneLine));
  const lines = table(rows).split("\n");
  const body = steps.flatMap((step, at) => [`  ${lines[at]}`, ...step.notes.map((each) => `      - ${oneLine(each)}`)]);
  return [...(steps.length > 0 ? [heading] : []), ...body, ...notes].join("\n");
}

/** A command's outcome. The plan is part of it, unless a prompt has `shown` it. */
export function outcome(plan: Plan, applied: boolean, ending: string, shown = false): Output {
  const servers = plan.steps.map(({ name, action, target, notes }) => ({ name, action, target, notes }));
  return {
    data: { applied, ...plan.data, servers, notes: [...plan.notes, ending].filter(Boolean) },
    text: [shown ? "" : render(plan), ending].filter(Boolean).join("\n"),
  };
}
