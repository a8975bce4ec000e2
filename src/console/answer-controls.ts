import { messageOf } from "../errors.ts";
import { membersOf } from "../json-values.ts";
import { choicesOf, type Field, fieldsOf, isSame } from "../protocol/forms.ts";
import { DECISIONS, type InboxItem, WATCH } from "../protocol/inbox-item.ts";
import type { FormAnswer } from "../serve/site/contract.ts";
import { type Child, h } from "./dom.ts";
import { schemaForm } from "./form.ts";
import { button, enterPresses, outsideLink } from "./parts.ts";
import { stringOf } from "./schema.ts";
import { signInButton } from "./servers.ts";

/** A question with one field and this many choices is answered with one press. */
const BUTTONS = 4;

/** `chosen` is the label of a choice that was made with one press. */
export type Send = (answer: FormAnswer, chosen?: string) => Promise<void>;

export interface Controls {
  /** What stands above the buttons. */
  fields?: Child;
  buttons: Child[];
}

function choiceButtons({ kind }: InboxItem, { name, schema, required }: Field, problem: Element, send: Send): Child[] {
  const usual = { approval: DECISIONS.once, watch: WATCH.once }[kind as string] ?? schema.default;
  const choices = [...choicesOf(schema), ...(required ? [] : [{ value: null, label: "Leave empty" }])];
  return choices.map(({ value, label }) => {
    const choose = (): Promise<void> => send({ action: "accept", content: { [name]: value } }, label);
    return button(label, problem, choose, isSame(value, usual) ? "primary" : "");
  });
}

function formControls({ params }: InboxItem, problem: Element, send: Send): Controls {
  const form = schemaForm(membersOf(params.requestedSchema));
  const submit = async (): Promise<void> => {
    const values = form.read();
    if (!values) return;
    // A field that is left out would take its default.
    const content = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value ?? null]));
    await send({ action: "accept", content }).catch((error) => {
      if (!form.showRefusal(messageOf(error))) throw error;
    });
  };
  const accept = button("Send", problem, submit, "primary");
  return { fields: enterPresses(form.element, accept), buttons: [accept] };
}

/** The ways to answer an item. */
export function controlsFor(item: InboxItem, problem: Element, send: Send): Controls {
  const { kind, params, server, sender } = item;
  const decline = (label: string): HTMLElement => button(label, problem, () => send({ action: "decline" }));
  if (kind === "sign-in" || kind === "outage") {
    const fields = h("div", "stack");
    // The console signs in to the account that everyone shares.
    const signIn = kind === "sign-in" && !sender && signInButton(server, problem, fields);
    return { fields, buttons: [signIn, decline("Dismiss")] };
  }
  if (params.mode === "url") {
    const done = button("I have done it", problem, () => send({ action: "accept" }), "primary");
    return { fields: outsideLink(`${params.url}`), buttons: [done, decline("Decline")] };
  }
  const [field, ...others] = fieldsOf(params);
  const count = choicesOf(field?.schema).length;
  if (field && others.length === 0 && count > 0 && count <= BUTTONS) {
    const buttons = choiceButtons(item, field, problem, send);
    if (kind !== "question") return { buttons };
    const hint = [field.schema.title, field.schema.description].flatMap((each) => stringOf(each) ?? []).join(": ");
    return { fields: hint && h("p", "hint", hint), buttons: [...buttons, decline("Decline")] };
  }
  const { fields, buttons } = formControls(item, problem, send);
  return { fields, buttons: [...buttons, decline("Decline")] };
}
