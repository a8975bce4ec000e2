import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { InboxItem } from "../../protocol/inbox-item.ts";
import { useArrival } from "../hooks/arrival.ts";
import { InboxCard } from "./inbox-card.tsx";

interface CardList {
  /** A new item goes to the end. One that no longer waits keeps its place, and its card says what came of it. */
  items: InboxItem[];
  /** Takes away those that no longer wait. */
  clear(): void;
}

export function useCards(waiting: InboxItem[]): CardList {
  const [seen, setSeen] = useState(new Map<string, InboxItem>());
  for (const item of waiting) seen.set(item.id, item);
  return { items: [...seen.values()], clear: () => setSeen(new Map()) };
}

/** With `showsNew`, a new card is scrolled into view. */
export function Cards({ items, showsNew }: { items: InboxItem[]; showsNew?: boolean }): VNode {
  const last = items.at(-1);
  const arrival = useArrival<HTMLDivElement>(showsNew && last?.id);
  return (
    <div class="stack narrow">
      {items.map((item) => (
        <div key={item.id} ref={item === last ? arrival : undefined}>
          <InboxCard item={item} />
        </div>
      ))}
    </div>
  );
}
