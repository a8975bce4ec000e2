import type { VNode } from "preact";
import { inFormFor } from "../../advice.ts";
import { megabytes } from "../format.ts";
import { useHub } from "../hooks/hub-state.ts";
import { Empty, Facts } from "../parts/text.tsx";
import { ServerCard } from "./server-card.tsx";

export function ServersView(): VNode {
  const { servers, complaints } = useHub();
  const sum = (of: "tools" | "connections" | "memory"): number =>
    servers.reduce((total, each) => total + (each[of] ?? 0), 0);
  const totals = {
    Servers: servers.length,
    Tools: sum("tools"),
    Connections: sum("connections"),
    Memory: megabytes(sum("memory")),
  };
  return (
    <div class="stack wide">
      <div class="row spread acts">
        <a class="button primary" href="#servers/add">
          Add a server
        </a>
        <a class="up" href="#servers/options">
          Options of the hub
        </a>
      </div>
      {servers.length > 0 ? (
        <Facts class="card totals" values={totals} />
      ) : (
        <Empty icon="servers" heading="No servers yet">
          One that you add here, in a chat or in a shell appears at once.
        </Empty>
      )}
      <div class="stack">
        {complaints.map((text) => (
          <p key={text} class="note warn">
            {inFormFor("console", text)}
          </p>
        ))}
      </div>
      <div class="grid">
        {servers.map((status) => (
          <ServerCard key={status.name} status={status} />
        ))}
      </div>
    </div>
  );
}
