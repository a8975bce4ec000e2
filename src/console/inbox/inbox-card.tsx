import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { inFormFor } from "../../advice.ts";
import { membersOf } from "../../json-values.ts";
import { DECISIONS, type InboxItem, PROPOSAL, RERUN, WATCH } from "../../protocol/inbox-item.ts";
import { act } from "../api.ts";
import { age, json } from "../format.ts";
import { MissingKeys } from "../keys/key-field.tsx";
import { Block, Folded } from "../parts/text.tsx";
import { Answer, type Send } from "./answer.tsx";
import { useItem } from "./item.ts";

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
  [PROPOSAL.once, { tone: "good", text: "✓ Agreed" }],
  [PROPOSAL.deny, { tone: "bad", text: "✕ Not added" }],
  [RERUN.once, { tone: "good", text: "✓ Allowed to run again" }],
  [RERUN.deny, { tone: "quiet", text: "✕ Not run again" }],
  ["Answered", { tone: "good", text: "✓ Sent" }],
  ["Declined", { tone: "bad", text: "✕ Declined" }],
]);

function Description({ item: { kind, server, sender, params, arguments: args } }: { item: InboxItem }): VNode {
  const [first, ...lines] = params.message.split("\n");
  const own = {
    rerun: "Run this call again?",
    "sign-in": sender ? `${sender} must sign in to ${server}` : `Sign in to ${server}`,
  }[kind as string];
  // The approval of a tool has them in its message.
  const isQuoted = kind !== "question" && first?.startsWith("Allow the tool");
  const call = !isQuoted && Object.keys(membersOf(args)).length > 0 && (
    <Folded summary="The call's arguments" open>
      {json(args)}
    </Folded>
  );
  return (
    <>
      {/* A server's question stands right above its fields. */}
      {kind === "question" && call && <div class="context">{call}</div>}
      <h2>{own ?? first}</h2>
      {own && <p class="muted">{first}</p>}
      {kind === "proposal" ? (
        <ul class="lines">{lines.map((line) => line && <li>{inFormFor("console", line)}</li>)}</ul>
      ) : (
        lines.length > 0 && <Block>{lines.join("\n")}</Block>
      )}
      {kind !== "question" && call}
    </>
  );
}

/** `own` is there if the answer was given on this card. */
function Outcome({
  item: { kind, status, answered, ending },
  own,
}: {
  item: InboxItem;
  own?: { chosen?: string };
}): VNode {
  const { words = "No longer waiting", place } = answered ?? {};
  const { tone, text } = CONFIRMATIONS.get(words) ?? { tone: "quiet", text: words };
  return (
    <div class={`outcome ${tone}`}>
      <strong>{kind === "question" && own?.chosen ? `${text}: ${own.chosen}` : text}</strong>
      {place && <p class="hint">{own ? "Answered here." : `Answered already, ${place}.`}</p>}
      <p>
        {ending
          ? inFormFor("console", ending)
          : status === "answered" && kind !== "sign-in" && "Waiting for the outcome…"}
      </p>
    </div>
  );
}

/** One item, from its question to its outcome. */
export function InboxCard({ item: given }: { item: InboxItem }): VNode {
  const [item, learn] = useItem(given);
  const [own, setOwn] = useState<{ chosen?: string }>();
  const { id, kind, server, subject, caller, status, warning } = item;
  const [element, wasOpen] = [useRef<HTMLElement>(null), useRef(status === "open").current];
  const send: Send = async (answer, chosen) => {
    learn(await act("answer", { id, warning, ...answer }));
    setOwn({ chosen });
  };
  // Its buttons are about to go.
  const hadFocus = element.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus) element.current?.focus({ preventScroll: true });
  }, [status === "open"]);
  return (
    <article class="card question" tabindex={-1} ref={element}>
      <header>
        <span class="kind">{KINDS[kind]}</span>
        <time class="hint">{age(item.askedAt)}</time>
      </header>
      <p class="origin">
        <strong>{server}</strong>
        {subject && <code>{subject}</code>}
      </p>
      {caller && (
        <p class="caller">
          {kind === "watch" || kind === "proposal" ? "Asked for by " : "Called by "}
          <strong>{caller}</strong>
        </p>
      )}
      <Description item={item} />
      <MissingKeys names={status === "open" || item.answered?.words === PROPOSAL.once ? item.missingKeys : []} />
      {wasOpen && <Answer item={item} send={send} />}
      <div role="status">{status !== "open" && <Outcome item={item} own={own} />}</div>
    </article>
  );
}
