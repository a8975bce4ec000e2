import type { InboxItem } from "../protocol/inbox-item.ts";
import type { State } from "../serve/site/contract.ts";
import { read } from "./api.ts";
import { fill, h } from "./dom.ts";
import { grantList } from "./grants.ts";
import { type InboxCard, inboxCard } from "./inbox-card.ts";
import { empty, notice, type Screen, solo } from "./parts.ts";

interface CardList {
  element: HTMLElement;
  /** A new item's card goes to the end. One that no longer waits keeps its place, and says what came of it. */
  show(waiting: InboxItem[]): Promise<void>;
  /** Takes away the cards that no longer wait. */
  clear(): void;
}

export function cardList(): CardList {
  const element = h("div", "stack questions");
  const cards = new Map<string, InboxCard>();
  const show = async (waiting: InboxItem[]): Promise<void> => {
    for (const item of waiting) {
      const card = cards.get(item.id) ?? inboxCard(item);
      if (cards.has(item.id)) card.show(item);
      else element.append(card.element);
      cards.set(item.id, card);
    }
    const listed = new Set(waiting.map(({ id }) => id));
    const left = [...cards].filter(([id, card]) => !listed.has(id) && card.status() !== "closed");
    await Promise.all(left.map(async ([id, card]) => card.show((await read("item", { id })).item)));
  };
  const clear = (): void => {
    for (const [id, card] of cards) {
      if (card.status() === "open") continue;
      card.element.remove();
      cards.delete(id);
    }
  };
  return { element, show, clear };
}

export function inboxScreen(): Screen {
  const [cards, grants, count] = [cardList(), grantList(), h("p", "muted")];
  const none = empty(
    "inbox",
    "Nothing waits for you",
    "Approvals, servers' questions and lapsed sign-ins appear here.",
  );
  const onclick = (): void => {
    cards.clear();
    dispatchEvent(new Event("acted"));
  };
  const clear = h("button", { type: "button", class: "plain", hidden: true, onclick }, "Clear finished");
  const head = h("div", "row inbox-head", count, clear);
  const update = async ({ inbox, grants: granted }: State): Promise<void> => {
    await cards.show(inbox);
    const shown = cards.element.childElementCount;
    fill(count, `${inbox.length || "None"} waiting`);
    clear.hidden = shown === inbox.length;
    head.hidden = shown === 0;
    none.hidden = shown > 0;
    grants.show(granted);
  };
  return { element: h("div", "stack questions", head, cards.element, none, grants.element), update };
}

/** The page that a caller's link opens. */
export function questionScreen(id: string): Screen {
  const place = h("div");
  let card: InboxCard | undefined;
  const update = async (): Promise<void> => {
    if (card?.status() === "closed") return;
    const { item } = await read("item", { id });
    if (card) return card.show(item);
    card = item && inboxCard(item);
    const gone =
      "It has been answered, or it has expired. If its caller still needs an answer, the next call asks again.";
    fill(place, card?.element ?? notice("This question is no longer open", gone));
  };
  return { element: solo(place, h("a", { class: "aside", href: "./#inbox" }, "Open the inbox")), update };
}
