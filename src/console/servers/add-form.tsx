import type { VNode } from "preact";
import type { InboxItem } from "../../protocol/inbox-item.ts";
import type { Json } from "../../serve/site/contract.ts";
import { act } from "../api.ts";
import { Fields, useSchemaForm } from "../form/schema-form.tsx";
import { useArrival } from "../hooks/arrival.ts";
import { useKept } from "../hooks/kept.ts";
import { useProblem } from "../hooks/problem.ts";
import { InboxCard } from "../inbox/inbox-card.tsx";
import { Button, Form } from "../parts/button.tsx";
import { Problem } from "../parts/text.tsx";

interface AddFormProps {
  /** Tells it from other forms. */
  id: string;
  schema: Json;
  /** What follows `add`, and each `--set`. */
  request(values: Json): { args: string[]; set: string[] };
}

/** Runs `add`, and shows its proposal in place. Nothing is added before the yes on that. */
export function AddForm({ id, schema, request }: AddFormProps): VNode {
  const form = useSchemaForm(`add ${id}`, schema);
  const [proposal, setProposal] = useKept<{ item: InboxItem; notes: string[] } | undefined>(
    `proposal ${id}`,
    undefined,
  );
  const [problem, attempt] = useProblem();
  const arrival = useArrival<HTMLDivElement>(proposal);
  const add = async (): Promise<void> => {
    const values = form.read();
    if (!values) return;
    const { args, set } = request(values);
    const { data, notes } = await act("command", { name: "add", args, options: { set } });
    setProposal({ item: data as InboxItem, notes });
  };
  return (
    <>
      <Form class="acts">
        <Fields form={form} />
        <div class="actions">
          <Button submits onPress={attempt(add)}>
            Add
          </Button>
        </div>
        <Problem text={problem} />
      </Form>
      {proposal && (
        <div class="stack proposal" ref={arrival}>
          <p class="note warn">{proposal.notes.join("\n")}</p>
          <InboxCard key={proposal.item.id} item={proposal.item} />
        </div>
      )}
    </>
  );
}
