import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { messageOf } from "../../errors.ts";
import { CONSOLE_CALLER, type ToolEntry } from "../../serve/site/contract.ts";
import { act, read } from "../api.ts";
import type { Field } from "../form/fields.ts";
import { Fields } from "../form/schema-form.tsx";
import { json } from "../format.ts";
import { useArrival } from "../hooks/arrival.ts";
import { useHub } from "../hooks/hub-state.ts";
import { useKept } from "../hooks/kept.ts";
import { useLoaded } from "../hooks/read.ts";
import { Cards, useCards } from "../inbox/cards.tsx";
import { Button, Form } from "../parts/button.tsx";
import { Folded, Pill, Problem } from "../parts/text.tsx";
import { useArguments } from "./arguments.ts";
import { ChosenFiles } from "./chosen-files.ts";
import { FilePicker } from "./file-picker.tsx";
import { type Outcome, Result } from "./result.tsx";

export function ToolName({ name }: { name: string }): VNode {
  const at = name.indexOf("__") + 2;
  return (
    <span class="tool-name">
      <span class="muted">{name.slice(0, at)}</span>
      <wbr />
      {name.slice(at)}
    </span>
  );
}

/** A tool's latest call. It goes on while another view is open. */
interface Try {
  isRunning?: boolean;
  outcome?: Outcome;
  problem?: string;
}

/** One tool, with a form to try it. */
export function ToolCard({ tool, onBack }: { tool: ToolEntry; onBack(): void }): VNode {
  const { server, name, description, inputSchema, annotations } = tool;
  const { inbox, toolsVersion } = useHub();
  const args = useArguments(tool);
  const [chosen, keepChosen] = useKept(`files ${name}`, new ChosenFiles());
  const [{ isRunning, outcome, problem }, keepTry] = useKept<Try>(`try ${name}`, {});
  const files = useLoaded(name, () => read("fileParameters", { server, name }), toolsVersion);
  const questions = useCards(inbox.filter((item) => item.caller === CONSOLE_CALLER && item.server === server));
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    keepChosen(chosen);
    heading.current?.focus();
  }, []);
  const result = useArrival<HTMLDivElement>(outcome);

  const run = async (): Promise<void> => {
    const values = args.read();
    if (!values) return;
    keepTry({ isRunning: true });
    questions.clear();
    try {
      const uploaded = await chosen.uploadFor(values);
      const startedAt = performance.now();
      const reply = await act("call", { name, arguments: values, files: uploaded });
      keepTry({ outcome: { ...reply, ms: performance.now() - startedAt } });
    } catch (error) {
      keepTry({ problem: messageOf(error) });
    }
  };
  const picker = (field: Field): VNode | undefined => {
    const takes = args.isJson ? "inside" : files.data?.find((each) => each.name === field.name)?.takes;
    const isTyped = field.kind === "text" || field.kind === "json";
    return takes && isTyped ? <FilePicker form={args.form} field={field} takes={takes} chosen={chosen} /> : undefined;
  };
  return (
    <section class="card" aria-label={name}>
      <button type="button" class="plain back" onClick={onBack}>
        ← All tools
      </button>
      <header>
        <h2 tabindex={-1} ref={heading}>
          <ToolName name={name} />
        </h2>
        {annotations?.readOnlyHint ? (
          <Pill tone="good">read-only</Pill>
        ) : (
          annotations?.destructiveHint && <Pill tone="warn">destructive</Pill>
        )}
      </header>
      {description && <p class="muted prose">{`${description}`}</p>}
      <Form>
        <Fields form={args.form} below={picker} />
        <div class="actions acts">
          <Button submits restsAtFirst isStillBusy={isRunning} onPress={run}>
            Run
          </Button>
          <button type="button" class="plain" onClick={({ detail }) => detail > 1 || args.toggle()}>
            {args.isJson ? "Use the form" : "Edit as JSON"}
          </button>
        </div>
      </Form>
      <Cards items={questions.items} showsNew />
      <Problem text={problem ?? files.problem} />
      <div aria-live="polite" ref={result}>
        {outcome && <Result outcome={outcome} />}
      </div>
      <Folded summary="Schema">{json(inputSchema)}</Folded>
    </section>
  );
}
