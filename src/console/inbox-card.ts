import { membersOf } from "../json-values.ts";
import { DECISIONS, type InboxItem, RERUN, WATCH } from "../protocol/inbox-item.ts";
import { controlsFor, type Send } from "./answer-controls.ts";
import { act } from "./api.ts";
import { type Child, fill, h } from "./dom.ts";
import { age, json } from "./format.ts";
import { folded, problemLine } from "./parts.ts";
import { pause, steady } from "./steady.ts";

const KINDS = {
  approval: "Approval",
  host: "Blocked host",
  proposal: "New server",
  question: "Server's question",
  rerun: "Unfinished call",
  watch: "Watch",
  "watch-end": "Ended watch",
  "tool-change": "Changed tools",
  "sign-in": "Sign-in",
  outage: "Outage",
};

/** By the hub's words for an answer. */
const CONFIRMATIONS = new Map([
  [DECISIONS.once, { tone: "good", text: "✓ Allowed once" }],
  [DECISIONS.always, { tone: "good", text: "✓ Allowed always" }],
  [DECISIONS.deny, { tone: "bad", text: "✕ Denied" }],
  [WATCH.once, { tone: "good", text: "✓ Allowed" }],
  [RERUN.once, { tone: "good", text: "✓ Allowed to run again" }],
  [RERUN.deny, { tone: "quiet", text: "✕ Not run again" }],
  ["Answered", { tone: "good", text: "✓ Sent" }],
  ["Declined", { tone: "bad", text: "✕ Declined" }],
]);

const STAGES = ["open", "answered", "closed"];

export interface InboxCard {
  element: HTMLElement;
  status(): InboxItem["status"];
  /** Without an item, the hub no longer has it. */
  show(item: InboxItem | undefined): void;
}

function description({ kind, server, sender, params, arguments: args }: InboxItem): Child[] {
  const [first, ...lines] = params.message.split("\n");
  const rest = lines.length > 0 && h("pre", { tabindex: 0 }, lines.join("\n"));
  const own = {
    rerun: "Run this call again?",
    "sign-in": sender ? `${sender} must sign in to ${server}` : `Sign in to ${server}`,
  }[kind as string];
  // The approval of a tool has them in its message.
  const isQuoted = kind !== "question" && first?.startsWith("Allow the tool");
  const hasArguments = !isQuoted && Object.keys(membersOf(args)).length > 0;
  const call = hasArguments && folded("The call's arguments", json(args), true);
  // A server's question stands right above its fields.
  if (kind === "question") return [call && h("div", "context", call), h("h2", {}, first), rest];
  return [h("h2", {}, own ?? first), own && h("p", "muted", first), rest, call];
}

/** `own` is there if the answer was given on this card. */
function outcomeOf({ kind, status, answered, ending }: InboxItem, own?: { chosen?: string }): HTMLElement {
  const { words = "No longer waiting", place } = answered ?? {};
  const { tone, text } = CONFIRMATIONS.get(words) ?? { tone: "quiet", text: words };
  const pending = status === "answered" && kind !== "sign-in" && "Waiting for the outcome…";
  return h(
    "div",
    `outcome ${tone}`,
    h("strong", {}, kind === "question" && own?.chosen ? `${text}: ${own.chosen}` : text),
    place && h("p", "hint", own ? "Answered here." : `Answered already, ${place}.`),
    h("p", {}, ending ?? pending),
  );
}

/** One item, from its question to its outcome. It changes in place, so nothing that was typed is lost. */
export function inboxCard(first: InboxItem): InboxCard {
  let item = first;
  let own: { chosen?: string } | undefined;
  let shownOutcome: string | undefined;
  const [problem, when, outcome] = [problemLine(), h("time", "hint"), h("div", { role: "status" })];
  const warning = h("p", { class: "note warn", role: "alert" });
  const send: Send = async (answer, chosen) => {
    const answered = await act("answer", { id: item.id, warning: item.warning, ...answer });
    own = { chosen };
    show(item.status === "closed" ? item : answered);
  };
  const controls = first.status === "open" ? controlsFor(first, problem, send) : undefined;
  const fields = h("fieldset", "stack acts", controls?.fields);
  const buttons = controls && steady(h("div", "actions acts", ...controls.buttons));

  const finish = (): void => {
    const hadFocus = [buttons, fields].some((each) => each?.contains(document.activeElement));
    // What was typed stays to be read. A link has had its use.
    if (fields.querySelector("form")) fields.disabled = true;
    else fields.remove();
    for (const each of [buttons, problem]) each?.remove();
    if (hadFocus) element.focus({ preventScroll: true });
    const next = outcomeOf(item, own);
    if (next.textContent !== shownOutcome) fill(outcome, next);
    shownOutcome = next.textContent;
  };
  const show = (next: InboxItem | undefined): void => {
    const latest = next ?? { ...item, status: "closed", ending: "It has expired." };
    // A look at the hub may have set out before the answer did.
    if (STAGES.indexOf(latest.status) < STAGES.indexOf(item.status)) return;
    item = latest;
    fill(when, age(item.askedAt));
    if (warning.textContent !== (item.warning ?? "")) {
      fill(warning, item.warning);
      if (buttons) pause(buttons);
    }
    if (item.status !== "open") finish();
  };
  const { kind, server, subject, caller } = first;
  const element = h(
    "article",
    { class: "card question", tabindex: -1 },
    h("header", {}, h("span", "kind", KINDS[kind]), when),
    h("p", "origin", h("strong", {}, server), subject && h("code", {}, subject)),
    caller && h("p", "caller", kind === "watch" ? "Asked for by " : "Called by ", h("strong", {}, caller)),
    ...description(first),
    fields,
    warning,
    buttons,
    problem,
    outcome,
  );
  show(first);
  return { element, status: () => item.status, show };
}
