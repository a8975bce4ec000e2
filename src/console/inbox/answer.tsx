import type { ComponentChildren, VNode } from "preact";
import { messageOf } from "../../errors.ts";
import { membersOf } from "../../json-values.ts";
import { choicesOf, type Field, fieldsOf, isSame } from "../../protocol/forms.ts";
import { DECISIONS_OF, type InboxItem } from "../../protocol/inbox-item.ts";
import type { FormAnswer } from "../../serve/site/contract.ts";
import { stringOf } from "../form/schema.ts";
import { Fields, useSchemaForm } from "../form/schema-form.tsx";
import { type Attempt, useProblem } from "../hooks/problem.ts";
import { Button, Form } from "../parts/button.tsx";
import { Steady } from "../parts/steady.tsx";
import { OutsideLink, type Parent, Problem } from "../parts/text.tsx";
import { useSignIn } from "../servers/sign-in.tsx";

/** A question with one field and this many choices is answered with one press. */
const BUTTONS = 4;
/** The kinds whose yes is their main button. */
const ENCOURAGED = ["approval", "watch", "proposal"];

/** `chosen` is the label of a choice that was made with one press. */
export type Send = (answer: FormAnswer, chosen?: string) => Promise<void>;

interface Way {
  item: InboxItem;
  send: Send;
  attempt: Attempt;
}

/** What every way to answer ends in: any warning, its own buttons, and one to decline with the label given. */
function Buttons({ item, send, attempt, decline, children }: Way & Parent & { decline?: string }): VNode {
  return (
    <>
      <p class="note warn" role="alert">
        {item.warning}
      </p>
      {item.status === "open" && (
        <Steady about={item.warning}>
          {children}
          {decline && <Button onPress={attempt(() => send({ action: "decline" }))}>{decline}</Button>}
        </Steady>
      )}
    </>
  );
}

function Incident(way: Way): VNode {
  const { kind, server, sender, status } = way.item;
  const signIn = useSignIn(server, way.attempt);
  return (
    <>
      {status === "open" && signIn.link}
      {/* The console signs in to the account that everyone shares. */}
      <Buttons {...way} decline="Dismiss">
        {kind === "sign-in" && !sender && signIn.button}
      </Buttons>
    </>
  );
}

function Link(way: Way): VNode {
  const { item, send, attempt } = way;
  return (
    <>
      {item.status === "open" && (
        <div class="acts">
          <OutsideLink address={`${item.params.url}`} />
        </div>
      )}
      <Buttons {...way} decline="Decline">
        <Button class="primary" onPress={attempt(() => send({ action: "accept" }))}>
          I have done it
        </Button>
      </Buttons>
    </>
  );
}

function Choices({ field: { name, schema, required }, ...way }: Way & { field: Field }): VNode {
  const { item, send, attempt } = way;
  const isQuestion = item.kind === "question";
  const usual = ENCOURAGED.includes(item.kind) ? DECISIONS_OF[item.kind]?.once : schema.default;
  const choices = [...choicesOf(schema), ...(required ? [] : [{ value: null, label: "Leave empty" }])];
  const hint = [schema.title, schema.description].flatMap((each) => stringOf(each) ?? []).join(": ");
  return (
    <>
      {isQuestion && item.status === "open" && hint && <p class="hint">{hint}</p>}
      <Buttons {...way} decline={isQuestion ? "Decline" : undefined}>
        {choices.map(({ value, label }) => (
          <Button
            class={isSame(value, usual) ? "primary" : undefined}
            onPress={attempt(() => send({ action: "accept", content: { [name]: value } }, label))}
          >
            {label}
          </Button>
        ))}
      </Buttons>
    </>
  );
}

function Filled(way: Way): VNode {
  const { item, send, attempt } = way;
  const form = useSchemaForm(`answer ${item.id}`, membersOf(item.params.requestedSchema));
  const submit = async (): Promise<void> => {
    const values = form.read();
    if (!values) return;
    // A field that is left out would take its default.
    const content = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value ?? null]));
    await send({ action: "accept", content }).catch((error) => {
      if (!form.showRefusal(messageOf(error))) throw error;
    });
  };
  return (
    <Form>
      {/* What was typed stays to be read. */}
      <fieldset class="acts" disabled={item.status !== "open"}>
        <Fields form={form} />
      </fieldset>
      <Buttons {...way} decline="Decline">
        <Button submits onPress={attempt(submit)}>
          Send
        </Button>
      </Buttons>
    </Form>
  );
}

function controlsFor(way: Way): ComponentChildren {
  const { kind, params } = way.item;
  if (kind === "sign-in" || kind === "outage") return <Incident {...way} />;
  if (params.mode === "url") return <Link {...way} />;
  const [field, ...others] = fieldsOf(params);
  const count = choicesOf(field?.schema).length;
  const isOnePress = field && others.length === 0 && count > 0 && count <= BUTTONS;
  return isOnePress ? <Choices {...way} field={field} /> : <Filled {...way} />;
}

/** The ways to answer an item. */
export function Answer({ item, send }: { item: InboxItem; send: Send }): VNode {
  const [problem, attempt] = useProblem();
  return (
    <>
      {controlsFor({ item, send, attempt })}
      {item.status === "open" && <Problem text={problem} />}
    </>
  );
}
