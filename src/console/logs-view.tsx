import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { LogEntry } from "../serve/site/contract.ts";
import { moment } from "./format.ts";
import { useHub } from "./hooks/hub-state.ts";
import { useKept } from "./hooks/kept.ts";
import { useRead } from "./hooks/read.ts";
import { keyed } from "./keyed.ts";
import { SearchBox, ServerPicker } from "./parts/filters.tsx";
import { Empty, Problem } from "./parts/text.tsx";

/** It follows new lines, unless it has been scrolled up. */
function Pane({ lines }: { lines: [string, LogEntry][] }): VNode {
  const pane = useRef<HTMLDivElement>(null);
  const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = pane.current ?? {};
  useLayoutEffect(() => {
    if (scrollHeight - scrollTop - clientHeight < 8) pane.current?.scrollTo(0, pane.current.scrollHeight);
  });
  return (
    <div class="card log" role="log" aria-label="Log" tabindex={0} ref={pane}>
      {lines.map(([key, { at, text }]) => (
        <p key={key}>
          <time>{moment(at)}</time>
          <span>{text}</span>
        </p>
      ))}
    </div>
  );
}

export function LogsView({ server: named }: { server: string }): VNode {
  const [first] = useHub().servers;
  const server = named || (first?.name ?? "");
  const { data: lines, problem } = useRead("log", { server });
  const [query, setQuery] = useKept("log filter", "");
  const hits = lines && keyed(lines).filter(([, { text }]) => text.toLowerCase().includes(query.toLowerCase()));
  return (
    <div class="stack">
      <div class="row">
        <SearchBox label="Filter lines" value={query} onType={setQuery} />
        <ServerPicker view="logs" server={server} />
      </div>
      <Problem text={problem} />
      {hits && hits.length > 0 && <Pane lines={hits} />}
      {hits?.length === 0 && (
        <Empty icon="logs" heading="No lines">
          What a server logs or writes to stderr appears here, without its secrets.
        </Empty>
      )}
    </div>
  );
}
