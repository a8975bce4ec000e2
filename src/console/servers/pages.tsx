import type { VNode } from "preact";
import { AddView } from "./add-view.tsx";
import { HubOptionsView, OptionsView } from "./options-view.tsx";
import { ServersView } from "./servers-view.tsx";

/** What `#servers`, `#servers/add`, `#servers/options` and `#servers/options/<server>` show. */
export function serversPage(page = "", server = ""): VNode {
  if (page !== "add" && page !== "options") return <ServersView />;
  return (
    <div class="stack narrow">
      <a class="up" href="#servers">
        ← All servers
      </a>
      {page === "add" ? <AddView /> : server ? <OptionsView key={server} server={server} /> : <HubOptionsView />}
    </div>
  );
}
