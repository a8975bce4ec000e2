import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { plural } from "../../plural.ts";
import type { ToolEntry } from "../../serve/site/contract.ts";
import { read } from "../api.ts";
import { useHub } from "../hooks/hub-state.ts";
import { useKept } from "../hooks/kept.ts";
import { useLoaded } from "../hooks/read.ts";
import { SearchBox, ServerPicker } from "../parts/filters.tsx";
import { Empty, Problem } from "../parts/text.tsx";
import { hashOf } from "../route.ts";
import { ToolCard, ToolName } from "./tool-card.tsx";

/** Every word must be there. Tools that have more of them in their name come first. */
function search(tools: ToolEntry[], query: string): ToolEntry[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length;
  const hits = tools.filter(({ name, description = "" }) => found(`${name} ${description}`) === words.length);
  return hits.sort((a, b) => found(b.name) - found(a.name));
}

function followArrows(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, button")];
  const at = stops.indexOf(event.target as HTMLElement);
  if (!step || at === -1) return;
  event.preventDefault();
  stops[at + step]?.focus();
}

export function ToolsView({ server, chosen }: { server: string; chosen: string }): VNode {
  const { data: tools, problem } = useLoaded("tools", () => read("tools"), useHub().toolsVersion);
  const [query, setQuery] = useKept("tool search", "");
  const tool = tools?.find(({ name }) => name === chosen);
  const lastRow = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (!chosen) lastRow.current?.focus();
  }, [chosen]);
  // There may be thousands, and most looks at the hub change none.
  const rows = useMemo(() => {
    const hits = search(tools?.filter((each) => !server || each.server === server) ?? [], query);
    return hits.map(({ name, description }) => {
      const open = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
        lastRow.current = currentTarget;
        location.assign(hashOf("tools", server, name));
      };
      return (
        <button key={name} type="button" aria-current={name === chosen || undefined} onClick={open}>
          <ToolName name={name} />
          <span class="hint">{`${description ?? ""}`.slice(0, 200)}</span>
        </button>
      );
    });
  }, [tools, server, query, chosen]);
  return (
    <div class={tool ? "split open" : "split"}>
      <search class="finder stack" onKeyDown={followArrows}>
        <div class="row">
          <SearchBox label="Search tools" value={query} onType={setQuery} />
          <ServerPicker view="tools" server={server} all="All servers" />
        </div>
        <Problem text={problem} />
        <p class="hint" role="status">
          {tools && plural(rows.length, "tool")}
        </p>
        <div class="tool-list">{rows}</div>
      </search>
      <div class="detail">
        {tool ? (
          <ToolCard key={tool.name} tool={tool} onBack={() => location.assign(hashOf("tools", server))} />
        ) : (
          <Empty icon="tools" heading="Choose a tool">
            You get a form from its schema, to try a call.
          </Empty>
        )}
      </div>
    </div>
  );
}
