import { membersOf } from "../json-values.ts";
import { choicesOf } from "../protocol/forms.ts";
import type { InboxItem } from "../protocol/inbox-item.ts";
import type { FormAnswer, State } from "../serve/site/contract.ts";
import { act } from "./api.ts";
import { type Child, fill, h, mirror } from "./dom.ts";
import { schemaForm } from "./form.ts";
import { json, moment } from "./format.ts";
import { button, empty, enterPresses, folded, notice, outsideLink, problemLine, type Screen, solo } from "./parts.ts";
import { stringOf } from "./schema.ts";

/** A question with one field and this many choices is answered with one press. */
const BUTTONS = 4;

function controls({ params }: InboxItem, problem: Element, send: (answer: FormAnswer) => Promise<void>): Child[] {
  const decline = button("Decline", problem, () => send({ action: "decline" }));
  if (params.mode === "url") {
    const done = button("I have done it", problem, () => send({ action: "accept" }), "primary");
    return [outsideLink(`${params.url}`), h("div", "actions", done, decline)];
  }
  const schema = membersOf(params.requestedSchema);
  const [[name = "", field] = [], ...others] = Object.entries(membersOf(schema.properties));
  const choices = choicesOf(membersOf(field));
  if (others.length === 0 && choices.length > 0 && choices.length <= BUTTONS) {
    const buttons = choices.map(({ value, label }, at) =>
      button(label, problem, () => send({ action: "accept", content: { [name]: value } }), at === 0 ? "primary" : ""),
    );
    const hint = stringOf(membersOf(field).description);
    const canDeny = choices.some(({ label }) => label === "Deny");
    return [hint && h("p", "hint", hint), h("div", "actions", ...buttons, !canDeny && decline)];
  }
  const form = schemaForm(schema);
  const submit = async (): Promise<void> => {
    const content = form.read();
    if (content) await send({ action: "accept", content });
  };
  const accept = button("Send", problem, submit, "primary");
  return [enterPresses(form.element, accept), h("div", "actions", accept, decline)];
}

export function questionCard(question: InboxItem, onAnswered?: () => void): HTMLElement {
  const { id, server, caller, askedAt, params } = question;
  const [first, ...rest] = `${params.message ?? ""}`.split("\n");
  const problem = problemLine();
  const send = (answer: FormAnswer): Promise<void> => act("answer", { id, ...answer }).then(() => onAnswered?.());
  return h(
    "article",
    "card question",
    h("p", "origin", h("strong", {}, server), h("code", {}, question.subject)),
    h("h2", {}, first),
    rest.length > 0 && h("pre", { tabindex: 0 }, rest.join("\n")),
    h("p", "hint", `Called by ${caller ?? "an unknown caller"} at ${moment(askedAt)}`),
    folded("The call's arguments", json(question.arguments ?? {})),
    h("div", "stack acts", ...controls(question, problem, send)),
    problem,
  );
}

/** Cards for the questions that it is given. What was typed into one stays while others come and go. */
export function questionList(): { element: HTMLElement; show(questions: InboxItem[]): void } {
  const element = h("div", "stack questions");
  return { element, show: mirror<InboxItem>(element, ({ id }) => id, questionCard) };
}

export function approvalsScreen(): Screen {
  const list = questionList();
  const none = empty(
    "approvals",
    "Nothing is waiting",
    "When a call needs an answer and its caller cannot be asked, it waits here.",
  );
  const update = ({ questions }: State): void => {
    list.show(questions);
    none.hidden = questions.length > 0;
  };
  return { element: h("div", {}, list.element, none), update };
}

/** The page that an agent's link opens. */
export function questionScreen(id: string | null): Screen {
  const place = h("div");
  let shown: "question" | "gone" | "answered" | undefined;
  const answered = (): void => {
    shown = "answered";
    fill(place, notice("Answered", "If the agent has stopped waiting, tell it to go on. Your answer serves one call."));
  };
  const update = ({ questions }: State): void => {
    const question = questions.find((each) => each.id === id);
    if (shown === "answered" || shown === (question ? "question" : "gone")) return;
    shown = question ? "question" : "gone";
    const gone =
      "It has been answered, or it has expired. If the agent still needs an answer, its next call asks again.";
    fill(place, question ? questionCard(question, answered) : notice("This question is no longer open", gone));
  };
  return { element: solo(place, h("a", { class: "aside", href: "./#approvals" }, "Open the console")), update };
}
