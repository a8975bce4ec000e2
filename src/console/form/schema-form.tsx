import type { ComponentChildren, RefObject, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Json } from "../../serve/site/contract.ts";
import { useKept } from "../hooks/kept.ts";
import type { Parent } from "../parts/text.tsx";
import { Control } from "./control.tsx";
import { type Draft, fieldsFor, NO_DRAFT, typedIn, valuesOf } from "./draft.ts";
import { type Field, readField } from "./fields.ts";
import { stringOf } from "./schema.ts";

const CONTROLS = "input, select, textarea";

export interface SchemaForm {
  fields: Field[];
  draft: Draft;
  setDraft(draft: Draft): void;
  /** Brings back the defaults. */
  reset(): void;
  type(name: string, typed: string): void;
  /** Undefined if a field is wrong, which it then says. */
  read(): Json | undefined;
  /** Puts the hub's refusal of a value beside its field. False if it is about no field. */
  showRefusal(message: string): boolean;
  /** What is shown beside fields, by their names. */
  problems: ReadonlyMap<string, string>;
  element: RefObject<HTMLDivElement | null>;
}

/** The state of a form, for `Fields` to show. What is typed is kept under `key`, also while another view is open. */
export function useSchemaForm(key: string, schema: Json): SchemaForm {
  const [draft, setDraft] = useKept(key, NO_DRAFT);
  const [problems, setProblems] = useState(new Map<string, string>());
  const element = useRef<HTMLDivElement>(null);
  const fields = fieldsFor(schema, draft);
  const show = (problemOf: (field: Field, row?: Element) => string | undefined): boolean => {
    const rows = fields.map((field, at) => ({ field, row: element.current?.children[at] }));
    const wrong = rows.flatMap(({ field, row }) => {
      const problem = problemOf(field, row);
      return problem ? { name: field.name, row, problem } : [];
    });
    setProblems(new Map(wrong.map(({ name, problem }) => [name, problem])));
    wrong[0]?.row?.querySelector<HTMLElement>(CONTROLS)?.focus();
    return wrong.length > 0;
  };
  const invalid = (_: Field, row?: Element): string | undefined =>
    row?.querySelector<HTMLInputElement>(`:is(${CONTROLS}):invalid`)?.validationMessage;
  return {
    fields,
    draft,
    problems,
    element,
    setDraft(next) {
      setDraft(next);
      setProblems(new Map());
    },
    reset: () => setDraft(NO_DRAFT),
    type: (name, typed) => setDraft({ ...draft, typed: new Map(draft.typed).set(name, typed) }),
    read: () => (show(invalid) ? undefined : valuesOf(schema, draft)),
    showRefusal: (message) =>
      show(({ name }) => (message.startsWith(`"${name}": `) ? message.slice(name.length + 4) : undefined)),
  };
}

function Row({ form, field, children }: Parent & { form: SchemaForm; field: Field }): VNode {
  const { name, schema, required } = field;
  const [id, row] = [useId(), useRef<HTMLDivElement>(null)];
  const [typed, problem, hint] = [typedIn(form.draft, field), form.problems.get(name), stringOf(schema.description)];
  useLayoutEffect(() => {
    row.current?.querySelector<HTMLInputElement>(CONTROLS)?.setCustomValidity(readField(field, typed).problem ?? "");
  });
  const labels = {
    id,
    "aria-labelledby": `${id}-label`,
    "aria-describedby": `${id}-problem ${id}-hint`,
    "aria-invalid": problem ? (true as const) : undefined,
  };
  return (
    <div class="field" ref={row}>
      <div class="field-head">
        <label for={id} id={`${id}-label`}>
          {stringOf(schema.title) ?? name}
        </label>
        {required && <span aria-hidden="true">required</span>}
      </div>
      <Control field={field} typed={typed} labels={labels} onType={(text) => form.type(name, text)} />
      {children}
      <p class="problem" id={`${id}-problem`}>
        {problem}
      </p>
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}

/** `below` gives what stands under a field's control. */
export function Fields({ form, below }: { form: SchemaForm; below?(field: Field): ComponentChildren }): VNode {
  return (
    <div class="stack" ref={form.element}>
      {form.fields.map((field) => (
        <Row key={field.name} form={form} field={field}>
          {below?.(field)}
        </Row>
      ))}
    </div>
  );
}
