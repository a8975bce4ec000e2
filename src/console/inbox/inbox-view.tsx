import type { VNode } from "preact";
import { useHub } from "../hooks/hub-state.ts";
import { Empty } from "../parts/text.tsx";
import { Cards, useCards } from "./cards.tsx";
import { Grants } from "./grants.tsx";

export function InboxView(): VNode {
  const { inbox } = useHub();
  const { items, clear } = useCards(inbox);
  return (
    <div class="stack narrow">
      {items.length > 0 ? (
        <div class="row inbox-head">
          <p class="muted">{inbox.length || "None"} waiting</p>
          {items.length > inbox.length && (
            <button type="button" class="plain" onClick={clear}>
              Clear finished
            </button>
          )}
        </div>
      ) : (
        <Empty icon="inbox" heading="Nothing waits for you">
          Approvals, proposed servers, servers' questions and lapsed sign-ins appear here.
        </Empty>
      )}
      <Cards items={items} />
      <Grants />
    </div>
  );
}
