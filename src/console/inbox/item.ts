import { useEffect, useState } from "preact/hooks";
import type { InboxItem } from "../../protocol/inbox-item.ts";
import { read } from "../api.ts";
import { useHub } from "../hooks/hub-state.ts";

const STAGES = ["open", "answered", "closed"];

function later(known: InboxItem, next: InboxItem): InboxItem {
  const { status, answered, ending, warning, missingKeys } = next;
  // A look at the hub may have set out before an answer did.
  if (STAGES.indexOf(status) < STAGES.indexOf(known.status)) return known;
  // The hub forgets what an answered item asked, but its card goes on showing that.
  return status === "open" ? next : { ...known, status, answered, ending, warning, missingKeys };
}

/** Follows an item from its question to its outcome. It is also told what an answer has brought back. */
export function useItem(given: InboxItem): [InboxItem, (next: InboxItem) => void] {
  const state = useHub();
  const [known, setKnown] = useState(given);
  const listed = state.inbox.find(({ id }) => id === given.id);
  const learn = (next: InboxItem): void => setKnown((last) => later(last, next));
  useEffect(() => {
    if (listed) return learn(listed);
    if (known.status === "closed") return;
    read("item", { id: given.id }).then(
      ({ item }) => learn(item ?? { ...known, status: "closed", ending: "It has expired." }),
      // The next look tries again.
      () => {},
    );
  }, [state]);
  return [later(known, listed ?? known), learn];
}
